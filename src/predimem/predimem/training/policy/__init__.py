"""Training of S1."""
