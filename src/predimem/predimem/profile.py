"""The robot profile: one file for topics, cameras, joint order, units, limits and rates."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from predimem.config import Config, read_config
from predimem.errors import InputError
from predimem.units import Array, to_ns

Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=64)]
Topic = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$", max_length=200)]


class Topics(Config):
    joint_states: Topic
    commands: Topic


class Camera(Config):
    name: Name
    topic: Topic


class ImageSize(Config):
    width: int = Field(ge=16, le=1024)
    height: int = Field(ge=16, le=1024)


class Joint(Config):
    name: Name
    unit: Literal["rad", "m"]
    min: float
    max: float
    speed: PositiveFloat
    acceleration: PositiveFloat
    gripper: bool = False

    @model_validator(mode="after")
    def _has_range(self) -> "Joint":
        if self.min >= self.max:
            raise ValueError(f"{self.name} needs min below max, and has {self.min} and {self.max}")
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


class Profile(Config):
    version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=200)
    topics: Topics
    cameras: tuple[Camera, ...] = Field(min_length=1, max_length=8)
    image: ImageSize
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=64)
    rates: Rates
    timeouts: Timeouts = Timeouts()

    @model_validator(mode="after")
    def _names_are_unique(self) -> "Profile":
        topics = [self.topics.joint_states, self.topics.commands, *(camera.topic for camera in self.cameras)]
        for kind, names in (("camera", self.camera_names), ("joint", self.joint_names), ("topic", topics)):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the {kind} {repeated[0]} is listed twice")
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

    def require_cameras(self, names: Collection[str], reader: str) -> None:
        if missing := [name for name in names if name not in self.camera_names]:
            present = ", ".join(self.camera_names)
            raise InputError(f"{reader} needs the camera {missing[0]}, and the profile {self.name} has {present}")


def load_profile(path: Path | str) -> Profile:
    return read_config(Profile, Path(path), "profile")
