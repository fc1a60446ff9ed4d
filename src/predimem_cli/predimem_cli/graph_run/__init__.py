"""The terminal of a command that runs the ROS graph: its lines, its keys and its pictures."""
