# The Cobot Magic behind AgileX's own ROS 2 drivers (agx_arm_ros). Start one for each arm, left and then right:
#   ros2 launch agx_arm_ctrl start_single_agx_arm.launch.py \
#     namespace:=left can_port:=can_left effector_type:=agx_gripper
# Without that effector_type, the driver neither reports nor moves the gripper.
# docs/safety.md lists the guarantees that this loses, and docs/profile.md describes every key.
version: 1
name: cobot_magic_agilex

topics:
  joint_states: /predimem/joint_states
  commands: /forward_position_controller/commands

cameras:
  - {name: cam_high, topic: /camera_f/color/image_raw}
  - {name: cam_left_wrist, topic: /camera_l/color/image_raw}
  - {name: cam_right_wrist, topic: /camera_r/color/image_raw}
image: {width: 256, height: 192}

driver:
  kind: agilex
  # These must be the names on the arm's states topic. piper_ros has the same; aloha-agilex's scripts end in joint7.
  joint_names: [joint1, joint2, joint3, joint4, joint5, joint6, gripper]

arms:
  - {name: left, mount: [0.0, 0.29, 0.0], states: /left/feedback/joint_states, commands: /left/control/joint_states,
     leader_states: /left/feedback/leader_joint_states}
  - {name: right, mount: [0.0, -0.29, 0.0], states: /right/feedback/joint_states, commands: /right/control/joint_states,
     leader_states: /right/feedback/leader_joint_states}
  # For piper_ros. Its start_single_piper.launch.py has every arm obey /joint_states, so start each node without it:
  #   ros2 run piper piper_single_ctrl --ros-args -r __ns:=/left -p can_port:=can_left -p auto_enable:=true
  # - {name: left, mount: [0.0, 0.29, 0.0], states: /left/joint_states_single, commands: /left/joint_ctrl_single}
  # - {name: right, mount: [0.0, -0.29, 0.0], states: /right/joint_states_single, commands: /right/joint_ctrl_single}
  # For the topics that aloha-agilex's scripts use:
  # - {name: left, mount: [0.0, 0.29, 0.0], states: /joint_states_single_l, commands: /joint_states_l}
  # - {name: right, mount: [0.0, -0.29, 0.0], states: /joint_states_single_r, commands: /joint_states_r}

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
