"""Starts, watches, stops and scores an episode."""
