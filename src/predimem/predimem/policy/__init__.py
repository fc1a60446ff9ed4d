"""S1: the learned policy, and the client of openpi servers."""
