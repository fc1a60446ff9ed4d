"""Runs a study: its data, its trainings and its episodes."""
