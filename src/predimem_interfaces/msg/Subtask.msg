# The planner's answer.

builtin_interfaces/Time stamp  # of the newest frame that the planner saw
string episode
uint32 frame                   # that frame's number
string text                    # "watch" keeps the arms still, and "done" ends the episode
string status                  # with the memory "notes", of the subtask before: "under way", "done" or "failed"
