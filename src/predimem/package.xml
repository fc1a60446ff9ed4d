<?xml version="1.0"?>
<package format="3">
  <name>predimem</name>
  <version>0.1.0</version>
  <description>Memory, planner, policy, motion, training and evaluation, with no ROS.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-bs4</exec_depend>
  <exec_depend>python3-cryptography</exec_depend>
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-websockets</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
