"""Whether joints stand where the driver would arm them, and where that puts the fingertips."""

from collections.abc import Iterator, Sequence

from predimem.core.findings import About, Finding
from predimem.core.hardware import PER_ARM
from predimem.core.profile import Joint, Profile
from predimem.core.units import Array
from predimem.runtime.registry import find_robot_model
from predimem_robot.gate import OUTSIDE


def judge_pose(about: About, profile: Profile, joints: Sequence[Joint], positions: Array) -> Iterator[Finding]:
    """`joints` are those of whole arms."""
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
