# The paper's Transfer Objects. Either item may go first, so halfway the table does not tell where they came from.
version: 1
name: real/transfer-objects
memory: transferring
props: two plates that look alike, and a toy watermelon and a toy carrot that fit the gripper
instruction: Move the watermelon and the carrot to the other plate.
time_limit: 120

hidden:
  - {source: left, target: right, nearer: watermelon}
  - {source: left, target: right, nearer: carrot}
  - {source: right, target: left, nearer: watermelon}
  - {source: right, target: left, nearer: carrot}
places:
  left: [B2, B3, C2, C3]
  right: [E2, E3, F2, F3]

before:
  - Put the left plate on {left} and the right plate on {right}.
  - Lay the watermelon and the carrot on the {source} plate, with the {nearer} nearer to the robot.
subtasks:
  - put the {nearer} on the {target} plate
  - put the other item on the {target} plate
stages:
  - one of the two is released on the {target} plate
  - the other is released on the {target} plate
forbidden:
  - an item is carried back to the {source} plate
  - an item falls off the table
  - an arm heads into the table or the other arm, and is stopped
goal: both lie on the {target} plate, and no gripper holds either
