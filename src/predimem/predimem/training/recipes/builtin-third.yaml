# The third stage of `builtin`: what an hour of `marathon` brings, and its demonstrations seldom do.
# Every other task gets new episodes too. With only the rehearsed ones, counting and the shell game got worse.
#
#   make_data --task marathon/orders-drill --slip --trials 140 --out data/more/orders
#   make_data --task marathon/fetch-drill --slip --trials 100 --out data/more/fetch
#   make_data --suite arena --seed 5000 --trials 35 --out data/more/arena
#   make_data --task arena/07 --seed 6000 --trials 120 --out data/more/07
#   make_data --suite variants --seed 5000 --trials 20 --out data/more/variants
#   make_data --suite twins --seed 5000 --trials 90 --out data/more/twins
#   make_data --suite shell-speeds --seed 6000 --trials 70 --out data/more/shells
#   make_data --task twins/shell-game --seed 7000 --trials 120 --out data/more/shell-game
#   make_data --suite arena --policy builtin --seed 8000 --trials 10 --out data/more/with-policy
#   make_data --suite twins --policy builtin --seed 8000 --trials 10 --out data/more/twins-with-policy
#   make_data --suite core --slip --seed 9000 --trials 15 --out data/more/slips
#   make_data --suite marathon --slip --seed 5000 --trials 50 --out data/more/marathon
#   make_data --task marathon/recover --slip --seed 6000 --trials 100 --out data/more/recover
#   rm runs/second/rehearsal.npz
#   predimem train planner data/more --model runs/second --recipe builtin-third \
#     --precision bf16 --compile --threads 1 --out runs/builtin
looks: 1
emphasis:
  arena/07: 2
  marathon/fetch-drill: 1.3
  marathon/orders-drill: 2.5
  twins/breakfast: 0.8
  twins/brush-plates: 1.5
  twins/pour-twice: 1.5
  twins/shell-game: 3
  twins/shell-game-x0.5: 2
  twins/shell-game-x1.5: 4
  twins/shell-game-x2: 4
  twins/shell-game-x3: 4
language:
  steps: 12000
  batch: 12
  learning_rate: 1.0e-3
  warmup: 300
  weight_decay: 0.05
  validations: 4
  predictive_weight: 0.1
  frame_weight: 0.3
  following_weight: 0.3
