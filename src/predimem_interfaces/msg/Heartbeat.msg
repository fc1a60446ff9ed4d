# Sent by every node on the wall's clock, also while it loads or calls a model.

string node
string instance  # differs for each start of the process
bool ready       # loaded, and connected to its inputs
string warning   # what is wrong now, if anything
string fault     # why the episode cannot go on, if it cannot
diagnostic_msgs/KeyValue[] counters
