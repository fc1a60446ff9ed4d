# MemER (arXiv 2510.20328), with the values of its repository's worked example unless marked as ours.
model: Qwen/Qwen3-VL-4B-Instruct
memory: memer
spec: {window: 8, vote_gap: 5, capacity: 8}
lead: 2
cameras: [cam_high, cam_right_wrist]  # ours; it stacks an outside and a wrist view into one image
image: {width: 288, height: 192}      # ours: the nearest to half of its 115,200 pixels
looks: 1
reword: 0
language:
  steps: 1500
  batch: 128
  tokens: 1                           # so that a sequence is one call
  learning_rate: 6.0e-5
  warmup: 75
  schedule: cosine
  weight_decay: 0
  predictive_weight: 0
