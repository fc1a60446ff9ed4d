"""What each half tells the other about itself, and what must match."""

import hashlib
from typing import Annotated

from pydantic import Field

from predimem.core.config import Config
from predimem.core.profile import Profile
from predimem.core.settings import MemorySpec
from predimem_robot.link.wire import MAX_TIME
from predimem_ros.options import GraphOptions

Text = Annotated[str, Field(max_length=8192)]
MEMORY_ARGUMENTS = ("memory", *(f"memory_{key}" for key in MemorySpec.model_fields))


class Handshake(Config):
    run: Text  # the same for every start of a link node under one launcher
    time: int = Field(default=0, ge=0, le=MAX_TIME)  # the robot's, at the handshake
    shared: dict[Text, Text]  # what must match
    cameras: tuple[Text, ...]  # those that the robot's observations have, or those that the GPU's policy needs
    planner: Text
    policy: Text


def handshake_of(options: GraphOptions, profile: Profile) -> Handshake:
    joints = {f"joints.{index}": f"{joint.name} in {joint.unit}" for index, joint in enumerate(profile.joints)}
    timeouts = {f"timeouts.{key}": getattr(profile.timeouts, key) for key in ("observation", "subtask", "heartbeat")}
    shared = {
        "namespace": options.namespace or "/",  # two robots on one PC come from the same address
        "world": options.world,
        **joints,
        "base": "present" if profile.base else "absent",
        "cameras": ", ".join(profile.camera_names),
        "image": f"{profile.image.width}x{profile.image.height}",
        **{f"rates.{key}": rate for key, rate in profile.rates},
        **timeouts,  # the GPU's nodes enforce these
        **{key: getattr(options, key) for key in MEMORY_ARGUMENTS},
    }
    cameras = options.observed_cameras
    return Handshake(
        run=hashlib.sha256(repr((options.epoch, options.journals)).encode()).hexdigest()[:16],
        shared={key: f"{value:.9g}" if isinstance(value, float) else str(value) for key, value in shared.items()},
        cameras=profile.camera_names if cameras is None else tuple(cameras),
        # A server's address may hold a password.
        planner=options.planner.rpartition("@")[2].partition("?")[0],
        policy=options.policy.rpartition("@")[2].partition("?")[0],
    )


def mismatch(robot: Handshake, gpu: Handshake) -> str:
    """Why these halves cannot work together, or an empty string."""
    for key in robot.shared | gpu.shared:
        here, there = robot.shared.get(key, "absent"), gpu.shared.get(key, "absent")
        if here != there:
            found = f"{printable(key)} is {printable(here)} on the robot and {printable(there)} on the GPU"
            return f"the halves do not match: {found}; {_remedy(key, robot, gpu)}"
    if missing := [camera for camera in gpu.cameras if camera not in robot.cameras]:
        return (
            f"the halves do not match: the GPU's policy needs the camera {printable(missing[0])}, "
            "which the robot's observations lack; set policy_cameras to * on the robot"
        )
    return ""


def _remedy(key: str, robot: Handshake, gpu: Handshake) -> str:
    if key == "namespace":
        return "give both the same namespace, and each robot its own link_port"
    if key == "world":
        return "emulate on both machines or on neither"
    if key not in MEMORY_ARGUMENTS:
        return "give both the same profile"
    wrong = [name for name in MEMORY_ARGUMENTS if robot.shared.get(name) != gpu.shared.get(name)]
    return "launch the robot's half with " + " ".join(f"{n}:={printable(gpu.shared.get(n, ''))}" for n in wrong)


def printable(text: str) -> str:
    """The peer's words, fit for one line of a log."""
    return "".join(character if character.isprintable() else "?" for character in text[:200])
