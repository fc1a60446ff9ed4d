"""The robot profile: one file for topics, cameras, joint order, units, limits and rates."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, model_validator

from predimem.core.config import C, Config, read_config
from predimem.core.errors import InputError
from predimem.core.hardware import (
    ARM_JOINTS,
    DEFAULT_MODEL,
    TOP_SPEED,
    TWIN_ARMS,
    WORKSPACE,
    ArmSpec,
    BaseSpec,
    DriverSpec,
    FrameSpec,
    Name,
    Topic,
    Workspace,
)
from predimem.core.units import Array, to_ns

AGILEX_COMMANDS = "/joint_states"  # piper_ros's launch file has the arm obey this topic, and powers it
ROBOT_STATES = "/predimem/joint_states"
MAX_IMAGE_SIDE = 1024


class Topics(Config):
    joint_states: Topic
    commands: Topic


class Camera(Config):
    name: Name
    topic: Topic
    driver: Literal["none", "orbbec", "realsense", "v4l2"] = "none"  # what the robot's launch file starts for it
    device: str = Field(default="", max_length=200, coerce_numbers_to_str=True)  # a serial number, or a /dev path


class ImageSize(Config):
    width: int = Field(ge=16, le=MAX_IMAGE_SIDE)
    height: int = Field(ge=16, le=MAX_IMAGE_SIDE)


class VisionSpec(Config):
    """What the `observation` node runs. An import always runs the builtin ones."""

    aligner: Literal["builtin", "message_filters"] = "builtin"
    decoder: Literal["builtin", "cv_bridge"] = "builtin"


class Joint(Config):
    name: Name
    unit: Literal["rad", "m"]
    min: float
    max: float
    speed: PositiveFloat = 1.0
    acceleration: PositiveFloat = 5.0
    gripper: bool = False
    home: float | None = None  # with none, homing leaves the joint where it is

    @model_validator(mode="after")
    def _has_range(self) -> "Joint":
        if self.min >= self.max:
            raise ValueError(f"{self.name} needs min below max, and has {self.min} and {self.max}")
        if self.home is not None and not self.min <= self.home <= self.max:
            raise ValueError(f"{self.name} has its home at {self.home}, outside {self.min} to {self.max}")
        return self


class Rates(Config):
    """In hertz."""

    command: float = Field(ge=1, le=1000)
    camera: float = Field(ge=1, le=120)
    action: float = Field(ge=1, le=1000)


class Timeouts(Config):
    """In seconds: how old each thing may be before the robot holds."""

    joints: PositiveFloat = 0.3
    observation: PositiveFloat = 0.5
    chunk: PositiveFloat = 1.0
    subtask: PositiveFloat = 4.0
    heartbeat: PositiveFloat = 1.0
    recovery: PositiveFloat = 30.0  # how long a missing node may take to return
    driver: PositiveFloat = 0.15  # of the heartbeats between `motion` and the drivers
    feedback: PositiveFloat = 0.1  # of an arm's frames


class Profile(Config):
    version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    topics: Topics
    cameras: tuple[Camera, ...] = Field(min_length=1, max_length=8)
    image: ImageSize
    vision: VisionSpec = VisionSpec()
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=64)
    rates: Rates
    timeouts: Timeouts = Timeouts()
    robot_model: Name = DEFAULT_MODEL  # the arms' shape, for the workspace and the keyboard leader
    arms: tuple[ArmSpec, ...] = Field(default=(), max_length=4)
    driver: DriverSpec | None = None
    workspace: Workspace | None = None
    base: BaseSpec | None = None
    # Only tf reads them. They are not stored with a run or a dataset, which measuring a camera again must not outdate.
    frames: tuple[FrameSpec, ...] = Field(default=(), exclude=True)

    @model_validator(mode="after")
    def _states_command_no_arm(self) -> "Profile":
        """AgileX's driver may be running beside either kind of ours, and would send its arm to zero at full speed."""
        if self.driver and self.topics.joint_states == AGILEX_COMMANDS:
            object.__setattr__(self, "topics", self.topics.model_copy(update={"joint_states": ROBOT_STATES}))
        return self

    @model_validator(mode="after")
    def _names_are_unique(self) -> "Profile":
        topics = [self.topics.joint_states, self.topics.commands, *(camera.topic for camera in self.cameras)]
        topics += [topic for arm in self.arms for topic in (arm.states, arm.commands, arm.leader_states) if topic]
        topics += [self.base.commands, self.base.odometry] if self.base else []
        listed = {
            "camera": self.camera_names,
            "joint": self.joint_names,
            "topic": topics,
            "frame": [frame.name for frame in self.frames],
            "arm": [arm.name for arm in self.arms],
            "bus": [bus for arm in self.arms for bus in (arm.can, arm.leader_can) if bus],
        }
        for kind, names in listed.items():
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {kind} {repeated[0]} is listed twice")
        return self

    @model_validator(mode="after")
    def _hardware_is_whole(self) -> "Profile":
        if (self.driver or self.workspace) and not self.arms:
            raise ValueError("driver and workspace need arms, which say where each arm stands")
        if self.arms and not self.has_arms(len(self.arms)):
            raise ValueError(f"joints must be six in rad and then a gripper in m, for each of {len(self.arms)} arms")
        if self.driver:
            self.driver.check(self.arms)
            if not self.workspace:
                raise ValueError("a profile with a driver needs a workspace, which keeps the arms off the table")
            if self.timeouts.driver * self.rates.command < 3:
                raise ValueError("timeouts.driver must span at least three periods of rates.command")
            if fast := [joint.name for joint in self.joints if not joint.gripper and joint.speed > TOP_SPEED]:
                raise ValueError(f"{fast[0]} has a speed above a Piper's {TOP_SPEED:g} rad/s")
        return self

    @model_validator(mode="after")
    def _frames_are_known(self) -> "Profile":
        if stray := [frame.name for frame in self.frames if frame.name not in (*self.camera_names, WORKSPACE)]:
            raise ValueError(f"frames has {stray[0]}, which is neither one of the cameras nor {WORKSPACE}")
        return self

    @model_validator(mode="after")
    def _twin_has_arms(self) -> "Profile":
        """A simulation's profile need not list them, and they say which zeros its joints have."""
        if not self.arms and self.robot_model == DEFAULT_MODEL and self.has_arms(len(TWIN_ARMS)):
            object.__setattr__(self, "arms", TWIN_ARMS)
        return self

    @property
    def camera_names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def command_period(self) -> int:
        return to_ns(1 / self.rates.command)

    @property
    def camera_period(self) -> int:
        return to_ns(1 / self.rates.camera)

    @property
    def action_period(self) -> int:
        return to_ns(1 / self.rates.action)

    def limit(self, key: Literal["min", "max", "speed", "acceleration"]) -> Array:
        return np.array([getattr(joint, key) for joint in self.joints], dtype=np.float64)

    @property
    def is_gripper(self) -> NDArray[np.bool_]:
        return np.array([joint.gripper for joint in self.joints])

    def has_arms(self, count: int) -> bool:
        """Whether `joints` are six angles and a gripper's opening, that many times."""
        one_arm = [("rad", False)] * ARM_JOINTS + [("m", True)]
        return [(joint.unit, joint.gripper) for joint in self.joints] == one_arm * count

    @property
    def firmware(self) -> tuple[str, ...]:
        return tuple(arm.firmware for arm in self.arms)

    def with_firmware(self, versions: Sequence[str]) -> "Profile":
        """One for each arm. An empty one leaves the profile's."""
        told = zip(self.arms, versions or [""] * len(self.arms), strict=True)
        arms = tuple(arm.model_copy(update={"firmware": version or arm.firmware}) for arm, version in told)
        return self.model_copy(update={"arms": arms})

    def emulated(self) -> "Profile":
        """The same robot on emulated CAN arms, with nothing left that leads to AgileX's drivers or to a real base."""
        theirs = dict.fromkeys(("states", "commands", "leader_states"))
        arms = tuple(arm.model_copy(update={"can": arm.can or f"can_{arm.name}"} | theirs) for arm in self.arms)
        driver = self.driver and self.driver.model_copy(update={"kind": "piper"})
        base = self.base and self.base.model_copy(
            update={"commands": "/emulated/cmd_vel", "odometry": "/emulated/odom"}
        )
        return self.model_copy(update={"arms": arms, "driver": driver, "base": base})

    def under(self, namespace: str) -> "Profile":
        """With every topic in that namespace, so that no two robots with this profile have one in common."""

        def moved(part: C, *keys: str) -> C:
            return part.model_copy(update={key: namespace + topic for key in keys if (topic := getattr(part, key))})

        parts = {
            "topics": moved(self.topics, "joint_states", "commands"),
            "cameras": tuple(moved(camera, "topic") for camera in self.cameras),
            "arms": tuple(moved(arm, "states", "commands", "leader_states") for arm in self.arms),
            "base": self.base and moved(self.base, "commands", "odometry"),
        }
        return self.model_copy(update=parts)

    def require_cameras(self, names: Collection[str], reader: str) -> None:
        if missing := [name for name in names if name not in self.camera_names]:
            present = ", ".join(self.camera_names)
            raise InputError(f"{reader} needs the camera {missing[0]}, and the profile {self.name} has {present}")


def load_profile(path: Path | str) -> Profile:
    return read_config(Profile, Path(path), "profile")
