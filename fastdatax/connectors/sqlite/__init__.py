"""sqlitereader and sqlitewriter."""
