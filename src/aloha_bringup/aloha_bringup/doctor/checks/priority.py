"""Permission for real-time priority, which keeps commands on time while the machine is busy."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, Rig
from predimem.core.findings import About, Finding
from predimem_ros.realtime import PRIORITY, raise_priority


def _run(rig: Rig) -> Iterator[Finding]:
    # Tried, since limits, capabilities and control groups all have a say. It ends with the check's process.
    if raise_priority():
        yield About("priority").warning(
            "real-time priority is refused, so a busy machine may delay commands and cause faults",
            f"add `USER - rtprio {PRIORITY}` to /etc/security/limits.conf and log in again; "
            f"start a container with --ulimit rtprio={PRIORITY}",
        )
    else:
        yield About("priority").ok("real-time priority is allowed")


CHECK = Check("priority", 40, _run, lambda rig: rig.has_robot)
