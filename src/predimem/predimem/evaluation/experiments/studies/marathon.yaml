# Recall against the gap, for three memories with one prompt size and one training, on demonstrations under five minutes.
# `trials` are of each of four tasks, so an arm has 100 episodes at one minute, 40 at 5 and 15, and 20 at 60.
version: 1
suite: marathon
tasks: [marathon/fetch-drill, marathon/orders-drill]
demonstrations: 130  # fewer lack some of the instructions of `orders`
trials: 25
validation_trials: 1
policy: skills

recipe:
  looks: 1
  spec: {capacity: 32}
  vision: {width: 48, steps: 4000, batch: 128, shift: 2, keyframe_share: 0.4, subtask_weight: 0}
  language: {width: 128, depth: 4, heads: 4, steps: 7000, batch: 12, tokens: 320, predictive_weight: 0.1}
  noise: {features: 0.2}

# They run in this order, so the long gaps come last.
arms:
  notes-1: {about: Notes and the newest keyframes, recipe: {memory: notes}, suite: marathon-1}
  bank-1: {about: The paper's bank of keyframes, recipe: {memory: keyframes}, suite: marathon-1}
  even-1: {about: Evenly spaced frames, recipe: {memory: even}, suite: marathon-1}
  head-1:
    about: Notes and the predictive head, without the losses on each frame's own labels
    recipe: {memory: notes, language: {frame_weight: 0}}
    suite: marathon-1
  no-head-1:
    about: The same without the head
    recipe: {memory: notes, language: {frame_weight: 0, predictive_weight: 0}}
    suite: marathon-1

  notes-5: {reuse: notes-1, suite: marathon-5, share: 0.4}
  bank-5: {reuse: bank-1, suite: marathon-5, share: 0.4}
  even-5: {reuse: even-1, suite: marathon-5, share: 0.4}

  notes-15: {reuse: notes-1, suite: marathon-15, share: 0.4}
  bank-15: {reuse: bank-1, suite: marathon-15, share: 0.4}
  even-15: {reuse: even-1, suite: marathon-15, share: 0.4}

  notes-60: {reuse: notes-1, suite: marathon-60, share: 0.2}
  bank-60: {reuse: bank-1, suite: marathon-60, share: 0.2}
  even-60: {reuse: even-1, suite: marathon-60, share: 0.2}

claims:
  Notes recall more than the bank after 15 minutes: {better: notes-15, worse: bank-15, score: recall}
  Notes finish more than the bank after 15 minutes: {better: notes-15, worse: bank-15}
  Notes finish more than even frames after 15 minutes: {better: notes-15, worse: even-15}
  The predictive head helps: {better: head-1, worse: no-head-1}

plots:
  recall:
    x: Minutes from the fact to the question
    ticks: [1, 5, 15, 60]
    score: recall
    lines:
      notes: [notes-1, notes-5, notes-15, notes-60]
      keyframes: [bank-1, bank-5, bank-15, bank-60]
      even frames: [even-1, even-5, even-15, even-60]
  success:
    x: Minutes from the fact to the question
    ticks: [1, 5, 15, 60]
    lines:
      notes: [notes-1, notes-5, notes-15, notes-60]
      keyframes: [bank-1, bank-5, bank-15, bank-60]
      even frames: [even-1, even-5, even-15, even-60]
