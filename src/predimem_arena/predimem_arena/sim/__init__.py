"""The robot, furniture and items in MuJoCo: physics, placement and rendering."""
