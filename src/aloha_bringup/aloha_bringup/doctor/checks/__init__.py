"""These modules must import on any machine, so each check loads ROS, MuJoCo or torch in its own process."""
