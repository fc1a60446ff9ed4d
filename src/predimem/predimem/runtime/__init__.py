"""What runs the components: their base class, model calls, the simulator and the lockstep schedule."""
