# The arms of `paper` that all but always succeed there, with a fifth of its language steps, so that a gain has room to
# show. So short a training varies much from seed to seed, hence five runs of each.
version: 1
suite: core
demonstrations: 72
trials: 5
validation_trials: 2
policy: skills

recipe:
  looks: 1
  spec: {window: 5}
  vision: {steps: 3000, batch: 64, subtask_weight: 0}
  language: {width: 128, depth: 4, heads: 4, steps: 200, batch: 4, tokens: 320, predictive_weight: 0.1}

arms:
  ours: {runs: 5, share: 5, paper: {tsr: 38.5, csr: 55.2}}  # with four tasks, 500 episodes
  weight-0: {runs: 5, share: 5, paper: {tsr: 32.3}, recipe: {language: {predictive_weight: 0}}}
  memer:
    runs: 5
    paper: {tsr: 27.3, csr: 49.1}
    recipe: {memory: memer, spec: {vote_gap: 5}, language: {predictive_weight: 0}}
  even-32: {runs: 5, recipe: {memory: even, spec: {capacity: 32}}}
  weight-0.5: {runs: 5, paper: {tsr: 31.0}, recipe: {language: {predictive_weight: 0.5}}}
  weight-1: {runs: 5, paper: {tsr: 29.8}, recipe: {language: {predictive_weight: 1}}}
  ahead-5: {runs: 5, recipe: {language: {predict_frames: 5}}}
  size-small: {runs: 5, paper: {tsr: 19.9}, recipe: {language: {width: 64, depth: 3, heads: 2}}}
  size-medium: {runs: 5, paper: {tsr: 31.9}, recipe: {language: {width: 96, depth: 4, heads: 3}}}
  window-3: {runs: 5, recipe: {spec: {window: 3}}, settings: {planner_latency: 0.564}}
  window-8: {runs: 5, recipe: {spec: {window: 8}}}

claims:
  The predictive head helps: {better: ours, worse: weight-0}
  A predictive weight of 0.1 beats 0.5: {better: ours, worse: weight-0.5}
  A predictive weight of 0.1 beats 1: {better: ours, worse: weight-1}
  PrediMem beats MemER: {better: ours, worse: memer}
  The full size beats half: {better: ours, worse: size-medium}
  Half the size beats a fifth: {better: size-medium, worse: size-small}
  A window of 5 beats 3: {better: ours, worse: window-3}
  A window of 5 beats 8: {better: ours, worse: window-8}
  Chosen frames beat even ones: {better: ours, worse: even-32}
  Predicting five frames beats one: {better: ahead-5, worse: ours}

plots:
  weight:
    x: Predictive weight
    ticks: [0, 0.1, 0.5, 1]
    lines: {PrediMem: [weight-0, ours, weight-0.5, weight-1]}
