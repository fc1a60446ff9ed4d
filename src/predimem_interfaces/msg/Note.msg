# A fact that the planner keeps in words, such as "butter: middle drawer".

string key
string value
int32 frame -1  # the frame of this episode that it rests on, if any
float64 age     # seconds from that frame to the last call's newest, pauses aside; infinite from before the instruction
