# What a small planner that trains on starts from. It also keeps its own settings.
language:
  steps: 400
  batch: 6
  learning_rate: 6.0e-4
  warmup: 20
  weight_decay: 0
  validations: 2
  # A checkpoint holds no heads, and new ones would upset what it knows.
  predictive_weight: 0
  frame_weight: 0
