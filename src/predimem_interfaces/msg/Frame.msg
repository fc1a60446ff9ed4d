# The cameras at one point of the memory grid.

builtin_interfaces/Time stamp
string episode
uint32 number               # grid periods since the episode's start
sensor_msgs/Image[] images  # rgb8; header.frame_id is the camera's name in the profile
string[] unchanged          # the cameras that have repeated one picture exactly for a while
string[] frozen             # those of them that did so while the arms moved
