# After another recipe: our version of MemoryVLA, a bank of tokens inside the policy. Run it with `--planner none`.
prompt: instruction
shape: {recall: tokens}
senses: {velocity: false, sweep: false}
