
tasks: [short.yaml]
profile: light.json
demonstrations: 2
trials: 1
validation_trials: 1
recipe:
  image: {width: 32, height: 32}
  vision: {width: 8, depth: 1, merge: 2, steps: 2, batch: 4}
  language: {width: 16, depth: 1, heads: 1, steps: 2, batch: 1, tokens: 64, validations: 1}
arms:
  ours: {paper: {tsr: 40}}
  short: {recipe: {spec: {window: 3}, memory: fifo}, settings: {planner_latency: 0.6}}
  capped: {reuse: short, capacity: 2, early_done: false}
  oracle: {planner: oracle, paper: {tsr: 50}}
  idle: {planner: none, policy: idle}
claims:
  Knowing helps: {better: oracle, worse: ours}
  Acting helps: {better: oracle, worse: idle, score: goal_rate}
plots:
  window: {x: Window, ticks: [3, 5], lines: {ours: [short, ours]}}
states: [ours]
