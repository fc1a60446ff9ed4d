version: 2
name: lab/errand
memory: occlusion
instruction: Put the butter in the top drawer.
time_limit: 150
furniture:
  dresser: {x: [0.53, 0.58], y: [-0.03, 0.07], yaw: 0.1, arm: left}
  tray: {x: [0.2, 0.24], y: [-0.21, -0.16]}
items:
  butter:
stories:
  - fact: the person moves the butter down
    starts: {butter: tray}
    steps: [open the top drawer, pick up the butter, put the butter in the top drawer, close the top drawer]
    then:
      - instruction: Watch the person.
        person:
          - open the top drawer
          - move the butter to the tray
          - close the top drawer
          - open the bottom drawer
          - move the butter to the bottom drawer
          - close the bottom drawer
      - repeat: 2
        then:
          - person: [open the middle drawer, close the middle drawer]
      - instruction: Put the butter on the tray.
        wait: 10
        recall: true
        steps: [open the bottom drawer, pick up the butter, put the butter on the tray, close the bottom drawer]
