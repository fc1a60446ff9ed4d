version: 1
cameras: [cam_high, cam_left_wrist]
spec: {window: 3}
language: {steps: 4000, predictive_weight: 0.5}
