# Lockstep: gives one node its turn. It is repeated until acknowledged, and a repeat does not step the node again.

string episode
int64 time       # nanoseconds on the graph's clock

# The newest message on each topic since the node's last turn. The node waits for those that it subscribes to.
string[] topics
int64[] stamps   # nanoseconds; 0 for a message with no stamp
