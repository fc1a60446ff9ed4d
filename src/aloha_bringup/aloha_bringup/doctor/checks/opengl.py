"""Off-screen rendering, which the default suite and the emulated cameras need."""

from aloha_bringup.doctor.check import Check
from predimem.runtime.registry import find_suite

CHECK = Check(
    "opengl",
    20,
    lambda rig: find_suite().examine(rig.profile),
    lambda rig: not rig.real and rig.role != "gpu" and rig.suite is None,
    deadline=120,
)
