"""Demonstrations: their file format and their labels."""
