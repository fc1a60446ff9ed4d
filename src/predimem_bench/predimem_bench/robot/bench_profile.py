"""The robot that the benchmarks drive: the shipped profile for a real one, with a base."""

import functools

import numpy as np

from aloha_bringup import profiles, robot
from predimem.core.hardware import BaseSpec, DriverSpec
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.motion.workspace_guard import WorkspaceGuard
from predimem.runtime.registry import find_robot_model

RAISED: Array = np.array([0.0, 1.0, -1.0, 0.0, 0.3, 0.0, 0.05] * 2)
_NEAR = (0.005, 0.05)  # metres


@functools.cache
def bench_profile() -> Profile:
    shipped = profiles.find_profile(robot.DEFAULT_PROFILE)
    return shipped.model_copy(update={"base": BaseSpec(can=None), "driver": DriverSpec(interface="emulated")})


def guard_of(profile: Profile) -> WorkspaceGuard:
    if profile.workspace is None:
        raise ValueError("a profile with a driver has a workspace")
    return WorkspaceGuard(profile.arms, profile.workspace, find_robot_model(profile.robot_model))


def random_poses(profile: Profile, random: np.random.Generator, count: int) -> Array:
    """In front of the robot. Many put a hand into the table, or into the other arm."""
    low, high = profile.limit("min"), profile.limit("max")
    low[[0, 1, 7, 8]], high[[0, 7]] = (-1.2, 0.8, -0.4, 0.8), (0.4, 1.2)
    return random.uniform(low, high, (count, len(low)))


def pose_near_trouble(profile: Profile, random: np.random.Generator) -> Array:
    """A few centimetres from the table or, as often, from the other arm."""
    guard, obstacle = guard_of(profile), random.choice([2, 8, 12, 12])
    while True:
        poses = random_poses(profile, random, 256)
        margins = guard.margins(poses)
        for pose in poses[(margins.min(axis=1) > _NEAR[0]) & (margins[:, obstacle] < _NEAR[1])]:
            return np.array(pose)
