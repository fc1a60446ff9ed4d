<?xml version="1.0"?>
<package format="3">
  <name>task_monitor</name>
  <version>0.1.0</version>
  <description>Starts, watches, stops and scores episodes.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_interfaces</exec_depend>
  <exec_depend>predimem_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
