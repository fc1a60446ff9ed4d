# The paper's Brush Plates with Swap. After the swap, neither colour nor place tells which plate is next.
version: 1
name: real/brush-plates
memory: sequence
props: a dry dish brush that stands in a holder, and a red, a green and a blue plate, each at most 18 cm across
instruction: Brush each plate once, from left to right as they stand at the start, then put the brush back.
time_limit: 150

hidden:
  - {first: red, second: green, third: blue, swap: red and green}
  - {first: red, second: blue, third: green, swap: red and green}
  - {first: green, second: red, third: blue, swap: red and blue}
  - {first: green, second: blue, third: red, swap: green and blue}
  - {first: blue, second: red, third: green, swap: green and blue}
  - {first: blue, second: green, third: red, swap: red and green}
places:
  left: [B2, B3]
  middle: [D2, D3]
  right: [F2, F3]
  brush: [E1, G1]

before:
  - Put the {first} plate on {left}, the {second} one on {middle} and the {third} one on {right}.
  - Stand the brush in its holder on {brush}.
during:
  - Once the first plate is brushed, stop the arms, swap the {swap} plates, step back and arm again.
subtasks:
  - pick up the brush
  - brush the {first} plate
  - brush the {second} plate
  - brush the {third} plate
  - put the brush in its holder
stages:
  - the brush is lifted from its holder
  - the {first} plate is brushed
  - the {second} plate is brushed
  - the {third} plate is brushed
  - the brush is put back and released
forbidden:
  - a plate is brushed out of turn, or a second time
  - the brush is dropped, or a plate is pushed off its cell
  - an arm heads into the table or the other arm, and is stopped
goal: the brush stands in its holder, and no gripper holds it
