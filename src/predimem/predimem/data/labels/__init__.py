"""Keyframes and subtasks for recorded episodes, and a planner's answers held against them."""
