# The robot's graph on emulated CAN arms, at the speeds of the arena's skills. Not for a real robot.
version: 1
name: cobot_magic_emulated

topics:
  joint_states: /predimem/joint_states
  commands: /forward_position_controller/commands

cameras:
  - {name: cam_high, topic: /camera_f/color/image_raw}
  - {name: cam_left_wrist, topic: /camera_l/color/image_raw}
  - {name: cam_right_wrist, topic: /camera_r/color/image_raw}
image: {width: 256, height: 192}

driver: {kind: piper}

arms:
  - {name: left, mount: [0.0, 0.29, 0.0], can: can_left}
  - {name: right, mount: [0.0, -0.29, 0.0], can: can_right}

workspace:
  min: [-0.4, -0.75, 0.0]
  max: [0.8, 0.75, 0.9]
  clearance: 0.02

frames:
  - {name: cam_high, parent: workspace, xyz: [-0.1, 0, 0.5], rpy: [0, 0.7243, 0]}
  - {name: cam_left_wrist, parent: left_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}
  - {name: cam_right_wrist, parent: right_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}

joints:
  - {name: left_joint1, unit: rad, min: -2.618, max: 2.618, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_joint2, unit: rad, min: 0, max: 3.14, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_joint3, unit: rad, min: -2.967, max: 0, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_joint4, unit: rad, min: -1.745, max: 1.745, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_joint5, unit: rad, min: -1.22, max: 1.22, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_joint6, unit: rad, min: -2.094, max: 2.094, speed: 2.5, acceleration: 15, home: 0}
  - {name: left_gripper, unit: m, min: 0, max: 0.07, speed: 0.25, acceleration: 4, gripper: true}
  - {name: right_joint1, unit: rad, min: -2.618, max: 2.618, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_joint2, unit: rad, min: 0, max: 3.14, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_joint3, unit: rad, min: -2.967, max: 0, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_joint4, unit: rad, min: -1.745, max: 1.745, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_joint5, unit: rad, min: -1.22, max: 1.22, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_joint6, unit: rad, min: -2.094, max: 2.094, speed: 2.5, acceleration: 15, home: 0}
  - {name: right_gripper, unit: m, min: 0, max: 0.07, speed: 0.25, acceleration: 4, gripper: true}

rates:  # Hz
  command: 50
  camera: 10
  action: 25

# In seconds. The arms share a laptop with the models and the renderer, so these are longer than a robot's.
timeouts:
  joints: 0.5
  observation: 1.0
  chunk: 2.0
  subtask: 8.0
  heartbeat: 2.0
  driver: 0.5
  feedback: 0.5
