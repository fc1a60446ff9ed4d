# What a pretrained model starts from, in place of the builtin planner's values. All of these are ours.
image: {width: 256, height: 256}
looks: 2  # its features are large
reword: 0.5
language:
  optimizer: adamw
  schedule: cosine
  learning_rate: 1.0e-5
  warmup: 50
  weight_decay: 0
  steps: 1000
  batch: 16
  tokens: 4096
  frame_weight: 0
  unit_targets: true  # SmolVLM's features have an RMS near 9, and their squared error would drown the answer's loss
