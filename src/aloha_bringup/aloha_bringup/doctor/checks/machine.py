"""What the machine itself must offer: ROS on loopback, the link's key, shared memory, priority and OpenGL."""

import importlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from aloha_bringup.doctor.check import Check, RunSetup
from predimem.core import credentials
from predimem.core.errors import InputError
from predimem.core.findings import About, Finding
from predimem.runtime.registry import find_suite
from predimem_ros import network, realtime, shared_memory

_PACKAGES = ("sensor_msgs", "std_msgs", "geometry_msgs", "nav_msgs", "diagnostic_msgs", "rosgraph_msgs")
_MODULES = ("rclpy", *(f"{package}.msg" for package in _PACKAGES), "std_srvs.srv")
_REMEDY = "run `make setup` or `pip install .`, or source the colcon workspace"


def _judge_network() -> Finding:
    about = About("ros", "network")
    try:
        network.check()
    except InputError as error:
        return about.error(error, _REMEDY)
    if found := network.obstacle():
        what, remedy = found
        return about.warning(f"{network.OPT_IN_VARIABLE} allows {what}, so another machine may arm the robot", remedy)
    if ignored := [name for name in network.PEER_VARIABLES if os.environ.get(name)]:
        return about.warning(f"the graph stays on loopback, and ignores {ignored[0]}", "unset it")
    return about.ok("the graph stays on loopback")


def _check_ros(setup: RunSetup) -> Iterator[Finding]:
    """ROS 2, whether it can be kept on loopback, and PrediMem's compiled interfaces."""
    yield _judge_network()  # first, since loading ROS with a middleware that is not installed ends the process
    about = About("ros")
    try:
        for module in _MODULES:
            importlib.import_module(module)
        from rclpy.type_support import check_for_type_support
        from rclpy.utilities import get_rmw_implementation_identifier

        from predimem_interfaces.action import RunTask
        from predimem_ros import channels

        # The compiled halves load only now, and an old build lacks the newer messages.
        for kind in (RunTask, *(channel.ros_type for channel in channels.all_channels(setup.profile))):
            check_for_type_support(kind)
        middleware = get_rmw_implementation_identifier()
    except Exception as error:  # noqa: BLE001 - ImportError, AttributeError, or one of rosidl's own
        yield about.failed(f"ROS 2 and PrediMem's interfaces do not load ({error})", _REMEDY)
    else:
        yield about.ok(f"rclpy and PrediMem's interfaces load, with {middleware} {os.environ.get('ROS_DISTRO', '')}")


ROS = Check("ros", _check_ros, deadline=60)


def _check_link(setup: RunSetup) -> Iterator[Finding]:
    """The key that joins two machines."""
    credentials.link_context(listens=setup.role == "gpu")
    yield About("link").ok(f"the key {credentials.folder() / credentials.LINK} loads; the other machine needs the same")


LINK = Check("link", _check_link, lambda setup: setup.role != "both")


def _check_shared_memory(setup: RunSetup) -> Iterator[Finding]:
    """Room in /dev/shm, without which most of the cameras' frames are lost."""
    about, folder = About("shm"), shared_memory.FOLDER
    # The simulator's pictures are small, and are sent again if they are lost.
    short = about.failed if setup.real and setup.has_robot else about.warning
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        yield short(f"{folder} is missing or read-only", f"mount a tmpfs on {folder}, with mode 1777")
    elif (free := shutil.disk_usage(folder).free) < shared_memory.ROOM_NEEDED:
        remedy = "remove what dead processes left there; start a container with --ipc=host or --shm-size=1g"
        yield short(f"{folder} has {free >> 20} MiB free, and images need {shared_memory.ROOM_NEEDED >> 20}", remedy)
    else:
        yield about.ok(f"{folder} has {free >> 20:,} MiB free")
    if own := network.own_profile():
        if Path(own).is_file():
            yield about.ok(f"Fast DDS is set up by {own}")
        else:
            yield about.failed(
                f"{network.PROFILE_VARIABLE} names {own}, which is not a file", "correct it, or unset it"
            )


SHARED_MEMORY = Check("shm", _check_shared_memory)


def _check_priority(setup: RunSetup) -> Iterator[Finding]:
    """Permission for real-time priority, which keeps commands on time while the machine is busy."""
    # Tried, since limits, capabilities and control groups all have a say. It ends with the check's process.
    if realtime.raise_priority():
        yield About("priority").warning(
            "real-time priority is refused, so a busy machine may delay commands and cause faults",
            f"add `USER - rtprio {realtime.PRIORITY}` to /etc/security/limits.conf and log in again; "
            f"start a container with --ulimit rtprio={realtime.PRIORITY}",
        )
    else:
        yield About("priority").ok("real-time priority is allowed")


PRIORITY = Check("priority", _check_priority, lambda setup: setup.has_robot)
# The default suite and the emulated cameras need off-screen rendering.
OPENGL = Check(
    "opengl",
    lambda setup: find_suite().examine(setup.profile),
    lambda setup: not setup.real and setup.role != "gpu" and setup.suite is None,
    deadline=120,
)
