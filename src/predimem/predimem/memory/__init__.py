"""The recent window and the keyframe bank, their service and their journal."""
