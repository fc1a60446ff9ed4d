"""The simulated arena: robot, scenes, tasks, scoring, and the scripted planner and policy."""
