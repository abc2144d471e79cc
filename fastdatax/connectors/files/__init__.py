"""Connectors for files."""
