# The builtin policy's, for `--suite core`.
rounds:
  - {episodes: 105, steps: 5000}
  - {episodes: 70, driver: policy, steps: 4000, learning_rate: 1.5e-3}
