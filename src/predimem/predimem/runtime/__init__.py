"""What runs the models over a memory: the nodes' loops, a lockstep episode, `Director` and `serve`."""
