from dataclasses import fields

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image, JointState

from aloha_bringup import profiles
from predimem.core import messages as own
from predimem.core.errors import PrediMemError
from predimem.core.hardware import BaseSpec
from predimem.monitor.result import Decision, EpisodeResult, Event
from predimem_interfaces import msg as ros
from predimem_interfaces.action import RunTask
from predimem_ros import convert, convert_results
from predimem_ros.channels import all_channels

PROFILE = profiles.find_profile("cobot_magic").model_copy(update={"base": BaseSpec()})
CHANNELS = {channel.kind: channel for channel in all_channels(PROFILE)}
RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (6, 8, 3), np.uint8)
IMAGES = {"b": PIXELS, "a": PIXELS[::-1]}
JOINTS = RANDOM.normal(size=14)
STAMP = 1_800_000_000_123_456_789  # more digits than a float holds

MESSAGES = [
    own.JointReading(STAMP, JOINTS),
    own.LeaderReading(STAMP, np.append(np.full(7, np.nan), JOINTS[7:])),
    own.CameraImage(PROFILE.camera_names[-1], STAMP, lambda: PIXELS),
    own.SimState("e", STAMP, "arena/04", JOINTS[::2]),
    own.Episode("e", STAMP, 5, "Gieße zweimal", own.Phase.PAUSED, "warte"),
    own.Observation("e", STAMP, JOINTS, IMAGES),
    own.Frame("e", STAMP, 3, IMAGES, ("one", "other"), ("one",)),
    own.Bank("e", STAMP, (0, 7)),
    own.Subtask("e", STAMP, 3, "watch"),
    own.ActionChunk("e", STAMP, 40_000_000, RANDOM.normal(size=(14, 5)).T, "pour"),
    own.ActionChunk("e", STAMP, 40_000_000, np.empty((0, 14)), "watch"),
    own.PlannerProblem("e", STAMP, "the server is away", setup=True),
    own.PolicyProblem("e", STAMP, "it cannot read that"),
    own.PolicyProblem("e", STAMP, ""),
    own.Command(JOINTS),
    own.MotionState("e", STAMP, "the policy is silent", led=True),
    own.Lease(STAMP, "t", drive=True, clear=False, targets=JOINTS, base=JOINTS[:2]),
    own.DriverStatus(STAMP, "t", own.DriverState.FAULT, "hot", following=True, emulated=False, grips=(0.01, np.nan)),
    own.Odometry(STAMP, JOINTS[:2]),
    own.BaseCommand(JOINTS[:2]),
    own.BaseStatus(STAMP, "no odometry"),
    own.SafetyState(STAMP, own.Safety.HOMING, "asked", "it is homing"),
]


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


def contents(message):
    values = (getattr(message, field.name) for field in fields(message))
    return [
        value() if callable(value) else list(value.items()) if isinstance(value, dict) else value for value in values
    ]


def test_every_kind_of_message_has_a_channel():
    assert set(CHANNELS) == set(own.Message.__args__) == set(map(type, MESSAGES))


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: type(message).__name__)
def test_a_message_survives_ros_unchanged(message):
    channel = CHANNELS[type(message)]
    np.testing.assert_equal(contents(channel.from_ros(over_the_wire(channel.to_ros(message)))), contents(message))


def test_joints_are_read_by_name():
    state = JointState(name=["wheel", "b", "a"], position=[9.0, 2.0, 1.0])
    assert convert.joints_from_ros(["a", "b"], state).positions.tolist() == [1.0, 2.0]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (own.JointReading, JointState(name=list(PROFILE.joint_names), position=[0.0])),
        (own.JointReading, JointState()),
        (own.LeaderReading, JointState(name=["joint0"], position=[0.0])),
        (own.LeaderReading, JointState(name=["left_joint1"], position=[np.nan])),
        (own.Episode, ros.Episode(episode="e", phase=9)),
        (own.Episode, ros.Episode(phase=ros.Episode.RUNNING)),
        (own.Observation, ros.Observation(joints=[0.0])),
        (own.Frame, ros.Frame()),
        (own.DriverStatus, ros.DriverStatus(state="dancing")),
        (own.Frame, ros.Frame(images=[Image(encoding="rgb8", width=2, height=2, step=6, data=[0])])),
        (own.ActionChunk, ros.ActionChunk()),
        (own.ActionChunk, ros.ActionChunk(shape=[2, 14], actions=[0.0])),
        (own.ActionChunk, ros.ActionChunk(shape=[1] * 100, actions=[0.0])),
        (own.ActionChunk, ros.ActionChunk(shape=[0, 2**32 - 1, 2**32 - 1])),
    ],
)
def test_a_malformed_message_raises_our_own_error(kind, message):
    with pytest.raises(PrediMemError):
        CHANNELS[kind].from_ros(over_the_wire(message))


def test_a_result_survives_the_action_unchanged():
    result = EpisodeResult(
        episode="e",
        task="arena/04",
        seed=3,
        instruction="Look",
        success=False,
        outcome="incomplete",
        reason="too soon",
        goal_reached=False,
        stages=("open", "close"),
        finished=1,
        seconds=0.94,
        subtasks=("open", "done"),
        keyframes=(0, 4),
        decisions=(Decision(frame=4, subtask="done"),),
        events=(Event(seconds=0.1, kind="stage", text="open"),),
    )
    goal = RunTask.Goal(task="arena/04", seed=3)
    assert convert_results.result_from_ros(goal, over_the_wire(convert_results.result_to_ros(result))) == result
