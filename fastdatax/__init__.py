"""Moves large tables between databases and files, from DataX job files."""
