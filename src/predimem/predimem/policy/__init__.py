"""S1: the loop and the simplest policy."""
