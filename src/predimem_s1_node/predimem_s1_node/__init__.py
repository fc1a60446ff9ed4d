"""The policy's node."""
