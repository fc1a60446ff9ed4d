"""Judging what was read on a bus or a topic: its rate, by the time of arrival, and the joints' pose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from aloha_bringup.doctor.check import RunSetup
from predimem.core.findings import About, Finding
from predimem.core.hardware import PER_ARM
from predimem.core.profile import Joint, Profile
from predimem.core.units import Array
from predimem.runtime.registry import find_robot_model
from predimem_robot.gate import OUTSIDE

SLOW, TOO_SLOW = 0.85, 0.5  # shares of the rate that is wanted


@dataclass(frozen=True)
class ArrivalRate:
    rate: float  # Hz
    gap: float  # the longest silence, in seconds

    @staticmethod
    def of(arrivals: Sequence[float], start: float, end: float) -> "ArrivalRate":
        inside = [arrival for arrival in arrivals if start <= arrival <= end]
        gap = max(later - earlier for earlier, later in pairwise([start, *inside, end]))
        return ArrivalRate(len(inside) / (end - start), gap)

    def judge(self, about: About, setup: RunSetup, what: str, wanted: tuple[float, float], remedy: str) -> Finding:
        """`wanted` is the rate, and the silence after which the robot holds."""
        rate, timeout = wanted
        detail = f"{what} at {self.rate:.0f} Hz"
        if self.gap > timeout:
            detail += f", with {self.gap:.2f} s of silence; the robot holds after {timeout:g} s"
        elif self.rate < SLOW * rate:
            detail += f", and {rate:g} Hz is expected"
        else:
            return about.ok(detail)
        if setup.emulated:
            return about.warning(detail, "the emulator is short of CPU time; close other programs")
        return (about.failed if self.gap > timeout or self.rate < TOO_SLOW * rate else about.warning)(detail, remedy)


def judge_pose(about: About, profile: Profile, joints: Sequence[Joint], positions: Array) -> Iterator[Finding]:
    """Whether the driver would arm them there, and where the fingertips are. `joints` are those of whole arms."""
    outside = []
    for joint, position in zip(joints, positions, strict=True):
        slack = OUTSIDE[joint.unit]
        if not joint.min - slack <= position <= joint.max + slack:
            outside.append(f"{joint.name} is at {position:.3f} {joint.unit}, outside {joint.min:g} to {joint.max:g}")
    if outside:
        yield about.failed("; ".join(outside), "move it back, or correct the arm's zero or the profile's limits")
        return
    yield about.ok("its pose is within the limits")
    if profile.workspace:
        model = find_robot_model(profile.robot_model)
        for first in range(0, len(joints), PER_ARM):
            arm = profile.arms[profile.joints.index(joints[first]) // PER_ARM]
            x, y, z = model.fingertips(arm, positions[first : first + PER_ARM])
            place, height = f"x {x:.3f}, y {y:.3f}, z {z:.3f} m", 1000 * (z - profile.workspace.min[2])
            yield about.ok(f"the {arm.name} fingertips are at {place}, {height:.0f} mm above the workspace's floor")
