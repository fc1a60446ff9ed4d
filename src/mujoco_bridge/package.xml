<?xml version="1.0"?>
<package format="3">
  <name>mujoco_bridge</name>
  <version>0.1.0</version>
  <description>A MuJoCo twin of the Cobot Magic, on the robot's own topics.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>piper_driver</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_arena</exec_depend>
  <exec_depend>predimem_interfaces</exec_depend>
  <exec_depend>predimem_ros</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
