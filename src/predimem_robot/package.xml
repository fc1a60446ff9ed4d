<?xml version="1.0"?>
<package format="3">
  <name>predimem_robot</name>
  <version>0.1.0</version>
  <description>The nodes that fit any robot: observation, motion, the gate, the recorder and the link.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>predimem</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
