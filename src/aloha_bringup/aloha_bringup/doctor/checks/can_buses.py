"""The CAN interfaces, and the arms on them."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from typing import Any

import can

from aloha_bringup.doctor.check import Check, RunSetup
from aloha_bringup.doctor.readings import ArrivalRate, judge_pose
from piper_driver import codec
from piper_driver.arm import PiperArm
from piper_driver.buses import BITRATE, open_bus
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.hardware import PER_ARM, DriverSpec
from predimem.core.units import to_ns, to_seconds

_WIRING = "check the arm's power, the cable and the termination"
_BY_PORT = "name each arm's adapter by its USB port, as docs/robot.md shows"
_BASE_BITRATE = 500_000
_COMMAND_IDS = {
    codec.MODE_ID,
    codec.GRIPPER_TARGET_ID,
    *range(codec.JOINT_TARGET_ID, codec.JOINT_TARGET_ID + codec.PAIRS),
}
FEEDBACK_RATE = 200.0  # Hz
QUIET = 0.3  # seconds of listening before the query
PATIENCE = to_ns(4.0)  # for a whole answer to the firmware query
_CABLE = "check its power, its CAN cable and the termination, and what else keeps the machine busy"


def _check_can_links(setup: RunSetup) -> Iterator[Finding]:
    """The SocketCAN interfaces, as the kernel describes them."""
    if setup.emulated or not setup.profile.driver or setup.profile.driver.interface != "socketcan":
        yield About("can").skipped("the buses are not SocketCAN interfaces, so only the arms on them are checked")
        return
    # A user's PATH often lacks sbin.
    if not (ip := shutil.which("ip", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")):
        yield About("can").warning("without `ip`, bit rates and errors cannot be read", "run `apt install iproute2`")
        return
    listing = subprocess.run([ip, "-details", "-json", "link", "show"], capture_output=True, check=True)  # noqa: S603
    links = {link.get("ifname"): link for link in json.loads(listing.stdout)}
    for name in (bus for arm in setup.profile.arms for bus in (arm.can, arm.leader_can) if bus):
        yield _judge(name, links)
        if name in links and re.fullmatch(r"can\d+", name) and sum(map(_is_can, links.values())) > 1:
            detail = "the kernel numbers adapters as it finds them, so after a restart this may be another arm"
            yield About("can", name).warning(detail, _BY_PORT)


def _is_can(link: dict[str, Any]) -> bool:
    return link.get("link_type") == "can"


def _judge(name: str, links: dict[str, dict[str, Any]]) -> Finding:  # noqa: PLR0911
    about, link = About("can", name), links.get(name)
    restart = f"run `sudo ip link set {name} down && sudo ip link set {name} up type can bitrate {BITRATE}`"
    if link is None:
        if others := [other for other, link in links.items() if _is_can(link)]:
            return about.failed(f"no such interface; this machine has {', '.join(others)}", _BY_PORT)
        remedy = "plug the USB adapter in and run `sudo modprobe gs_usb`; start a container with --network=host"
        return about.failed("no such interface, and no other for CAN", remedy)
    if not _is_can(link):
        return about.failed("it is not a CAN interface", "correct the arm's bus in the profile")
    data = link.get("linkinfo", {}).get("info_data", {})
    # The second is where an adapter with fixed rates has it.
    bitrate, state = data.get("bittiming", {}).get("bitrate") or data.get("bittiming_bitrate"), data.get("state")
    if bitrate == _BASE_BITRATE:
        return about.failed("it runs at 500 kbit/s, so it is probably the base's", f"leave it as it is, and {_BY_PORT}")
    if "UP" not in link.get("flags", ()):
        return about.failed("it is down", restart)
    if not bitrate:
        return about.warning("it is up, and does not tell its bit rate", "make sure that it is 1 Mbit/s (slcand -s8)")
    if bitrate != BITRATE:
        return about.failed(f"it runs at {bitrate / 1000:g} kbit/s, and a Piper at 1 Mbit/s", restart)
    if modes := {"LISTEN-ONLY", "LOOPBACK"}.intersection(data.get("ctrlmode", ())):
        return about.failed(f"it is in {min(modes)} mode", f"{restart[:-1]} {min(modes).lower()} off`")
    if state not in ("ERROR-ACTIVE", None):  # which is CAN's name for healthy
        make = about.warning if state == "ERROR-WARNING" else about.failed
        return make(f"its error state is {state}", f"{_WIRING}, then {restart}")
    return about.ok("up at 1 Mbit/s, and in no error state")


CAN_LINKS = Check("can", _check_can_links, lambda setup: setup.has_buses)


class BusMonitor(can.BusABC):
    """A bus as the doctor may use it: it notes what it hears, and sends nothing but two queries."""

    def __init__(self, bus: can.BusABC) -> None:
        self.feedback: list[float] = []  # when each reading of the first two joints came
        self.commands = self.errors = 0  # frames
        self._bus = bus
        super().__init__(bus.channel_info)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        # Not even those while someone else drives the arm.
        if isinstance(codec.decode(msg), codec.FirmwareQuery | codec.StrokeQuery) and not self.commands:
            self._bus.send(msg, timeout)

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        if (message := self._bus.recv(timeout)) is None:
            return None, True
        if message.is_error_frame:
            self.errors += 1
        elif message.arbitration_id in _COMMAND_IDS:
            self.commands += 1
        elif message.arbitration_id == codec.JOINT_ID:
            self.feedback.append(time.monotonic())
        return message, True


def _check_arms(setup: RunSetup) -> Iterator[Finding]:
    """Each arm on its CAN bus, by the driver's own rules for arming."""
    for index, spec in enumerate(setup.profile.arms):
        for examine, channel in ((_follower, spec.can), (_leader, spec.leader_can)):
            if not channel:
                continue
            about = About("arm", spec.name if channel == spec.can else f"{spec.name} leader")
            try:
                with _tap(setup, channel) as tap:
                    yield from examine(setup, about, index, tap)
            except (PrediMemError, can.CanError, OSError) as error:
                yield about.error(error, f"bring {channel} up, and check its adapter")


def open_setups_bus(setup: RunSetup, channel: str) -> can.BusABC:
    driver = setup.profile.driver or DriverSpec()
    return open_bus(channel, driver, emulated=setup.emulated, domain=setup.domain, namespace=setup.namespace)


@contextlib.contextmanager
def _tap(setup: RunSetup, channel: str) -> Iterator[BusMonitor]:
    with open_setups_bus(setup, channel) as bus, BusMonitor(bus) as tap:
        end = time.monotonic() + QUIET
        while time.monotonic() < end:
            tap.recv(0.02)
        yield tap


def _follower(setup: RunSetup, about: About, index: int, tap: BusMonitor) -> Iterator[Finding]:
    profile = setup.profile
    spec = profile.arms[index]
    arm = PiperArm(spec.name, tap, profile.driver, to_ns(profile.timeouts.feedback))
    start = time.monotonic_ns()
    while True:
        arm.poll(now := time.monotonic_ns())
        told = arm.firmware or arm.identity.shared
        if not told:
            arm.identify(now)
        awaited = tap.feedback and not tap.commands and not told and now - start < PATIENCE
        if now - start >= to_ns(setup.seconds) and not awaited:
            break
        time.sleep(0.002)

    if not tap.feedback:
        yield about.failed(f"no feedback comes on {spec.can}", "check its power and its CAN cable")
        return
    wanted = (profile.rates.command if setup.emulated else FEEDBACK_RATE, profile.timeouts.feedback)
    pace = ArrivalRate.of(tap.feedback, to_seconds(start), to_seconds(now))
    yield pace.judge(about, setup, f"feedback on {spec.can}", wanted, _CABLE)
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


def _leader(setup: RunSetup, about: About, index: int, tap: BusMonitor) -> Iterator[Finding]:
    channel = setup.profile.arms[index].leader_can
    if tap.feedback:
        yield about.failed(f"a follower's feedback is on {channel}", "swap the cables, or the buses in the profile")
    else:
        yield about.ok(f"it is heard on {channel}" if tap.commands else f"{channel} is silent, as a still leader is")


ARMS = Check("arm", _check_arms, lambda setup: setup.has_buses, deadline=60)
