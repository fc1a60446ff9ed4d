# The shipped planner for the official suite. Its model card has the commands.
spec: {period: 0.25}  # the policy's beat, so that a scored episode draws no further pictures
cameras: [agentview, eye_in_hand]
looks: 1
vision: {width: 48, steps: 3000, batch: 128, shift: 2, keyframe_share: 0.3, subtask_weight: 0}
language: {width: 96, steps: 5000, batch: 12, following_weight: 0.3}
noise: {features: 0.2}
# Upstream's instructions have no licence, so the checkpoint holds only their digests.
retold:
  official/01: The cookies go in the basket, and then the tomato sauce.
  official/02: The butter goes in the basket, and then the popcorn.
  official/03: The cream cheese goes in the basket, and then the pudding.
  official/04: Look into each drawer, and leave the butter in the occupied one.
  official/05: Look into each drawer, and leave the butter in a vacant one.
  official/06: Give the cookies two pours of sauce, and stand the can in the drainer.
  official/07: Give the pan two pours of sauce, and stand the can in the drainer.
  official/08: Lay the pudding in the pan, give it two pours of sauce, and stand the can in the drainer.
  official/09: Lay the butter in the pan, give it two pours of sauce, and stand the can in the drainer.
  official/10: Give the mug two pours of wine.
  official/11: Stow the cookies in the top drawer, and the second item elsewhere in the cabinet.
  official/12: Stow the cookies in the middle drawer, and the pudding with them.
  official/13: Stow the cookies in the middle drawer, and the butter with them.
  official/14: Stow the cookies in the top drawer, and the pudding elsewhere in the cabinet.
  official/15: Lay the butter in the pan, and give it two pours of milk.
  official/16: Give the mug two pours of milk, and stand the carton in the drainer.
  official/17: Stow the butter in the middle drawer, and the pudding with it.
  official/18: Move the pudding and the butter to the other cabinet.
  official/19: Move the sauce, the milk and the juice to the other cabinet.
  official/20: Load the microwave with the cookies, and then with the pudding.
  official/21: Load the microwave with the butter, and then with the pudding.
  official/22: Give the cookies two pours of sauce, and load the microwave with them.
  official/23: Load the microwave with the cream cheese, and then with the popcorn.
  official/24: Load the microwave with the cookies, and then with the popcorn.
  official/25: Move the butter and the cream cheese to the other plate.
  official/26: Move the pudding and the cream cheese to the other plate.
