"""Starts, watches, stops and scores episodes."""
