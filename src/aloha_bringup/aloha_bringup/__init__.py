"""The robot's side of the graph: its profiles, and the observation and motion nodes."""
