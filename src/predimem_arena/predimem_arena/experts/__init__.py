"""What reads the simulator to act well: the oracle planner, the scripted skills, grasps and leaders."""
