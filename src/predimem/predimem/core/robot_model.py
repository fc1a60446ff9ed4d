"""All that the library knows of an arm's shape. A profile's `robot_model` names one, from `predimem.robot_models`."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from predimem.core.hardware import ArmSpec
from predimem.core.units import Array


@runtime_checkable
class RobotModel(Protocol):
    """One kind of arm, with six joints and a gripper. Lengths are metres, with x forward, y left and z up."""

    radii: Array  # (spheres,): the collision spheres, which cover the whole arm at any opening of its gripper
    moving: slice  # those that must stay in the workspace; the others are the foot, which stands on its floor
    levers: Array  # (7,): for each joint, no sphere moves further than this for a unit of it
    stroke: float  # the gripper's full opening

    def sphere_centres(self, arms: Sequence[ArmSpec], poses: Array) -> Array:
        """(poses, arms, spheres, 3) in the workspace's frame, for the joints (poses, 7 * arms) that `arms` report."""

    def fingertips(self, arm: ArmSpec, positions: Array) -> Array:
        """Where the fingers end, in the workspace's frame, for the seven joints that `arm` reports."""

    def fits(self, joints: Array) -> bool:
        """Whether a recording's columns (samples, 7) can be this arm's."""

    def hand_poses(self, angles: Array) -> tuple[Array, Array]:
        """For angles (poses, 6): the hand's positions (poses, 3), from any fixed point, and rotations (poses, 3, 3)."""

    def jog_pose(self, angles: Array) -> Array:
        """For six angles: the hand's (x, y, z, pitch, roll), from the arm's foot."""

    def jog_angles(self, pose: Array) -> Array:
        """The inverse of `jog_pose`. A pose out of reach gets angles within the limits."""
