"""`predimem doctor`, run as a user runs it, against real publishers."""

import contextlib
import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Float64MultiArray

from aloha_bringup.profiles import find_profile
from predimem.core.images import encode_jpeg
from predimem.core.units import to_ns
from predimem_ros import convert
from predimem_ros.channels import SENSOR
from predimem_ros.domain import join_graph, private_domain

AGILEX = find_profile("cobot_magic_agilex")
LEFT, RIGHT = AGILEX.arms
RELIABLE = QoSProfile(depth=4)


def doctor(*arguments):
    """The exit status, and each finding as a line."""
    line = [sys.executable, "-m", "predimem_cli", "doctor", "--json", "--seconds", "0.5", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600, check=False)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    assert all(found["remedy"] for found in report["checks"] if found["status"] in ("failed", "warning"))
    return done.returncode, ["{status} {check} {subject}: {detail}".format(**found) for found in report["checks"]]


def assert_has(lines, *wanted):
    for start, words in wanted:
        assert any(line.startswith(start) and words in line for line in lines), "\n".join([start, words, *lines])


def picture(size=32, encoding="rgb8"):
    image = convert.image_to_ros("", 0, np.random.default_rng(0).integers(256, size=(size, size, 3), dtype=np.uint8))
    image.encoding = encoding
    return image


def joints(names=AGILEX.driver.joint_names, first=0.0):
    return JointState(name=list(names), position=[first, 1.0, -1.0, 0.0, 0.0, 0.0, 0.03])


class Lab:
    """A lab's own drivers. They send far above the profile's rates, so that load does not matter."""

    def __init__(self, node, domain, folder):
        self.node, self._domain, self._folder, self._streams = node, domain, folder, []

    def send(self, topic, message, qos=RELIABLE, off=0.0):
        self._streams.append((self.node.create_publisher(type(message), topic, qos), message, off))

    def listen(self, topic, kind, qos=RELIABLE):
        self.node.create_subscription(kind, topic, lambda _: None, qos)

    def examine(self, cameras, base):
        profile = AGILEX.model_dump(mode="json") | {
            "cameras": [{"name": name.partition("/")[0], "topic": f"/{name}"} for name in cameras.split()],
            "image": {"width": 32, "height": 32},
            "base": base,
            "rates": {"command": 20, "camera": 20, "action": 20},
            "timeouts": {"joints": 60, "observation": 60, "driver": 1},
        }
        (self._folder / "lab.yaml").write_text(yaml.safe_dump(profile))
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=[stop])
        thread.start()
        try:
            return doctor("--profile", self._folder / "lab.yaml", "--role", "robot", "--domain", self._domain)
        finally:
            stop.set()
            thread.join()

    def _run(self, stop):
        while not stop.wait(0.01):
            for publisher, message, off in self._streams:
                message.header.stamp = convert.time_to_ros(0 if off is None else time.time_ns() + to_ns(off))
                publisher.publish(message)


@pytest.fixture
def lab(tmp_path):
    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        yield Lab(stack.enter_context(join_graph(domain, "lab")), domain, tmp_path)


def test_both_kinds_of_camera_arrive_and_skew_is_reported_without_failing(lab):
    lab.send("/reliable", picture())
    lab.send("/best_effort", picture(encoding="bgr8"), SENSOR)
    lab.send("/mjpeg/compressed", CompressedImage(format="jpeg", data=encode_jpeg(convert.image_from_ros(picture()))))
    for name, off in {"late": -0.06, "hour": 3600, "zero": None}.items():
        lab.send(f"/{name}", picture(), SENSOR, off)
    for arm in AGILEX.arms:
        lab.send(arm.states, joints())
        lab.listen(arm.commands, JointState)
    lab.send("/odom", Odometry())
    lab.listen("/cmd_vel", Twist)
    status, lines = lab.examine("reliable best_effort mjpeg/compressed late hour zero", {"can": None})
    assert status == 0, "\n".join(lines)
    assert_has(
        lines,
        ("ok camera reliable", "32x32 rgb8 on /reliable at "),
        ("ok camera best_effort", "bgr8"),
        ("ok camera mjpeg", "jpeg on /mjpeg/compressed at "),
        ("ok camera hour", " Hz"),
        ("ok camera zero", " Hz"),
        ("warning skew late", "ms behind"),
        ("warning skew hour", "3600 s ahead"),
        ("warning skew zero", "are zero"),
        ("ok qos", "4 best-effort, 5 reliable"),
        ("ok arm right", "within the limits"),
        ("ok base", "/odom"),
        ("ok commands /cmd_vel", "/lab listens"),
        ("ok graph", "nobody"),
    )


def test_every_fault_of_a_lab_is_named_in_one_run(lab):
    lab.send("/renamed", picture())
    lab.send("/depth", picture(encoding="16UC1"))
    lab.send("/small", picture(size=16))
    lab.send("/jpeg", CompressedImage())
    lab.send("/twice", picture())
    lab.send("/twice", picture())
    lab.node.create_publisher(Image, "/mute", RELIABLE)
    lab.send(LEFT.states, joints(names=[f"joint{number}" for number in range(7)]))
    lab.send(RIGHT.states, joints(first=float("nan")))
    lab.listen(LEFT.commands, JointState, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    lab.listen("/cmd_vel", TwistStamped)
    lab.node.create_publisher(Clock, "/clock", RELIABLE)
    lab.node.create_publisher(Float64MultiArray, AGILEX.topics.commands, RELIABLE)
    status, lines = lab.examine("absent depth small jpeg twice mute", {"can": "can_absent"})
    assert status == 1
    assert_has(
        lines,
        ("failed camera absent", "nothing publishes /absent"),
        ("failed camera absent", "/renamed"),
        ("failed camera depth", "'16UC1' is not supported"),
        ("warning camera small", "smaller than the profile's 32x32"),
        ("failed camera jpeg", "CompressedImage"),
        ("failed camera twice", "several publishers"),
        ("failed camera mute", "nothing arrives"),
        ("failed arm left", "lacks the profile's joint gripper"),
        ("failed arm right", "right_joint1 is at nan"),
        ("failed base", "nothing publishes /odom"),
        ("failed base", "can_absent cannot be opened"),
        (f"failed qos {LEFT.commands}", "ransient local"),
        (f"failed commands {RIGHT.commands}", "no driver listens"),
        ("failed commands /cmd_vel", "TwistStamped"),
        ("failed graph /clock", "/lab"),
        (f"failed graph {AGILEX.topics.commands}", "/lab"),
    )


def test_the_emulated_robot_passes():
    status, lines = doctor("--emulate", "--planner", "none")
    assert status == 0, "\n".join(lines)
    assert_has(lines, ("ok opengl", "renders"), ("ok arm right", "S-V1.9-1"), ("", "/camera_r/color/image_raw at "))
