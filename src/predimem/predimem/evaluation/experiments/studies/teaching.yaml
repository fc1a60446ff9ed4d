# Success on a new task against its demonstrations. Run it in a folder that has the tutorial's put-back.yaml.
version: 1
tasks: [put-back.yaml]
demonstrations: 40
trials: 40
validation_trials: 1
policy: skills

recipe:
  held_out: 0
  vision: {steps: 1500}
  language: {steps: 600}

arms:
  builtin-5: {demonstrations: 5, recipe: {model: builtin}}
  builtin-10: {demonstrations: 10, recipe: {model: builtin}}
  builtin-20: {demonstrations: 20, recipe: {model: builtin}}
  builtin-40: {demonstrations: 40, recipe: {model: builtin}}
  nothing-5: {demonstrations: 5}
  nothing-10: {demonstrations: 10}
  nothing-20: {demonstrations: 20}
  nothing-40: {demonstrations: 40}

claims:
  Starting from builtin helps with 5 demonstrations: {better: builtin-5, worse: nothing-5}
  Starting from builtin helps with 10: {better: builtin-10, worse: nothing-10}

plots:
  demonstrations:
    x: Demonstrations
    ticks: [5, 10, 20, 40]
    lines:
      from builtin: [builtin-5, builtin-10, builtin-20, builtin-40]
      from nothing: [nothing-5, nothing-10, nothing-20, nothing-40]
