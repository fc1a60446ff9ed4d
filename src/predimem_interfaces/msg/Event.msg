# Something that happened in an episode.

float64 seconds  # since the episode's start
string kind      # subtask, keyframe, stage, hold, move and the others that the graph's reference lists
string text
int32 frame -1   # the keyframe, or the newest frame behind a subtask
