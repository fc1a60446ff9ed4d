"""Each arm on its CAN bus, by the driver's own rules for arming."""

import contextlib
import time
from collections.abc import Iterator

import can

from aloha_bringup.doctor.check import Check, Rig
from aloha_bringup.doctor.pace import Pace
from aloha_bringup.doctor.pose import judge_pose
from aloha_bringup.doctor.tap import Tap
from piper_driver.arm import PiperArm
from piper_driver.buses import open_bus
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.hardware import PER_ARM, DriverSpec
from predimem.core.units import to_ns, to_seconds

FEEDBACK_RATE = 200.0  # Hz
QUIET = 0.3  # seconds of listening before the query
PATIENCE = to_ns(4.0)  # for a whole answer to the firmware query
_CABLE = "check its power, its CAN cable and the termination, and what else keeps the machine busy"


def _run(rig: Rig) -> Iterator[Finding]:
    for index, spec in enumerate(rig.profile.arms):
        for examine, channel in ((_follower, spec.can), (_leader, spec.leader_can)):
            if not channel:
                continue
            about = About("arm", spec.name if channel == spec.can else f"{spec.name} leader")
            try:
                with _tap(rig, channel) as tap:
                    yield from examine(rig, about, index, tap)
            except (PrediMemError, can.CanError, OSError) as error:
                yield about.error(error, f"bring {channel} up, and check its adapter")


@contextlib.contextmanager
def _tap(rig: Rig, channel: str) -> Iterator[Tap]:
    driver = rig.profile.driver or DriverSpec()
    with open_bus(channel, driver, emulated=rig.emulated, domain=rig.domain) as bus, Tap(bus) as tap:
        end = time.monotonic() + QUIET
        while time.monotonic() < end:
            tap.recv(0.02)
        yield tap


def _follower(rig: Rig, about: About, index: int, tap: Tap) -> Iterator[Finding]:
    profile = rig.profile
    spec = profile.arms[index]
    arm = PiperArm(spec.name, tap, profile.driver, to_ns(profile.timeouts.feedback))
    start = time.monotonic_ns()
    while True:
        arm.poll(now := time.monotonic_ns())
        told = arm.firmware or arm.identity.shared
        if not told:
            arm.identify(now)
        awaited = tap.feedback and not tap.commands and not told and now - start < PATIENCE
        if now - start >= to_ns(rig.seconds) and not awaited:
            break
        time.sleep(0.002)

    if not tap.feedback:
        yield about.failed(f"no feedback comes on {spec.can}", "check its power and its CAN cable")
        return
    wanted = (profile.rates.command if rig.emulated else FEEDBACK_RATE, profile.timeouts.feedback)
    pace = Pace.of(tap.feedback, to_seconds(start), to_seconds(now))
    yield pace.judge(about, rig, f"feedback on {spec.can}", wanted, _CABLE)
    if tap.commands:
        detail = "commands are on its bus, from a leader arm or from a driver that is running"
        yield about.failed(detail, "unplug the leader, or end that driver")
    elif tap.errors:
        yield about.failed(f"its bus carried {tap.errors} error frames", _CABLE)
    elif fault := arm.fault(now):
        yield about.error(fault, "remove the cause; if it stays, support the arm, and switch it off and on")
    if not tap.commands:
        yield from _identity(about, arm)
    if arm.stamp > 0:
        found = profile.with_firmware([arm.firmware] * len(profile.arms))
        yield from judge_pose(about, found, profile.joints[index * PER_ARM : (index + 1) * PER_ARM], arm.positions)


def _identity(about: About, arm: PiperArm) -> Iterator[Finding]:
    if not (arm.firmware or arm.identity.shared):
        yield about.failed("it gives no whole answer to the firmware query", _CABLE)
    elif fault := arm.mismatch():
        yield about.error(fault, "the driver arms only a standard Piper, with a firmware that it knows")
    else:
        yield about.ok(f"its firmware is {arm.firmware}, and its flange is where that firmware's geometry has it")
        if arm.notice:
            yield about.warning(*arm.notice.split("; "))


def _leader(rig: Rig, about: About, index: int, tap: Tap) -> Iterator[Finding]:
    channel = rig.profile.arms[index].leader_can
    if tap.feedback:
        yield about.failed(f"a follower's feedback is on {channel}", "swap the cables, or the buses in the profile")
    else:
        yield about.ok(f"it is heard on {channel}" if tap.commands else f"{channel} is silent, as a still leader is")


CHECK = Check("arm", 60, _run, lambda rig: rig.has_buses, deadline=60)
