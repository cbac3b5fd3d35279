"""Rows in, results and alarm changes out. Nothing here does I/O or reads a clock."""
