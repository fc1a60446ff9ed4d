# The MuJoCo twin of the AgileX Cobot Magic. docs/profile.md describes every key.
version: 1
name: cobot_magic_sim

topics:
  joint_states: /joint_states
  commands: /forward_position_controller/commands

cameras:
  - {name: cam_high, topic: /camera_f/color/image_raw}
  - {name: cam_left_wrist, topic: /camera_l/color/image_raw}
  - {name: cam_right_wrist, topic: /camera_r/color/image_raw}
image: {width: 256, height: 192}

joints:
  - {name: left_joint1, unit: rad, min: -2.618, max: 2.618, speed: 2.5, acceleration: 15}
  - {name: left_joint2, unit: rad, min: 0, max: 3.14, speed: 2.5, acceleration: 15}
  - {name: left_joint3, unit: rad, min: -2.967, max: 0, speed: 2.5, acceleration: 15}
  - {name: left_joint4, unit: rad, min: -1.745, max: 1.745, speed: 2.5, acceleration: 15}
  - {name: left_joint5, unit: rad, min: -1.22, max: 1.22, speed: 2.5, acceleration: 15}
  - {name: left_joint6, unit: rad, min: -2.094, max: 2.094, speed: 2.5, acceleration: 15}
  - {name: left_gripper, unit: m, min: 0, max: 0.07, speed: 0.25, acceleration: 4, gripper: true}
  - {name: right_joint1, unit: rad, min: -2.618, max: 2.618, speed: 2.5, acceleration: 15}
  - {name: right_joint2, unit: rad, min: 0, max: 3.14, speed: 2.5, acceleration: 15}
  - {name: right_joint3, unit: rad, min: -2.967, max: 0, speed: 2.5, acceleration: 15}
  - {name: right_joint4, unit: rad, min: -1.745, max: 1.745, speed: 2.5, acceleration: 15}
  - {name: right_joint5, unit: rad, min: -1.22, max: 1.22, speed: 2.5, acceleration: 15}
  - {name: right_joint6, unit: rad, min: -2.094, max: 2.094, speed: 2.5, acceleration: 15}
  - {name: right_gripper, unit: m, min: 0, max: 0.07, speed: 0.25, acceleration: 4, gripper: true}

rates:  # Hz
  command: 50
  camera: 10
  action: 25

timeouts:  # seconds
  joints: 0.3
  observation: 0.5
  chunk: 1.0
  subtask: 4.0
  heartbeat: 1.0
  recovery: 30.0
