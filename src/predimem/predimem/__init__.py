"""Long-horizon memory for robots."""
