"""Trials on a real robot, which an operator sets up and marks."""
