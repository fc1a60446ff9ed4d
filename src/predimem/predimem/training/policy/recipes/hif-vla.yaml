# After another recipe: our version of HiF-VLA, a short history of motion inside the policy. Run it with `--planner none`.
prompt: instruction
shape: {recall: motion}
senses: {velocity: false, sweep: false}
