# The paper's Shell Game. From each start the ball ends under each cup equally often.
version: 1
name: real/shell-game
memory: occlusion
props: three opaque cups that look alike, and a small ball
instruction: Watch the cups, then lift the one that covers the ball.
time_limit: 90

hidden:
  - {start: left, first: left and middle, second: left and middle, end: left}
  - {start: left, first: left and right, second: middle and right, end: middle}
  - {start: left, first: left and middle, second: middle and right, end: right}
  - {start: middle, first: middle and right, second: left and right, end: left}
  - {start: middle, first: middle and right, second: middle and right, end: middle}
  - {start: middle, first: left and middle, second: left and right, end: right}
  - {start: right, first: middle and right, second: left and middle, end: left}
  - {start: right, first: left and right, second: left and middle, end: middle}
  - {start: right, first: left and right, second: left and right, end: right}
places:
  left: [B2, B3]
  middle: [D2, D3]
  right: [F2, F3]

before:
  - Stand the cups upside down on {left}, {middle} and {right}.
  - Lay the ball beside the {start} cup, where the front camera sees it.
during:
  - When the episode begins, count two seconds, and cover the ball with the {start} cup.
  - Slide the {first} cups into each other's places, and then the {second} ones. Take two seconds for each swap.
  - Step back. The ball is now under the {end} cup.
subtasks:
  - watch
  - lift the {end} cup
stages:
  - the arms stay clear until the shuffle is over, and then grasp the {end} cup
  - that cup is lifted, and the ball shows
forbidden:
  - another cup is lifted or knocked over
  - an arm touches a cup during the shuffle
  - an arm heads into the table or the other arm, and is stopped
goal: the ball is in view, and the other two cups stand where the shuffle left them
