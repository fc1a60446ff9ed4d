# The AgileX Cobot Magic with PrediMem's own CAN driver. docs/profile.md describes every key.
version: 1
name: cobot_magic

topics:
  joint_states: /predimem/joint_states
  commands: /forward_position_controller/commands

# To have the launch file start a camera, add its driver (orbbec, realsense or v4l2) and its device.
cameras:
  - {name: cam_high, topic: /camera_f/color/image_raw}
  - {name: cam_left_wrist, topic: /camera_l/color/image_raw}
  - {name: cam_right_wrist, topic: /camera_r/color/image_raw}
image: {width: 256, height: 192}

driver: {kind: piper, interface: socketcan, follow: smoothed}

# If a leader arm has an adapter of its own, name it as leader_can. Otherwise unplug it before arming.
arms:
  - {name: left, mount: [0.0, 0.29, 0.0], can: can_left}
  - {name: right, mount: [0.0, -0.29, 0.0], can: can_right}

# Metres from between the arms' feet: x forward, y left, z up. Measure your own; the floor of the box is the table.
workspace:
  min: [-0.4, -0.75, 0.0]
  max: [0.8, 0.75, 0.9]
  clearance: 0.02

# For tf. These are the simulator's places: measure your own, and on a base the workspace's too.
frames:
  - {name: cam_high, parent: workspace, xyz: [-0.1, 0, 0.5], rpy: [0, 0.7243, 0]}
  - {name: cam_left_wrist, parent: left_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}
  - {name: cam_right_wrist, parent: right_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}
  - {name: workspace, parent: base_link, xyz: [0, 0, 0]}

# Each joint moves at up to 1 rad/s and 5 rad/s² until you give it a speed and an acceleration.
joints:
  - {name: left_joint1, unit: rad, min: -2.618, max: 2.618, home: 0}
  - {name: left_joint2, unit: rad, min: 0, max: 3.14, home: 0}
  - {name: left_joint3, unit: rad, min: -2.967, max: 0, home: 0}
  - {name: left_joint4, unit: rad, min: -1.745, max: 1.745, home: 0}
  - {name: left_joint5, unit: rad, min: -1.22, max: 1.22, home: 0}
  - {name: left_joint6, unit: rad, min: -2.094, max: 2.094, home: 0}
  - {name: left_gripper, unit: m, min: 0, max: 0.07, speed: 0.1, acceleration: 2, gripper: true}
  - {name: right_joint1, unit: rad, min: -2.618, max: 2.618, home: 0}
  - {name: right_joint2, unit: rad, min: 0, max: 3.14, home: 0}
  - {name: right_joint3, unit: rad, min: -2.967, max: 0, home: 0}
  - {name: right_joint4, unit: rad, min: -1.745, max: 1.745, home: 0}
  - {name: right_joint5, unit: rad, min: -1.22, max: 1.22, home: 0}
  - {name: right_joint6, unit: rad, min: -2.094, max: 2.094, home: 0}
  - {name: right_gripper, unit: m, min: 0, max: 0.07, speed: 0.1, acceleration: 2, gripper: true}

# Uncomment to let 16-value actions drive the base.
# base: {commands: /cmd_vel, odometry: /odom, can: can0, speed: [0.2, 0.4], acceleration: [0.5, 1.0]}

rates:  # Hz
  command: 100
  camera: 30
  action: 30

timeouts:  # seconds
  recovery: 120  # time for the operator to clear a fault and arm again
