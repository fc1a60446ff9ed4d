"""Stands in for a robot's cameras and joints. Each picture's `frame_id` is its number, so a bag shows which are lost.

Run as a module, with a profile's file, it publishes until it is killed.
"""

import array
import sys
import time

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState

from predimem.core.images import resize
from predimem.core.messages import JointReading
from predimem.core.profile import Profile, load_profile
from predimem.core.units import Image as Pixels
from predimem.core.units import to_seconds
from predimem_ros import convert
from predimem_ros.realtime import IMAGE_PRIORITY, raise_priority

WIDTH, HEIGHT = 640, 480
PICTURES = 8  # that each camera goes through
NOISE = 3  # levels: a sensor's


def textured(seed: int, width: int = WIDTH, height: int = HEIGHT) -> Pixels:
    """Detail at every scale, falling off as in a photograph, under a sensor's noise. Flat colour is less work."""
    random = np.random.default_rng(seed)
    picture = random.normal(128, NOISE, (height, width, 3))
    for cell, contrast in ((128, 0.6), (32, 0.35), (8, 0.2), (2, 0.08)):
        layer = random.integers(0, 256, (height // cell + 2, width // cell + 2, 3), np.uint8)
        picture += contrast * (resize(layer, width, height) - 127.5)
    return np.asarray(picture.clip(0, 255), np.uint8)


def _publish(node: Node, profile: Profile) -> None:
    pictures = [array.array("B", textured(seed).tobytes()) for seed in range(PICTURES)]
    # Drivers differ, and both kinds must arrive.
    cameras = [
        node.create_publisher(Image, camera.topic, qos_profile_sensor_data if index % 2 else 4)
        for index, camera in enumerate(profile.cameras)
    ]
    joints = node.create_publisher(JointState, profile.topics.joint_states, 4)
    image = Image(width=WIDTH, height=HEIGHT, step=3 * WIDTH, encoding="rgb8")
    raise_priority(IMAGE_PRIORITY)  # a real camera does not wait for a CPU
    began = time.monotonic_ns()
    for shot in range(1 << 62):
        due = began + shot * profile.camera_period // len(cameras)
        time.sleep(to_seconds(max(0, due - time.monotonic_ns())))
        image.header.stamp, image.header.frame_id = convert.time_to_ros(time.time_ns()), str(shot // len(cameras))
        image.data = pictures[shot % PICTURES]
        cameras[shot % len(cameras)].publish(image)
        reading = JointReading(time.time_ns(), np.zeros(len(profile.joints)))
        joints.publish(convert.joints_to_ros(profile.joint_names, reading))


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("bench_sensors", start_parameter_services=False)
    _publish(node, load_profile(sys.argv[1]))


if __name__ == "__main__":
    main()
