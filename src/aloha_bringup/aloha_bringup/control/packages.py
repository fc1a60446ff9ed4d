"""Finding other ROS packages and describing their programs. Nothing here needs `launch`."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError, get_package_prefix

from predimem.core.errors import InputError

Parameters = Mapping[str, str | int | float | bool]

STATE_PUBLISHER = "robot_state_publisher"
# The controller manager takes the URDF from robot_state_publisher's topic.
CONTROL = (
    "controller_manager",
    "forward_command_controller",
    "joint_state_broadcaster",
    "joint_state_topic_hardware_interface",
    STATE_PUBLISHER,
)


@dataclass(frozen=True)
class Program:
    """One node of another package."""

    package: str
    executable: str
    name: str
    namespace: str = "/"
    parameters: Parameters = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    prefix: tuple[str, ...] = ()  # a command that runs the rest

    def command(self, folder: Path) -> list[str]:
        """Writes the parameters into `folder`, and returns what starts the node."""
        path = executable(self.package, self.executable)
        file = folder / f"{self.package}-{self.name}.yaml"
        # JSON is YAML with every string quoted. Unquoted, ROS reads a serial number such as 089123 as a number.
        file.write_text(
            json.dumps({"/**": {"ros__parameters": self.parameters}}, indent=2, ensure_ascii=False), "utf-8"
        )
        rules = {"__node": self.name, "__ns": self.namespace, **self.remappings}
        remaps = [part for old, new in rules.items() for part in ("-r", f"{old}:={new}")]
        return [*self.prefix, path, "--ros-args", "--params-file", str(file), *remaps]


def control_available() -> bool:
    """Whether every package that ros2_control needs here is installed."""
    return not missing(CONTROL)


def missing(packages: Iterable[str]) -> list[str]:
    return [package for package in packages if _prefix(package) is None]


def require(packages: Iterable[str], needed_by: str, otherwise: str) -> None:
    if absent := missing(packages):
        distro = os.environ.get("ROS_DISTRO") or "jazzy"
        debs = " ".join(f"ros-{distro}-{package.replace('_', '-')}" for package in absent)
        raise InputError(
            f"{needed_by} needs {', '.join(absent)}, which ROS cannot find; "
            f"run `apt install {debs}` and source ROS's setup.bash, or {otherwise}"
        )


def executable(package: str, name: str) -> str:
    prefix = _prefix(package)
    path = prefix / "lib" / package / name if prefix else None
    if path is None or not os.access(path, os.X_OK):
        raise InputError(f"the ROS package {package} has no executable {name}; install the package again")
    return str(path)


def _prefix(package: str) -> Path | None:
    try:
        return Path(get_package_prefix(package))
    except (PackageNotFoundError, OSError):  # OSError: no ROS installation is sourced
        return None
