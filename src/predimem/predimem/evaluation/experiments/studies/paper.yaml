# The baselines and ablations of the RoboMemArena paper, for small planners on the `core` suite.
# `paper` has that paper's figures, which are for an 8B planner and pi0.5 on its own 26 tasks.
version: 1
suite: core
demonstrations: 72
trials: 25
validation_trials: 8
policy: skills

recipe:
  looks: 1
  spec: {window: 5}
  vision: {steps: 3000, batch: 64, subtask_weight: 0}
  language: {width: 128, depth: 4, heads: 4, steps: 1000, batch: 4, tokens: 320, predictive_weight: 0.1}

# They run in this order.
arms:
  ours:
    about: Chosen keyframes without a limit, a window of 5, and a predictive weight of 0.1
    paper: {tsr: 38.5, csr: 55.2}
    runs: 3
    share: 1.68  # 42 trials: with three runs and four tasks, 504 episodes
  weight-0:
    about: No predictive head
    paper: {tsr: 32.3}
    recipe: {language: {predictive_weight: 0}}
    runs: 3
    share: 1.68
  oracle:
    about: The right subtask, from the simulator's state
    paper: {tsr: 46.1, csr: 64.8}
    planner: oracle
  no-bank:
    about: The window alone
    paper: {tsr: 17.7, csr: 41.6}
    recipe: {memory: recent}
  no-bank-guarded:
    about: The same planner, kept by the simulator from saying done before it is true
    reuse: no-bank
    early_done: false
  memer:
    about: Our version of MemER, with keyframes clustered by vote and no predictive head
    paper: {tsr: 27.3, csr: 49.1}
    recipe: {memory: memer, spec: {vote_gap: 5}, language: {predictive_weight: 0}}
  even-32:
    about: 32 evenly spaced frames, which is about the most that ours keeps on these tasks
    recipe: {memory: even, spec: {capacity: 32}}

  weight-0.5: {paper: {tsr: 31.0}, recipe: {language: {predictive_weight: 0.5}}}
  weight-1: {paper: {tsr: 29.8}, recipe: {language: {predictive_weight: 1}}}
  ahead-5:
    about: The head predicts the next five frames
    recipe: {language: {predict_frames: 5}}

  # A planner sees every frame, so one with a short window must be called more often.
  window-1: {recipe: {spec: {window: 1}}, settings: {planner_latency: 0.188}}
  window-3: {recipe: {spec: {window: 3}}, settings: {planner_latency: 0.564}}
  window-8: {recipe: {spec: {window: 8}}}

  capacity-8: {recipe: {spec: {capacity: 8}}}
  fifo-8: {recipe: {memory: fifo, spec: {capacity: 8}}}
  even-8: {recipe: {memory: even, spec: {capacity: 8}}}
  capacity-4: {recipe: {spec: {capacity: 4}}}
  fifo-4: {recipe: {memory: fifo, spec: {capacity: 4}}}
  capacity-2: {recipe: {spec: {capacity: 2}}}
  fifo-2: {recipe: {memory: fifo, spec: {capacity: 2}}}

  size-small:
    about: A language model of a fifth of the size, as the paper's 1.7B is of its 8B
    paper: {tsr: 19.9}
    recipe: {language: {width: 64, depth: 3, heads: 2}}
  size-medium:
    about: One of about half the size, as its 4B is
    paper: {tsr: 31.9}
    recipe: {language: {width: 96, depth: 4, heads: 3}}

  untuned:
    about: SmolVLM-256M as it was published, in place of the paper's frozen Qwen3-VL-8B
    paper: {tsr: 6.0}
    untuned:
      model: HuggingFaceTB/SmolVLM-256M-Instruct
      image: {width: 128, height: 128}
      spec: {capacity: 32}
    share: 0.1  # an episode costs as much as dozens of the others'

claims:
  The keyframe bank helps: {better: ours, worse: no-bank}
  It helps even if done cannot come early: {better: ours, worse: no-bank-guarded}
  The predictive head helps: {better: ours, worse: weight-0}
  A predictive weight of 0.1 beats 0.5: {better: ours, worse: weight-0.5}
  A predictive weight of 0.1 beats 1: {better: ours, worse: weight-1}
  PrediMem beats MemER: {better: ours, worse: memer}
  A trained planner beats an untuned one: {better: ours, worse: untuned}
  The right subtasks beat the planner's: {better: oracle, worse: ours}
  The full size beats half: {better: ours, worse: size-medium}
  Half the size beats a fifth: {better: size-medium, worse: size-small}
  A window of 5 beats 1: {better: ours, worse: window-1}
  A window of 5 beats 3: {better: ours, worse: window-3}
  A window of 5 beats 8: {better: ours, worse: window-8}
  No limit beats 8 keyframes: {better: ours, worse: capacity-8}
  8 keyframes beat 2: {better: capacity-8, worse: capacity-2}
  Our eviction beats oldest-first at 8: {better: capacity-8, worse: fifo-8}
  Our eviction beats oldest-first at 4: {better: capacity-4, worse: fifo-4}
  Our eviction beats oldest-first at 2: {better: capacity-2, worse: fifo-2}
  Chosen frames beat even ones: {better: ours, worse: even-32}
  Chosen frames beat even ones at 8: {better: capacity-8, worse: even-8}
  Predicting five frames beats one: {better: ahead-5, worse: ours}

plots:
  weight:
    x: Predictive weight
    ticks: [0, 0.1, 0.5, 1]
    lines: {PrediMem: [weight-0, ours, weight-0.5, weight-1]}
  window:
    x: Window, frames
    ticks: [1, 3, 5, 8]
    lines: {PrediMem: [window-1, window-3, ours, window-8]}
  capacity:
    x: Keyframes, at most
    ticks: [2, 4, 8, unlimited]
    lines:
      our eviction: [capacity-2, capacity-4, capacity-8, ours]
      oldest first: [fifo-2, fifo-4, fifo-8, ours]
  size:
    x: The language model's width and depth
    ticks: ["64, 3", "96, 4", "128, 4"]
    lines: {PrediMem: [size-small, size-medium, ours]}

states: [ours, weight-0]
