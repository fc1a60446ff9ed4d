# Whether the robot moves, sent when that changes.

builtin_interfaces/Time stamp
string episode
string hold  # why the robot holds; empty while it follows chunks
