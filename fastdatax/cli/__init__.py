"""The commands: the only code that exits or owns the terminal."""
