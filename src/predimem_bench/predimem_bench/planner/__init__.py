"""`predimem bench planner`."""
