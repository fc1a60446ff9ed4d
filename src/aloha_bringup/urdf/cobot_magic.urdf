<?xml version="1.0"?>
<robot name="cobot_magic">
  <material name="shell">
    <color rgba="0.93 0.94 0.95 1" />
  </material>
  <link name="base_link" />
  <link name="workspace" />
  <joint name="workspace_joint" type="fixed">
    <parent link="base_link" />
    <child link="workspace" />
    <origin xyz="0 0 0" rpy="0 0 0" />
  </joint>
  <link name="left_link0">
    <visual>
      <origin xyz="0 0 0.0615" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.123" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="left_link1" />
  <link name="left_link2">
    <visual>
      <origin xyz="-0.14179 0 0.014365" rpy="0 -1.469829033 0" />
      <geometry>
        <cylinder radius="0.024" length="0.2850316286" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="left_link3">
    <visual>
      <origin xyz="0.12394 0 0.021875" rpy="0 1.396098813 0" />
      <geometry>
        <cylinder radius="0.02" length="0.251711257" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="left_link4" />
  <link name="left_link5">
    <visual>
      <origin xyz="0 0 0.0585" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.023" length="0.117" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="left_link6">
    <visual>
      <origin xyz="0 0 0.117" rpy="0 0 0" />
      <geometry>
        <box size="0.038 0.094 0.038" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="left_mount" type="fixed">
    <parent link="workspace" />
    <child link="left_link0" />
    <origin xyz="0 0.29 0" rpy="0 0 0" />
  </joint>
  <joint name="left_joint1" type="revolute">
    <parent link="left_link0" />
    <child link="left_link1" />
    <origin xyz="0 0 0.123" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.618" upper="2.618" velocity="1" effort="100" />
  </joint>
  <joint name="left_joint2" type="revolute">
    <parent link="left_link1" />
    <child link="left_link2" />
    <origin xyz="0 0 0" rpy="0 0.03490658504 0" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="3.14" velocity="1" effort="100" />
  </joint>
  <joint name="left_joint3" type="revolute">
    <parent link="left_link2" />
    <child link="left_link3" />
    <origin xyz="-0.28358 0 0.02873" rpy="0 -0.03490658504 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.967" upper="0" velocity="1" effort="100" />
  </joint>
  <joint name="left_joint4" type="revolute">
    <parent link="left_link3" />
    <child link="left_link4" />
    <origin xyz="0.24788 0 0.04375" rpy="0 1.483529864 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.745" upper="1.745" velocity="1" effort="100" />
  </joint>
  <joint name="left_joint5" type="revolute">
    <parent link="left_link4" />
    <child link="left_link5" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.22" upper="1.22" velocity="1" effort="100" />
  </joint>
  <joint name="left_joint6" type="revolute">
    <parent link="left_link5" />
    <child link="left_link6" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.094" upper="2.094" velocity="1" effort="100" />
  </joint>
  <link name="left_hand" />
  <joint name="left_tip" type="fixed">
    <parent link="left_link6" />
    <child link="left_hand" />
    <origin xyz="0 0 0.211" rpy="0 0 0" />
  </joint>
  <link name="left_opening" />
  <joint name="left_gripper" type="prismatic">
    <parent link="left_hand" />
    <child link="left_opening" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="0.07" velocity="0.1" effort="100" />
  </joint>
  <link name="left_finger_a">
    <visual>
      <origin xyz="0 0.005 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.022 0.01 0.09" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="left_slide_a" type="prismatic">
    <parent link="left_hand" />
    <child link="left_finger_a" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="0.035" velocity="0.05" effort="100" />
    <mimic joint="left_gripper" multiplier="0.5" />
  </joint>
  <link name="left_finger_b">
    <visual>
      <origin xyz="0 -0.005 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.022 0.01 0.09" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="left_slide_b" type="prismatic">
    <parent link="left_hand" />
    <child link="left_finger_b" />
    <axis xyz="0 -1 0" />
    <limit lower="0" upper="0.035" velocity="0.05" effort="100" />
    <mimic joint="left_gripper" multiplier="0.5" />
  </joint>
  <link name="right_link0">
    <visual>
      <origin xyz="0 0 0.0615" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.04" length="0.123" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="right_link1" />
  <link name="right_link2">
    <visual>
      <origin xyz="-0.14179 0 0.014365" rpy="0 -1.469829033 0" />
      <geometry>
        <cylinder radius="0.024" length="0.2850316286" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="right_link3">
    <visual>
      <origin xyz="0.12394 0 0.021875" rpy="0 1.396098813 0" />
      <geometry>
        <cylinder radius="0.02" length="0.251711257" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="right_link4" />
  <link name="right_link5">
    <visual>
      <origin xyz="0 0 0.0585" rpy="0 0 0" />
      <geometry>
        <cylinder radius="0.023" length="0.117" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <link name="right_link6">
    <visual>
      <origin xyz="0 0 0.117" rpy="0 0 0" />
      <geometry>
        <box size="0.038 0.094 0.038" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="right_mount" type="fixed">
    <parent link="workspace" />
    <child link="right_link0" />
    <origin xyz="0 -0.29 0" rpy="0 0 0" />
  </joint>
  <joint name="right_joint1" type="revolute">
    <parent link="right_link0" />
    <child link="right_link1" />
    <origin xyz="0 0 0.123" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.618" upper="2.618" velocity="1" effort="100" />
  </joint>
  <joint name="right_joint2" type="revolute">
    <parent link="right_link1" />
    <child link="right_link2" />
    <origin xyz="0 0 0" rpy="0 0.03490658504 0" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="3.14" velocity="1" effort="100" />
  </joint>
  <joint name="right_joint3" type="revolute">
    <parent link="right_link2" />
    <child link="right_link3" />
    <origin xyz="-0.28358 0 0.02873" rpy="0 -0.03490658504 0" />
    <axis xyz="0 1 0" />
    <limit lower="-2.967" upper="0" velocity="1" effort="100" />
  </joint>
  <joint name="right_joint4" type="revolute">
    <parent link="right_link3" />
    <child link="right_link4" />
    <origin xyz="0.24788 0 0.04375" rpy="0 1.483529864 0" />
    <axis xyz="0 0 1" />
    <limit lower="-1.745" upper="1.745" velocity="1" effort="100" />
  </joint>
  <joint name="right_joint5" type="revolute">
    <parent link="right_link4" />
    <child link="right_link5" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 1 0" />
    <limit lower="-1.22" upper="1.22" velocity="1" effort="100" />
  </joint>
  <joint name="right_joint6" type="revolute">
    <parent link="right_link5" />
    <child link="right_link6" />
    <origin xyz="0 0 0" rpy="0 0 0" />
    <axis xyz="0 0 1" />
    <limit lower="-2.094" upper="2.094" velocity="1" effort="100" />
  </joint>
  <link name="right_hand" />
  <joint name="right_tip" type="fixed">
    <parent link="right_link6" />
    <child link="right_hand" />
    <origin xyz="0 0 0.211" rpy="0 0 0" />
  </joint>
  <link name="right_opening" />
  <joint name="right_gripper" type="prismatic">
    <parent link="right_hand" />
    <child link="right_opening" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="0.07" velocity="0.1" effort="100" />
  </joint>
  <link name="right_finger_a">
    <visual>
      <origin xyz="0 0.005 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.022 0.01 0.09" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="right_slide_a" type="prismatic">
    <parent link="right_hand" />
    <child link="right_finger_a" />
    <axis xyz="0 1 0" />
    <limit lower="0" upper="0.035" velocity="0.05" effort="100" />
    <mimic joint="right_gripper" multiplier="0.5" />
  </joint>
  <link name="right_finger_b">
    <visual>
      <origin xyz="0 -0.005 -0.031" rpy="0 0 0" />
      <geometry>
        <box size="0.022 0.01 0.09" />
      </geometry>
      <material name="shell" />
    </visual>
  </link>
  <joint name="right_slide_b" type="prismatic">
    <parent link="right_hand" />
    <child link="right_finger_b" />
    <axis xyz="0 -1 0" />
    <limit lower="0" upper="0.035" velocity="0.05" effort="100" />
    <mimic joint="right_gripper" multiplier="0.5" />
  </joint>
  <link name="cam_high_link" />
  <joint name="cam_high_link_joint" type="fixed">
    <parent link="workspace" />
    <child link="cam_high_link" />
    <origin xyz="-0.1 0 0.5" rpy="0 0.7243 0" />
  </joint>
  <link name="cam_high" />
  <joint name="cam_high_joint" type="fixed">
    <parent link="cam_high_link" />
    <child link="cam_high" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <link name="cam_high_color_optical_frame" />
  <joint name="cam_high_color_optical_frame_joint" type="fixed">
    <parent link="cam_high_link" />
    <child link="cam_high_color_optical_frame" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <link name="cam_left_wrist_link" />
  <joint name="cam_left_wrist_link_joint" type="fixed">
    <parent link="left_hand" />
    <child link="cam_left_wrist_link" />
    <origin xyz="-0.05 0 -0.1" rpy="0 -1.3258 0" />
  </joint>
  <link name="cam_left_wrist" />
  <joint name="cam_left_wrist_joint" type="fixed">
    <parent link="cam_left_wrist_link" />
    <child link="cam_left_wrist" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <link name="cam_left_wrist_color_optical_frame" />
  <joint name="cam_left_wrist_color_optical_frame_joint" type="fixed">
    <parent link="cam_left_wrist_link" />
    <child link="cam_left_wrist_color_optical_frame" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <link name="cam_right_wrist_link" />
  <joint name="cam_right_wrist_link_joint" type="fixed">
    <parent link="right_hand" />
    <child link="cam_right_wrist_link" />
    <origin xyz="-0.05 0 -0.1" rpy="0 -1.3258 0" />
  </joint>
  <link name="cam_right_wrist" />
  <joint name="cam_right_wrist_joint" type="fixed">
    <parent link="cam_right_wrist_link" />
    <child link="cam_right_wrist" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <link name="cam_right_wrist_color_optical_frame" />
  <joint name="cam_right_wrist_color_optical_frame_joint" type="fixed">
    <parent link="cam_right_wrist_link" />
    <child link="cam_right_wrist_color_optical_frame" />
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327" />
  </joint>
  <ros2_control name="piper" type="system">
    <hardware>
      <plugin>joint_state_topic_hardware_interface/JointStateTopicSystem</plugin>
      <param name="joint_commands_topic">/piper/joint_commands</param>
      <param name="joint_states_topic">/piper/joint_states</param>
      <param name="trigger_joint_command_threshold">-1</param>
    </hardware>
    <joint name="left_joint1">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_joint2">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_joint3">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_joint4">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_joint5">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_joint6">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="left_gripper">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint1">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint2">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint3">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint4">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint5">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_joint6">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
    <joint name="right_gripper">
      <command_interface name="position" />
      <state_interface name="position" />
      <state_interface name="velocity" />
      <state_interface name="effort" />
    </joint>
  </ros2_control>
</robot>
