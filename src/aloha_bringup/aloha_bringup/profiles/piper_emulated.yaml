# One Piper, emulated or simulated, at the speeds of the arena's skills. Not for a real robot.
version: 1
name: piper_emulated

topics:
  joint_states: /predimem/joint_states
  commands: /forward_position_controller/commands

cameras:
  - {name: cam_high, topic: /camera/color/image_raw}
  - {name: cam_wrist, topic: /wrist_camera/color/image_raw}
image: {width: 256, height: 192}

driver: {kind: piper}

arms:
  - {name: piper, mount: [0.0, 0.0, 0.0], can: can0}

workspace:
  min: [-0.4, -0.5, 0.0]
  max: [0.8, 0.8, 0.9]

frames:
  - {name: cam_high, parent: workspace, xyz: [-0.1, 0.29, 0.5], rpy: [0, 0.7243, 0]}
  - {name: cam_wrist, parent: piper_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}

joints:
  - {name: joint1, unit: rad, min: -2.618, max: 2.618, speed: 2.5, acceleration: 15, home: 0}
  - {name: joint2, unit: rad, min: 0, max: 3.14, speed: 2.5, acceleration: 15, home: 0}
  - {name: joint3, unit: rad, min: -2.967, max: 0, speed: 2.5, acceleration: 15, home: 0}
  - {name: joint4, unit: rad, min: -1.745, max: 1.745, speed: 2.5, acceleration: 15, home: 0}
  - {name: joint5, unit: rad, min: -1.22, max: 1.22, speed: 2.5, acceleration: 15, home: 0}
  - {name: joint6, unit: rad, min: -2.094, max: 2.094, speed: 2.5, acceleration: 15, home: 0}
  - {name: gripper, unit: m, min: 0, max: 0.07, speed: 0.25, acceleration: 4, gripper: true}

rates:  # Hz
  command: 50
  camera: 10
  action: 25

# In seconds. The arm shares a laptop with the models and the renderer, so these are longer than a robot's.
timeouts:
  joints: 0.5
  observation: 1.0
  chunk: 2.0
  subtask: 8.0
  heartbeat: 2.0
  driver: 0.5
  feedback: 0.5
