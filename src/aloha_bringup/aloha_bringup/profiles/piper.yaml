# One AgileX Piper on a table, with PrediMem's own CAN driver. docs/profile.md describes every key.
version: 1
name: piper

topics:
  joint_states: /predimem/joint_states
  commands: /forward_position_controller/commands

# With one camera, delete the other here and under `frames`.
# To have the launch file start a camera, add its driver (orbbec, realsense or v4l2) and its device.
cameras:
  - {name: cam_high, topic: /camera/color/image_raw}
  - {name: cam_wrist, topic: /wrist_camera/color/image_raw}
image: {width: 256, height: 192}

driver: {kind: piper, interface: socketcan, follow: smoothed}

# If a leader arm has an adapter of its own, name it as leader_can. Otherwise unplug it before arming.
arms:
  - {name: piper, mount: [0.0, 0.0, 0.0], can: can0}

# Metres from the arm's foot: x forward, y left, z up. Measure your own; the floor of the box is the table.
workspace:
  min: [-0.4, -0.5, 0.0]
  max: [0.8, 0.8, 0.9]

# For tf. These are the simulator's cameras: measure your own.
frames:
  - {name: cam_high, parent: workspace, xyz: [-0.1, 0.29, 0.5], rpy: [0, 0.7243, 0]}
  - {name: cam_wrist, parent: piper_hand, xyz: [-0.05, 0, -0.1], rpy: [0, -1.3258, 0]}

# Each joint moves at up to 1 rad/s and 5 rad/s² until you give it a speed and an acceleration.
joints:
  - {name: joint1, unit: rad, min: -2.618, max: 2.618, home: 0}
  - {name: joint2, unit: rad, min: 0, max: 3.14, home: 0}
  - {name: joint3, unit: rad, min: -2.967, max: 0, home: 0}
  - {name: joint4, unit: rad, min: -1.745, max: 1.745, home: 0}
  - {name: joint5, unit: rad, min: -1.22, max: 1.22, home: 0}
  - {name: joint6, unit: rad, min: -2.094, max: 2.094, home: 0}
  - {name: gripper, unit: m, min: 0, max: 0.07, speed: 0.1, acceleration: 2, gripper: true}

rates:  # Hz
  command: 100
  camera: 30
  action: 30

timeouts:  # seconds
  recovery: 120  # time for the operator to clear a fault and arm again
