# After another study, as in `paper toy`: runs each of its arms, at a size whose scores mean nothing.
version: 1
suite: null
tasks: [arena/25]
demonstrations: 4
trials: 1
validation_trials: 1
recipe:
  held_out: 0.5
  vision: {steps: 5, warmup: 1}
  language: {steps: 5, warmup: 1, validations: 1}
