"""Each module here has a `CHECK`, and is found without being listed anywhere.

It must import on any machine, so ROS, MuJoCo and torch are imported inside its function, which runs in its own process.
"""
