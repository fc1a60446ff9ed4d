<?xml version="1.0"?>
<package format="3">
  <name>aloha_bringup</name>
  <version>0.1.0</version>
  <description>Robot profiles, the observation, motion and driver nodes, ros2_control's files, and the launch files.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>forward_command_controller</exec_depend>
  <exec_depend>joint_state_broadcaster</exec_depend>
  <exec_depend>joint_state_topic_hardware_interface</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>memory_bank_node</exec_depend>
  <exec_depend>mujoco_bridge</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>piper_driver</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_console</exec_depend>
  <exec_depend>predimem_interfaces</exec_depend>
  <exec_depend>predimem_robot</exec_depend>
  <exec_depend>predimem_ros</exec_depend>
  <exec_depend>predimem_s1_node</exec_depend>
  <exec_depend>predimem_s2_node</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>task_monitor</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
