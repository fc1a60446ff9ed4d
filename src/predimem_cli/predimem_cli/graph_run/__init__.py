"""Runs the ROS graph for one episode without `launch`: its processes, its domain, the terminal and the video."""
