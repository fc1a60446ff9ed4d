cmake_minimum_required(VERSION 3.21)
project(predimem_interfaces)

include(cmake/ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(diagnostic_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)

# A type comes after those that it contains: their sources may be compiled as one file.
rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Ack.msg
  msg/ActionChunk.msg
  msg/Bank.msg
  msg/BaseStatus.msg
  msg/Decision.msg
  msg/DriverStatus.msg
  msg/Episode.msg
  msg/Event.msg
  msg/Frame.msg
  msg/Heartbeat.msg
  msg/Lease.msg
  msg/MotionState.msg
  msg/Note.msg
  msg/Observation.msg
  msg/SafetyState.msg
  msg/SimState.msg
  msg/Subtask.msg
  msg/Tick.msg
  srv/AnswerTrial.srv
  srv/CommitMemory.srv
  srv/EditMemory.srv
  srv/EditNote.srv
  srv/ReadMemory.srv
  srv/ResetWorld.srv
  srv/SetSubtask.srv
  srv/ShowMemory.srv
  action/RunTask.action
  DEPENDENCIES builtin_interfaces diagnostic_msgs sensor_msgs
)

if(SKBUILD)
  include(cmake/pip_workspace.cmake)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
