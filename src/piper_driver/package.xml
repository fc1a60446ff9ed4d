<?xml version="1.0"?>
<package format="3">
  <name>piper_driver</name>
  <version>0.1.0</version>
  <description>AgileX Piper arms: geometry, and the CAN codec, driver and emulator, with no ROS.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>predimem</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
