# The shipped policy for the official suite. Its model card has the command.
senses: {cameras: [agentview, eye_in_hand], image: {width: 64, height: 64}, sweep: false, rows: 10, period: 0.05}
shape: {depth: 3}
batch: 512
weight_decay: 0.1
rounds:
  - {episodes: 10, steps: 2000, learning_rate: 3.0e-3}
  - {episodes: 5, driver: policy, steps: 1500}
