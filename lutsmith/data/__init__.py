"""Data sets by name, and tables and arrays from files."""
