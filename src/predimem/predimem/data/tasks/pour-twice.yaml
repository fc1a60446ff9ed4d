# The paper's Pour Bottle x2. The cup may start with water in it, so that its level does not count the pours.
version: 1
name: real/pour-twice
memory: counting
props: a light bottle without its cap, a wide cup, and water or dry rice
instruction: Pour from the bottle into the cup twice, then put the bottle down.
time_limit: 120

hidden:
  - {level: empty}
  - {level: a quarter full}
places:
  bottle: [E2, F2, E3, F3]
  cup: [C2, C3, D2, D3]

before:
  - Stand the bottle, half full, on {bottle}.
  - Stand the cup, {level}, on {cup}.
subtasks:
  - pick up the bottle
  - pour into the cup for the first time
  - pour into the cup for the second time
  - put the bottle down
stages:
  - the bottle is lifted clear of the table
  - it pours into the cup, and comes upright again
  - it pours into the cup a second time, and comes upright again
  - it is put down and released
forbidden:
  - a third pour
  - a pour that misses the cup
  - the bottle or the cup falls over
  - an arm heads into the table or the other arm, and is stopped
goal: the bottle and the cup stand upright on the table, and no gripper holds either
