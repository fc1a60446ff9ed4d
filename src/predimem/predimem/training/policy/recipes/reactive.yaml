# After another recipe: a policy that is told only the instruction, as the paper's pi0.5 is. Run it with `--planner none`.
prompt: instruction
senses: {velocity: false, sweep: false}
