# The Panda of the official suite (docs/official.md). `joints` lists its state, which is no target:
# a command is a shift and a turn of the hand, and the gripper's sign, as seven values from -1 to 1.
version: 1
name: panda

topics:
  joint_states: /panda/state
  commands: /panda/deltas

cameras:
  - {name: agentview, topic: /panda/agentview/image_raw}
  - {name: eye_in_hand, topic: /panda/eye_in_hand/image_raw}
image: {width: 256, height: 256}

joints:
  - {name: hand_x, unit: m, min: -2, max: 2}
  - {name: hand_y, unit: m, min: -2, max: 2}
  - {name: hand_z, unit: m, min: -1, max: 2}
  - {name: hand_rx, unit: rad, min: -3.142, max: 3.142}
  - {name: hand_ry, unit: rad, min: -3.142, max: 3.142}
  - {name: hand_rz, unit: rad, min: -3.142, max: 3.142}
  - {name: left_finger, unit: m, min: 0, max: 0.04, gripper: true}
  - {name: right_finger, unit: m, min: -0.04, max: 0, gripper: true}

rates:  # Hz
  command: 20
  camera: 20
  action: 20

timeouts:  # seconds
  observation: 0.01  # less than a step: a delta is from the pose that the policy saw
  subtask: 15.0
  recovery: 600.0  # a reset builds the scene again
