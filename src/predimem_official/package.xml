<?xml version="1.0"?>
<package format="3">
  <name>predimem_official</name>
  <version>0.1.0</version>
  <description>Drives the RoboMemArena benchmark from a checkout of it, with no ROS.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>predimem</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
