"""The parts of a profile that only a real robot has: its arms, their driver, their workspace and its base."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, model_validator

from predimem.core.config import Config
from predimem.core.firmware import CURRENT_FIRMWARE, Firmware

ARM_JOINTS = 6
PER_ARM = ARM_JOINTS + 1  # with the gripper
DEFAULT_MODEL = "piper"  # of a profile that names none, and of an episode, which cannot
WORKSPACE, BASE_LINK = "workspace", "base_link"  # frames of tf
TOP_SPEED = 3.0  # rad/s: the most that either kind of driver can set a motor to

Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$", max_length=200)]
Bus = Annotated[str, Field(pattern=r"^[A-Za-z0-9_./:-]+$", max_length=64)]
Point = tuple[float, float, float]  # metres: x away from the robot, y to its left, z up


class ArmSpec(Config):
    name: Name
    mount: Point  # the middle of its foot
    yaw: float = 0.0
    firmware: Firmware = CURRENT_FIRMWARE  # decides its geometry. Our driver asks the arm, and goes by the answer
    # For our driver. Without `leader_can`, a leader arm shares the follower's bus, as AgileX wires it.
    can: Bus | None = None
    leader_can: Bus | None = None
    # For AgileX's own drivers: two topics of sensor_msgs/JointState.
    states: Topic | None = None
    commands: Topic | None = None
    leader_states: Topic | None = None  # a third, only for recording


TWIN_ARMS = (ArmSpec(name="left", mount=(0, 0.29, 0)), ArmSpec(name="right", mount=(0, -0.29, 0)))


class DriverSpec(Config):
    kind: Literal["piper", "agilex"] = "piper"  # ours over CAN, or a gate in front of AgileX's ROS 2 drivers
    interface: Name = "socketcan"  # python-can's name for the adapter, or `emulated` for arms that a test provides
    follow: Literal["smoothed", "high"] = "smoothed"
    grip_effort: int = Field(default=1000, ge=1, le=5000)
    homing_speed: float = Field(default=0.25, gt=0, le=0.5)  # rad/s
    # What AgileX's drivers call an arm's seven joints.
    joint_names: tuple[Name, ...] = Field(
        default=(*(f"joint{number}" for number in range(1, PER_ARM)), "gripper"), min_length=PER_ARM, max_length=PER_ARM
    )

    def check(self, arms: Sequence[ArmSpec]) -> None:
        for arm in arms:
            if self.kind == "piper" and not arm.can:
                raise ValueError(f"the arm {arm.name} needs can, the name of its bus")
            if self.kind == "agilex" and not (arm.states and arm.commands):
                raise ValueError(f"the arm {arm.name} needs states and commands, the topics of AgileX's driver")


class Workspace(Config):
    """A box that every moving link stays in. Its floor is the table."""

    min: Point
    max: Point
    clearance: float = Field(default=0.02, ge=0, le=0.5)  # between one arm and another

    @model_validator(mode="after")
    def _has_room(self) -> "Workspace":
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError(f"min must be below max on every axis, and they are {self.min} and {self.max}")
        return self


class FrameSpec(Config):
    """Where a camera's body or the workspace is, as a URDF says it. A camera looks along its x, with z up."""

    name: Name
    parent: Name  # a link of the URDF
    xyz: Point = (0, 0, 0)
    rpy: tuple[float, float, float] = (0, 0, 0)


class BaseSpec(Config):
    commands: Topic = "/cmd_vel"  # geometry_msgs/Twist
    odometry: Topic = "/odom"  # nav_msgs/Odometry
    can: Bus | None = "can0"  # a Tracer's bus; none for a base whose odometry ends when it does
    # Forward, then turning.
    speed: tuple[PositiveFloat, PositiveFloat] = (0.2, 0.4)
    acceleration: tuple[PositiveFloat, PositiveFloat] = (0.5, 1.0)
