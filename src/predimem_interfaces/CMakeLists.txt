cmake_minimum_required(VERSION 3.21)
project(predimem_interfaces)

include(cmake/ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(diagnostic_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces diagnostic_msgs sensor_msgs)

if(SKBUILD)
  include(cmake/pip_workspace.cmake)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
