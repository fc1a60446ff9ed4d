"""The nodes that fit any robot: observation, motion, the gate, the recorder and the link between machines."""
