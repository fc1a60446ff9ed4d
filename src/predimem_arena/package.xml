<?xml version="1.0"?>
<package format="3">
  <name>predimem_arena</name>
  <version>0.1.0</version>
  <description>The MuJoCo robot model, scenes, tasks, stages and skills, with no ROS.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>piper_driver</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
