# All the shipped tasks at once, from random weights:
#
#   make_data() { predimem generate --camera cam_high "$@"; }
#   make_data --suite arena --trials 50 --out data/all/arena
#   make_data --suite variants --trials 30 --out data/all/variants
#   make_data --suite twins --trials 90 --out data/all/twins
#   make_data --suite shell-speeds --seed 1000 --trials 60 --out data/all/shells
#   make_data --task twins/shell-game --seed 2000 --trials 180 --out data/all/more-shells
#   make_data --suite arena --policy builtin --seed 3000 --trials 12 --out data/all/with-policy
#   make_data --suite twins --policy builtin --seed 3000 --trials 12 --out data/all/twins-with-policy
#   make_data --suite core --slip --seed 4000 --trials 15 --out data/all/slips
#   make_data --suite marathon --slip --trials 70 --out data/all/marathon
#   make_data --task marathon/orders --slip --seed 70 --trials 70 --out data/all/more-orders  # to show every order
#   torchrun --nproc-per-node 2 --no-python \
#     predimem train planner data/all --recipe builtin --precision bf16 --compile --threads 1 --out runs/first
memory: notes
looks: 2
perturb: 0.5
emphasis: {twins/breakfast: 0.8, twins/brush-plates: 1.5, twins/pour-twice: 1.5}
vision: {width: 48, steps: 14000, batch: 128, shift: 2, keyframe_share: 0.4, subtask_weight: 0}
language: {steps: 15000, batch: 12, tokens: 320, following_weight: 0.3}
noise: {features: 0.2}
