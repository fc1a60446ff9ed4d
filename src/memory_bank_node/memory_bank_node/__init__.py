"""The recent window and the keyframe bank, behind two services."""
