# Aligned joints and cameras, for the policy.

builtin_interfaces/Time stamp
string episode
float64[] joints            # in the profile's order, in SI units
sensor_msgs/Image[] images  # rgb8; header.frame_id is the camera's name in the profile
