"""Stands in for `ros2 bag record`, which is not on PyPI: with its flags, it subscribes and writes for real."""

import argparse
import contextlib
import time
from functools import partial
from pathlib import Path

import rclpy
import yaml
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import JointState

from predimem.data.recording.bag import McapBag


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("verb", nargs=2)
    parser.add_argument("--topics", nargs="+", required=True)
    for flag in ("output", "storage-config-file", "max-cache-size", "qos-profile-overrides-path"):
        parser.add_argument(f"--{flag}", required=True)
    given = parser.parse_args()
    terms = yaml.safe_load(Path(given.qos_profile_overrides_path).read_text())
    rclpy.init()
    node, kinds = rclpy.create_node("rosbag2_recorder"), {}
    while len(kinds) < len(terms):
        time.sleep(0.05)
        kinds = {topic: types[0] for topic, types in node.get_topic_names_and_types() if topic in given.topics}
    bag = McapBag(Path(given.output), kinds)
    for topic in kinds:
        write = partial(lambda topic, data: (bag.write(topic, time.time_ns(), data, 0), bag.flush()), topic)
        node.create_subscription(JointState, topic, write, terms[topic]["depth"], raw=True)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):
        rclpy.spin(node)
    bag.close()


if __name__ == "__main__":
    main()
