"""A scripted Panda that reads the simulator: a teacher and a reference, never a method."""
