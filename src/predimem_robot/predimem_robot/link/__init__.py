"""Joins the robot's half of the graph to the GPU's over one websocket. Only `node` knows ROS."""
