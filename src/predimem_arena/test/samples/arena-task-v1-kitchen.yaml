# The keys and kinds of version 1 that the first sample lacks.
name: lab/kitchen
instruction: If cyan flashed, pour milk onto the popcorn. Then put the popcorn in the microwave.
time_limit: 70
furniture:
  microwave: {x: [0.5, 0.55], y: -0.03, yaw: 0.1}
  drainer: {x: 0.45, y: -0.3}
  signal: {x: 0.68, y: 0.28, colours: [orange, cyan]}
  shelf: {kind: stand, x: 0.85, y: -0.3, slots: 2}
  mug: {x: 0.64, y: -0.35, colours: [violet]}
items:
  popcorn: {x: [0.2, 0.25], y: -0.12}
  milk: {}
  butter: {}
stories:
  - fact: orange flashes
    starts: {milk: drainer, butter: shelf}
    flashes: [{lamp: orange, start: 0, end: 1}]
    steps: [watch, open the microwave, pick up the popcorn, put the popcorn in the microwave, close the microwave]
  - fact: orange flashes, then cyan
    starts: {milk: drainer}
    absent: [butter]
    flashes: [{lamp: orange, start: 0, end: 1}, {lamp: cyan, start: 1.5, end: 2.3}]
    steps:
      - watch
      - pick up the milk
      - pour onto the popcorn
      - put the milk in the drainer
      - open the microwave
      - pick up the popcorn
      - put the popcorn in the microwave
      - close the microwave
