<?xml version="1.0"?>
<package format="3">
  <name>predimem_bench</name>
  <version>0.1.0</version>
  <description>The benchmarks, and the fault rig that tests share.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>aloha_bringup</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>piper_driver</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_arena</exec_depend>
  <exec_depend>predimem_console</exec_depend>
  <exec_depend>predimem_interfaces</exec_depend>
  <exec_depend>predimem_official</exec_depend>
  <exec_depend>predimem_robot</exec_depend>
  <exec_depend>predimem_ros</exec_depend>
  <exec_depend>predimem_s1_node</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>task_monitor</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
