"""Recording teleoperation and rollouts as bags."""
