# The simulator's whole state. Only scoring and the reference planner and policy may read it.

builtin_interfaces/Time stamp
string episode
string task
float64[] values
