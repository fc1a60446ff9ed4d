<?xml version="1.0"?>
<package format="3">
  <name>predimem_bench</name>
  <version>0.1.0</version>
  <description>The benchmarks, and the fault rig that tests share.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>predimem</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
