# The shipped policy: the tasks of `arena` and `twins`. Its model card has the command.
senses: {sweep: false}
shape: {width: 320, depth: 3}
perturb: 0.35
withheld:
  - put the popcorn in the left basket
  - put the pudding in the middle drawer
  - put the pudding on the left plate
  - put the butter in the microwave
  - put the juice on the left cabinet
batch: 512
weight_decay: 0.1
rounds:
  - {episodes: 30, augment: false, steps: 2500, learning_rate: 3.0e-3}
  - {episodes: 20, driver: policy, augment: false, steps: 4000}
  - {episodes: 15, driver: policy, steps: 3000}
  # The tasks that were weakest on validation seeds. Each sets things down in places that few others have.
  - episodes: 70
    only: [arena/07, arena/09, arena/16, arena/18, arena/19, arena/25, arena/26,
           twins/breakfast, twins/brush-plates, twins/pour-twice, twins/transfer]
    weight: 1.5
    steps: 6500
