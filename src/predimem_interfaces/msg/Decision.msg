# One planner call.

uint32 frame  # the newest frame that the planner saw
string subtask
