"""What the robot's launch file and `predimem robot` check before they start anything."""

import time
from pathlib import Path

from pydantic import ConfigDict

from aloha_bringup.profiles import profile_path
from aloha_bringup.simulation import Plan, check_opengl, make_plan
from predimem.config import Config, read_config
from predimem.errors import InputError
from predimem.identity import ModelInfo
from predimem.planner.loading import describe_learned
from predimem.profile import Profile, load_profile
from predimem.settings import MemorySpec
from predimem.trials.task import Line
from predimem_arena.catalogue import TASK_SUFFIXES
from predimem_arena.models import describe_planner, describe_policy
from predimem_ros.graph import MAX_INSTRUCTION
from predimem_ros.options import DEFAULT_LINK_PORT

DEFAULT_PROFILE = "cobot_magic"
EMULATED_PROFILE = "cobot_magic_emulated"
_READ_STATE = ("oracle", "skills")
_DEFAULTS = ("builtin", "skills")
_TRAIN = "train your own on the robot's episodes (docs/training.md)"


def prepare(  # noqa: PLR0913
    *,
    planner: str,
    policy: str,
    memory: str,
    profile: str,
    emulate: bool,
    role: str = "both",
    peer: str = "",
    link_port: int = DEFAULT_LINK_PORT,
    ros2_control: bool = False,
    spec: MemorySpec | None = None,
) -> Plan:
    """Raises `InputError` for all that can be found wrong without starting the graph.

    Args:
        profile: Empty for the shipped default.
        spec: For the role `robot`, which does not open the planner: the memory that the other half's planner reads.
            In the other roles only its capacity counts, as the user's cap.
    """
    path = profile_path(profile or (EMULATED_PROFILE if emulate else DEFAULT_PROFILE))
    robot = load_profile(path)
    check_profile(robot, profile, emulate=emulate)
    if bool(peer) != (role != "both"):
        raise InputError("the roles robot and gpu each need the other machine's address as peer, and both takes none")
    if role == "robot":
        # The defaults cannot be what the other machine runs for a real robot, and must not go into its results.
        planner, policy = (f"that of {peer}" if n in _DEFAULTS and not emulate else n for n in (planner, policy))
        models = _elsewhere(planner, spec or MemorySpec(), ()), _elsewhere(policy, MemorySpec(), robot.camera_names)
    else:
        models = describe_planner(planner), describe_policy(policy, robot)
    if not emulate and role != "robot":
        _refuse_simulation_models(*models)
    if emulate and role != "gpu":
        check_opengl()
    values = {
        "profile": str(path),
        "planner": planner,
        "policy": policy,
        "memory": memory,
        "world": "emulated" if emulate else "robot",
        "ros2_control": ros2_control,
        "epoch": time.time_ns() - time.monotonic_ns(),
        "role": role,
        "peer": peer,
        "link_port": link_port,
    }
    return make_plan(robot, *models, values, spec.capacity if spec else None)


def check_profile(robot: Profile, given_as: str, *, emulate: bool) -> None:
    if robot.driver is None:
        raise InputError(f"the profile {robot.name} has no driver; start from the shipped {DEFAULT_PROFILE}")
    if given_as == EMULATED_PROFILE and not emulate:
        raise InputError(f"{EMULATED_PROFILE} has the speeds of a simulation; a real robot needs {DEFAULT_PROFILE}")


class _AnyTask(Config):
    """A file for the simulator, for recording or for trials."""

    model_config = ConfigDict(extra="ignore")
    instruction: Line


def check_instruction(text: str) -> str:
    """The name of a task's file stands for its instruction."""
    if text.strip().lower().endswith(TASK_SUFFIXES):
        return read_config(_AnyTask, Path(text.strip()).expanduser(), "the task").instruction
    if not 0 < len(text.strip()) <= MAX_INSTRUCTION:
        raise InputError(
            f"an instruction must have from 1 to {MAX_INSTRUCTION} characters, and has {len(text.strip())}"
        )
    return text


def _elsewhere(name: str, spec: MemorySpec, cameras: tuple[str, ...]) -> ModelInfo:
    return ModelInfo(name=name, reads_state=name.strip().lower() in _READ_STATE, spec=spec, cameras=cameras)


def _refuse_simulation_models(planner: ModelInfo, policy: ModelInfo) -> None:
    if planner.sha256 and planner.sha256 == describe_learned("builtin").sha256:
        raise InputError(f"the builtin planner has seen only the simulator, and cannot guide a real robot; {_TRAIN}")
    if policy.name.partition("?")[0] == "builtin":
        raise InputError(f"the builtin policy has seen only the simulator, and cannot move a real robot; {_TRAIN}")
    for model in (planner, policy):
        if model.reads_state:
            raise InputError(f"{model.name} reads the simulator's state, which a real robot lacks; {_TRAIN}")
