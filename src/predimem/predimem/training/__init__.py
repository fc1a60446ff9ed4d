"""Training the planner, and in `policy/` the small policy."""
