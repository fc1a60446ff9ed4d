# The paper's Imitate Human to Make Breakfast. The table is laid again after the demonstration, so it tells nothing.
version: 1
name: real/make-breakfast
memory: sequence
props: a plate, and toy bread, egg, sausage and tomato that fit the gripper
instruction: Watch how I make breakfast, then make it in the same way.
time_limit: 300

hidden:
  - {first: bread, second: egg, third: sausage, unused: tomato}
  - {first: bread, second: tomato, third: egg, unused: sausage}
  - {first: egg, second: sausage, third: tomato, unused: bread}
  - {first: egg, second: bread, third: sausage, unused: tomato}
  - {first: sausage, second: tomato, third: bread, unused: egg}
  - {first: sausage, second: egg, third: tomato, unused: bread}
  - {first: tomato, second: bread, third: egg, unused: sausage}
  - {first: tomato, second: sausage, third: bread, unused: egg}
places:
  plate: [D2, D3]
  bread: [B2, B3, F2, F3]
  egg: [B2, B3, F2, F3]
  sausage: [B2, B3, F2, F3]
  tomato: [B2, B3, F2, F3]

before:
  - Put the empty plate on {plate}.
  - Lay the bread on {bread}, the egg on {egg}, the sausage on {sausage} and the tomato on {tomato}.
during:
  - When the episode begins, put the {first}, the {second} and then the {third} on the plate. Take three seconds for each.
  - Put all three back on their cells, and step back.
subtasks:
  - watch
  - put the {first} on the plate
  - put the {second} on the plate
  - put the {third} on the plate
stages:
  - the {first} is released on the plate
  - the {second} is released on the plate
  - the {third} is released on the plate
forbidden:
  - a food reaches the plate out of turn, or the {unused} does
  - an arm touches anything during the demonstration
  - a food falls off the table
  - an arm heads into the table or the other arm, and is stopped
goal: the {first}, the {second} and the {third} lie on the plate, and no gripper holds any
