"""What the commands need for the official suite."""
