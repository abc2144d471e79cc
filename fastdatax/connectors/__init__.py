"""The connector contract, and the readers and writers that keep it."""
