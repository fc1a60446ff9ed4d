# The keyframe bank, sent whenever it changes.

builtin_interfaces/Time stamp  # of the newest keyframe
string episode
uint32[] keyframes             # frame numbers, oldest first
uint32[] pinned                # those that the operator has put in
uint32[] dropped               # those that the operator has taken out
string[] notes                 # such as "butter: middle drawer", oldest first
uint32 note_edits              # how often the operator has changed them in this episode
string question                # why the robot holds until the operator answers, if it does
