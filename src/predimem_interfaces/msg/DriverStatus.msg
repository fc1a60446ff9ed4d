# The state of the arms' driver.

builtin_interfaces/Time stamp
string token    # a lease must repeat it; it changes whenever the driver disarms
string state    # disarmed, enabling, armed or fault
string problem  # the latched fault; or, while disarmed, why arming would be refused
bool following  # it has obeyed a command since it was armed
bool emulated   # its buses lead to emulated arms
float64[] grips # the opening that each gripper was last told to keep; NaN where that is not known
string[] firmware # each arm's, such as S-V1.9-1; empty where it has not told
