# The third stage of `builtin`: what an hour of `marathon` brings, and its demonstrations seldom do.
# The second stage's rehearsal.npz and some new episodes keep the other tasks alive.
#
#   make_data --task marathon/orders-drill --slip --trials 140 --out data/more/orders
#   make_data --task marathon/fetch-drill --slip --trials 100 --out data/more/fetch
#   make_data --suite marathon --slip --seed 5000 --trials 12 --out data/more/marathon
#   make_data --suite arena --seed 5000 --trials 3 --out data/more/arena
#   make_data --suite twins --seed 5000 --trials 10 --out data/more/twins
#   make_data --suite shell-speeds --seed 6000 --trials 12 --out data/more/shells
#   predimem train planner data/more --model runs/second --recipe builtin-third \
#     --precision bf16 --compile --threads 1 --out runs/builtin
looks: 1
emphasis: {marathon/orders-drill: 1.5}
language: {steps: 4000, batch: 12, learning_rate: 6.0e-4, warmup: 100, validations: 4}
