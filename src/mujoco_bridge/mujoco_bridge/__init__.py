"""A MuJoCo twin of the Cobot Magic, on the robot's own topics."""
