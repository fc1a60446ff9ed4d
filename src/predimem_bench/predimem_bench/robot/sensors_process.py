"""Stands in for the cameras' drivers and the base's. Each camera runs free, a little out of step with the others."""

import gc
import sys
import threading
import time
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from predimem.core.images import resize
from predimem.core.profile import Profile, load_profile
from predimem.core.units import to_seconds
from predimem_bench.robot.policies import mark
from predimem_bench.robot.stand_in import StandInTables, orders
from predimem_ros import convert
from predimem_ros.realtime import IMAGE_PRIORITY, raise_priority
from predimem_ros.spin import Spinner

ODOMETRY_PERIOD = 0.02  # seconds
NOISE = 3  # levels: a sensor's, which the journal has to compress


class FakeBase:
    def __init__(self, node: Node, profile: Profile, tables: StandInTables) -> None:
        self.muted = False
        self._message = Odometry()
        self._tables = tables
        if profile.base:
            self._odometry = node.create_publisher(Odometry, profile.base.odometry, 1)
            node.create_subscription(Twist, profile.base.commands, self._obey, 16)
            node.create_timer(ODOMETRY_PERIOD, self._report)

    def _obey(self, twist: Twist) -> None:
        self._message.twist.twist = twist
        self._tables.base.append([time.monotonic_ns(), twist.linear.x, twist.angular.z])

    def _report(self) -> None:
        if not self.muted:
            self._odometry.publish(self._message)


class FakeCameras:
    def __init__(self, node: Node, profile: Profile, tables: StandInTables) -> None:
        self.off: list[int] = []
        self.offset: int | None = 0  # of the first camera's stamps; None makes them zero
        self._tables = tables
        # Drivers differ, and both kinds must arrive.
        self._publishers = [
            node.create_publisher(Image, camera.topic, qos_profile_sensor_data if index % 2 else 4)
            for index, camera in enumerate(profile.cameras)
        ]
        self.resize(160, 120)

    def resize(self, width: int, height: int) -> None:
        random = np.random.default_rng(0)
        scene = resize(random.integers(40, 215, (12, 16, 3), np.uint8), width, height)
        noisy = (scene + random.normal(0, NOISE, scene.shape)).astype(np.uint8)
        self._message = convert.image_to_ros("camera", 0, noisy)
        self._pixels = np.frombuffer(self._message.data, np.uint8).reshape(noisy.shape)

    def shoot(self, camera: int, number: int) -> None:
        if camera not in self.off:
            mark(self._pixels, number)
            offset = self.offset if camera == 0 else 0
            self._message.header.stamp = convert.time_to_ros(0 if offset is None else time.time_ns() + offset)
            self._tables.shots.append([time.monotonic_ns(), camera, number])
            self._publishers[camera].publish(self._message)


def main() -> None:
    tables = StandInTables(Path(sys.argv[1]))
    profile = load_profile(tables.profile)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bench_sensors", start_parameter_services=False)
    base, cameras = FakeBase(node, profile, tables), FakeCameras(node, profile, tables)
    threading.Thread(target=Spinner(node).spin, daemon=True).start()
    gc.freeze()
    raise_priority(IMAGE_PRIORITY + 1)  # a real camera does not wait for a CPU
    count, began = len(profile.cameras), time.monotonic_ns()
    for shot in range(1 << 62):
        due = began + shot * profile.camera_period // count
        time.sleep(to_seconds(max(0, due - time.monotonic_ns())))
        for order in orders():
            base.muted = order.get("no_odometry", False)
            cameras.off, cameras.offset = order.get("off", []), order.get("offset", 0)
            if "size" in order:
                cameras.resize(*order["size"])
        cameras.shoot(shot % count, shot // count % (1 << 16))


if __name__ == "__main__":
    main()
