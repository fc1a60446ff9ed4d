"""Scores an episode from its states, and certifies that a task needs memory."""
