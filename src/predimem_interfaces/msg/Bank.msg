# The keyframe bank, sent whenever it changes.

builtin_interfaces/Time stamp  # of the newest keyframe
string episode
uint32[] keyframes             # frame numbers, oldest first
