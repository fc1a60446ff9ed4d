# Lockstep: a node has had its turn.

string node
string episode   # as in the tick
int64 time       # as in the tick
int64 wake       # when the node needs its next turn, even if nothing arrives

# The newest message that it published on each topic in this turn.
string[] topics
int64[] stamps
