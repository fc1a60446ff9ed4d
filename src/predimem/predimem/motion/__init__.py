"""From action chunks to joint commands, within limits."""
