"""Training the planner."""
