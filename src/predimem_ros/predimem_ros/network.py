"""Keeps ROS on loopback. It has no authentication, so whoever reaches a node's socket can arm the robot.

ROS's own range LOCALHOST does not do that: it adds a UDP transport on every interface to whatever a profile asks for.
So the range is left to Fast DDS, and each of our profiles allows 127.0.0.1 alone.
"""

import contextlib
import ipaddress
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from predimem.core.errors import InputError

OPT_IN_VARIABLE = "PREDIMEM_UNCONFINED_ROS"
PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OURS_VARIABLE = "PREDIMEM_DDS_PROFILE"  # repeats the above when a launcher of ours chose it
PROFILES = Path(__file__).resolve().parent
DISTRO = "jazzy"
MIDDLEWARES = ("rmw_fastrtps_cpp", "rmw_fastrtps_dynamic_cpp")
# They name other machines, and are emptied.
PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "FASTDDS_ENVIRONMENT_FILE")
_LOCAL_PROFILE = Path("DEFAULT_FASTRTPS_PROFILES.xml")  # Fast DDS reads it from the working folder


def opted_in() -> bool:
    return os.environ.get(OPT_IN_VARIABLE, "").strip().lower() in ("1", "true", "yes")


def own_profile() -> str:
    """The Fast DDS profile that the user has set up, or an empty string."""
    named = os.environ.get(PROFILE_VARIABLE, "")
    shipped = os.path.realpath(named) in map(str, PROFILES.glob("*.xml"))
    if named and named != os.environ.get(OURS_VARIABLE) and not shipped:
        return named
    skipped = os.environ.get("SKIP_DEFAULT_XML_FILE", "").startswith("1")
    return os.path.realpath(_LOCAL_PROFILE) if not skipped and os.path.exists(_LOCAL_PROFILE) else ""  # noqa: PTH110


def obstacle() -> tuple[str, str] | None:
    """What cannot be confined here, and the remedy."""
    if (middleware := os.environ.get("RMW_IMPLEMENTATION") or MIDDLEWARES[0]) not in MIDDLEWARES:
        return f"the middleware {middleware}", "unset RMW_IMPLEMENTATION"
    if (distro := os.environ.get("ROS_DISTRO") or DISTRO) != DISTRO:
        return f"the middleware of ROS 2 {distro}", "use ROS 2 Jazzy"
    if own := own_profile():
        named = own == os.environ.get(PROFILE_VARIABLE)
        return f"the Fast DDS profile {own}", f"unset {PROFILE_VARIABLE}" if named else "start in another folder"
    return None


def check() -> None:
    if (found := obstacle()) and not opted_in():
        raise _refusal(*found)


def profile(path: Path) -> dict[str, str]:
    """The environment that names one of our profiles. A user's own stands."""
    return {} if own_profile() else dict.fromkeys((PROFILE_VARIABLE, OURS_VARIABLE), str(path))


def control_transport() -> dict[str, str]:
    """The environment in which a frozen or killed node hinders no other."""
    return profile(PROFILES / "fastdds_control.xml")


def environment(domain: int | None = None) -> dict[str, str]:
    """What keeps a ROS program on this machine. Raises `InputError` where it would not. A transport goes after it."""
    check()
    # With LOCALHOST, at least no other machine finds the graph by chance.
    discovery = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST" if obstacle() else "SYSTEM_DEFAULT"}
    emptied = dict.fromkeys((*PEER_VARIABLES, "ROS_LOCALHOST_ONLY"), "")  # the last would force the range LOCALHOST
    plain = {} if os.environ.get(PROFILE_VARIABLE) else profile(PROFILES / "fastdds_plain.xml")
    return discovery | emptied | plain | ({} if domain is None else {"ROS_DOMAIN_ID": str(domain)})


@contextlib.contextmanager
def confined(settings: Mapping[str, str] | None = None) -> Iterator[None]:
    """Goes around `rclpy.init` and a context's first node, which read the environment. `settings` are added to it."""
    changes = environment() | dict(settings or {})
    before, exposed = {name: os.environ.get(name) for name in changes}, _exposed_sockets()
    os.environ.update(changes)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
    # Fast DDS goes on with its defaults if it cannot read a profile, or has read another in this process.
    if not opted_in() and (opened := _exposed_sockets() - exposed):
        host, port = min(opened)
        raise _refusal(f"this installation of ROS, which opened {host} port {port},", "reinstall PrediMem on Jazzy")


def _exposed_sockets() -> set[tuple[str, int]]:
    bound = [each.laddr for each in psutil.Process().net_connections("udp") if each.laddr]
    return {(host, port) for host, port in bound if not ipaddress.ip_address(host).is_loopback}


def _refusal(what: str, remedy: str) -> InputError:
    return InputError(
        f"{what} cannot be kept on loopback, so another machine could arm the robot; "
        f"{remedy}, or accept that with {OPT_IN_VARIABLE}=1"
    )
