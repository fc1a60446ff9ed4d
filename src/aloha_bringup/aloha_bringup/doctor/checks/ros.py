"""ROS 2, whether it can be kept on loopback, and PrediMem's compiled interfaces."""

import importlib
import os
from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, Rig
from predimem.core.errors import InputError
from predimem.core.findings import About, Finding
from predimem_ros import network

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


def _run(rig: Rig) -> Iterator[Finding]:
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
        for kind in (RunTask, *(channel.ros_type for channel in channels.all_channels(rig.profile))):
            check_for_type_support(kind)
        middleware = get_rmw_implementation_identifier()
    except Exception as error:  # noqa: BLE001 - ImportError, AttributeError, or one of rosidl's own
        yield about.failed(f"ROS 2 and PrediMem's interfaces do not load ({error})", _REMEDY)
    else:
        yield about.ok(f"rclpy and PrediMem's interfaces load, with {middleware} {os.environ.get('ROS_DISTRO', '')}")


CHECK = Check("ros", 10, _run, deadline=60)
