"""From a bag's bytes to messages, for the few types that an episode needs."""

import functools
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from predimem.core.images import decode_raw
from predimem.core.units import SECOND
from predimem.data.importers.bags.storage import Record, unpacked
from predimem.data.importers.frame_writer import Picture
from predimem.observation.compressed import decode_message, is_ordinary

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
JOINT_STATE, NUMBERS = "sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray"
ODOMETRY, TWIST, STAMPED_TWIST = "nav_msgs/msg/Odometry", "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
STRING = "std_msgs/msg/String"
EPISODE = "predimem_interfaces/msg/Episode"
_EPISODE_FIELDS = """
builtin_interfaces/Time stamp
string episode
builtin_interfaces/Time started
string instruction
uint8 phase
string correction
"""
SENSORS = (IMAGE, COMPRESSED, JOINT_STATE)


class BagMessageError(Exception):
    """One message is left out."""


@functools.cache
def _types(*, ros1: bool) -> Typestore:
    # These types are the same in every ROS 2 release, so the definitions in a bag, if it has any, are never parsed.
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    types.register(get_types_from_msg(_EPISODE_FIELDS, EPISODE))
    return types


def decode(record: Record) -> Any:
    types = _types(ros1=record.ros1)
    data = record.data if record.ros1 else unpacked(record.data)
    try:
        return (types.deserialize_ros1 if record.ros1 else types.deserialize_cdr)(data, record.type)
    except Exception as error:  # the generated decoders raise whatever their last line does
        raise BagMessageError(f"it is not a whole {record.type}") from error


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)


def picture_of(message: Any) -> Picture:
    if message.__msgtype__ == COMPRESSED:
        data = bytes(message.data)
        return data if is_ordinary(data, message.format) else functools.partial(decode_message, data, message.format)
    fields = message.encoding, message.width, message.height, message.step
    return functools.partial(decode_raw, memoryview(message.data), *fields)
