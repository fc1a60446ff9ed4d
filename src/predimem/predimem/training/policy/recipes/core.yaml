# For `--suite core`: a smaller policy, which sees only the present. The baselines go after it.
senses: {velocity: false, sweep: false}
rounds:
  - {episodes: 105, augment: false, steps: 5000}
  - {episodes: 70, driver: policy, augment: false, steps: 2500, learning_rate: 1.0e-3}
