# Joint targets from the policy. Row i is due at stamp + i * period. A chunk of no rows makes the robot hold.

builtin_interfaces/Time stamp  # of the observation behind it
string episode
builtin_interfaces/Duration period
uint32[] shape                 # steps, joints
float64[] actions              # row by row, in the profile's joint order, in SI units
string subtask
