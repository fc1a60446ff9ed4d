# The builtin policy's, for `--suite core`.
rounds:
  - {episodes: 105, steps: 5000}
  - {episodes: 70, driver: policy, steps: 2500, learning_rate: 1.0e-3}
