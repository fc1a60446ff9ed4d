# The shipped planner: all 31 tasks, from random weights. Its model card has the commands.
perturb: 0.2
emphasis: {twins/breakfast: 0.6}
vision: {width: 48, steps: 16000, batch: 128, shift: 1, keyframe_share: 0.4}
language: {steps: 14000, batch: 6, tokens: 320, following_weight: 0.3}
noise: {features: 0.2}
