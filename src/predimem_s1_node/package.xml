<?xml version="1.0"?>
<package format="3">
  <name>predimem_s1_node</name>
  <version>0.1.0</version>
  <description>The policy's node.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_interfaces</exec_depend>
  <exec_depend>predimem_ros</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
