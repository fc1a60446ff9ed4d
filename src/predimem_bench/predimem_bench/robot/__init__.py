"""`predimem bench safety` and `bench graph`: the robot's graph against stand-ins for its hardware."""
