# The shipped planner: all 31 tasks, from random weights. Its model card has the commands.
perturb: 0.2
emphasis: {twins/breakfast: 0.6}
vision: {width: 48, steps: 10000, batch: 128, shift: 2, keyframe_share: 0.4, subtask_weight: 0}
language: {steps: 12000, batch: 6, tokens: 320, following_weight: 0.3}
noise: {features: 0.2}
