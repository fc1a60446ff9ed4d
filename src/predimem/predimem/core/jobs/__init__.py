"""Runs jobs on this machine or on a cluster, and deals them to shards."""
