<?xml version="1.0"?>
<package format="3">
  <name>predimem_cli</name>
  <version>0.1.0</version>
  <description>The predimem command.</description>
  <maintainer email="maintainers@predimem.invalid">The PrediMem authors</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>aloha_bringup</exec_depend>
  <exec_depend>predimem</exec_depend>
  <exec_depend>predimem_arena</exec_depend>
  <exec_depend>predimem_bench</exec_depend>
  <exec_depend>predimem_console</exec_depend>
  <exec_depend>predimem_official</exec_depend>
  <exec_depend>predimem_ros</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>task_monitor</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
