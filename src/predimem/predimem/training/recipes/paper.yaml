# PrediMem (RoboMemArena, arXiv 2605.10921). Values not named here are fine-tune.yaml's, and so ours.
model: Qwen/Qwen3-VL-8B-Instruct      # the paper
memory: votes                         # the released code
spec: {window: 5, vote_gap: 6}        # the paper; the released code
cameras: [cam_high, cam_right_wrist]  # the released code has a main and a wrist camera; which ones is our choice
image: {width: 256, height: 256}      # the released code
looks: 1                              # the paper tells of no augmentation
reword: 0
language:
  epochs: 2                           # the paper
  learning_rate: 1.0e-5               # the paper
  predictive_weight: 0.1              # the paper
  unit_targets: false                 # the released code
