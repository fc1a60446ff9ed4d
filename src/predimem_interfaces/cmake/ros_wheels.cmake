# Lets the package build where ROS comes from Python wheels, under pip or colcon. It does nothing on a ROS installation.

if(SKBUILD)
  set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c
    "from importlib.metadata import distribution; print(distribution('ros-jazzy-ament-cmake').locate_file('').parents[2])"
  OUTPUT_VARIABLE wheels_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT wheels_prefix)
  return()
endif()

list(PREPEND CMAKE_PREFIX_PATH "${wheels_prefix}")
set(ENV{AMENT_PREFIX_PATH} "${wheels_prefix}")

# The wheels export include paths of the machine that built them.
function(drop_wheel_builder_paths)
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(target MATCHES "__rosidl_generator_py$" AND folders)
      list(FILTER folders EXCLUDE REGEX "^/opt/python/")
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL drop_wheel_builder_paths)

# Most of the compiler's time goes on reading the same C++ headers for each type. The C sources cannot be joined.
function(join_generated_sources)
  foreach(support IN ITEMS c cpp fastrtps_c fastrtps_cpp introspection_cpp)
    set(target ${PROJECT_NAME}__rosidl_typesupport_${support})
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
      target_compile_options(${target} PRIVATE -Wno-redundant-decls)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL join_generated_sources)
