"""The planner's node."""
