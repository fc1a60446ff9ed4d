# The second stage of `builtin`, with more data. It dwells on the tasks that the first leaves unlearned.
#
#   make_data --task marathon/recover --slip --seed 140 --trials 160 --out data/all/yet-more-recover
#   make_data --task marathon/fetch --slip --seed 140 --trials 50 --out data/all/yet-more-fetch
#   rm runs/first/rehearsal.npz  # the episodes themselves are at hand
#   predimem train planner data/all --model runs/first --recipe builtin-second \
#     --precision bf16 --compile --threads 1 --out runs/second
looks: 2
emphasis:
  arena/07: 5
  marathon/orders: 0.6
  marathon/recover: 1.3
  twins/breakfast: 0.6
  twins/brush-plates: 1.5
  twins/pour-twice: 1.5
  twins/shell-game: 3
  twins/shell-game-x0.5: 2
  twins/shell-game-x1.5: 4
  twins/shell-game-x2: 4
  twins/shell-game-x3: 4
language:
  steps: 14000
  batch: 12
  learning_rate: 1.5e-3
  warmup: 300
  weight_decay: 0.05
  validations: 4
  # A long run can afford new heads.
  predictive_weight: 0.1
  frame_weight: 0.3
  following_weight: 0.3
