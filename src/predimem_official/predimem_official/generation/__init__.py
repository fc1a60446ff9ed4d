"""Demonstrations of the official tasks, and their pictures."""
