"""The SocketCAN interfaces, as the kernel describes them."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from aloha_bringup.doctor.check import Check, Rig
from piper_driver.buses import BITRATE
from predimem.core.findings import About, Finding

_WIRING = "check the arm's power, the cable and the termination"
_BY_PORT = "name each arm's adapter by its USB port, as docs/robot.md shows"
_BASE_BITRATE = 500_000


def _run(rig: Rig) -> Iterator[Finding]:
    if rig.emulated or not rig.profile.driver or rig.profile.driver.interface != "socketcan":
        yield About("can").skipped("the buses are not SocketCAN interfaces, so only the arms on them are checked")
        return
    # A user's PATH often lacks sbin.
    if not (ip := shutil.which("ip", path=f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin")):
        yield About("can").warning("without `ip`, bit rates and errors cannot be read", "run `apt install iproute2`")
        return
    listing = subprocess.run([ip, "-details", "-json", "link", "show"], capture_output=True, check=True)  # noqa: S603
    links = {link.get("ifname"): link for link in json.loads(listing.stdout)}
    for name in (bus for arm in rig.profile.arms for bus in (arm.can, arm.leader_can) if bus):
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


CHECK = Check("can", 50, _run, lambda rig: rig.has_buses)
