"""What the robot's launch file and `predimem robot` check before they start anything."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import ConfigDict

from aloha_bringup.graph_plan import LOGS, GraphPlan, make_plan
from aloha_bringup.profiles import profile_path, shipped
from predimem.core import credentials
from predimem.core.config import TASK_SUFFIXES, Config, read_config
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.messages import MAX_SUBTASK_LENGTH
from predimem.core.profile import Profile, load_profile
from predimem.core.settings import MemorySpec, Settings, memory_kind
from predimem.data.episode import StoredEpisode
from predimem.data.playback import open_playback, time_limit_of, with_cameras_of
from predimem.data.robot_task import Line, TeachingTask, one_line
from predimem.evaluation.results import Method
from predimem.monitor.status import MAX_SUBTASKS
from predimem.policy.loading import PolicySource
from predimem.runtime import registry
from predimem_ros.graph import MAX_INSTRUCTION
from predimem_ros.options import DEFAULT_LINK_PORT, GraphOptions

P = TypeVar("P", bound=GraphPlan)

DEFAULT_PROFILE = "cobot_magic"
EMULATED_PROFILE = "cobot_magic_emulated"
_READ_STATE = ("oracle", "skills")
_DEFAULTS = ("builtin", "skills")
_TRAIN = "train your own on the robot's episodes (docs/training.md)"


@dataclass(frozen=True)
class PlaybackPlan(GraphPlan):
    """A run whose cameras are a recorded episode's, which also gives the task where the user gives none."""

    profile: Profile
    instruction: str
    time_limit: float

    def recorded_in(self, folder: Path, *, bags: bool = False) -> GraphOptions:
        file = (folder / LOGS / "profile.json").absolute()
        file.write_text(self.profile.model_dump_json(indent=1), encoding="utf-8")
        return super().recorded_in(folder, bags=bags).model_copy(update={"profile": str(file)})


def prepare(  # noqa: PLR0913
    *,
    planner: str,
    policy: str,
    memory: str | None,
    profile: str,
    emulate: bool,
    role: str = "both",
    peer: str = "",
    link_port: int = DEFAULT_LINK_PORT,
    ros2_control: bool = False,
    spec: MemorySpec | None = None,
    playback: Path | None = None,
    memory_name: str = "",
) -> GraphPlan:
    """Raises `InputError` for all that can be found wrong without starting the graph.

    Args:
        profile: Empty for the shipped default.
        spec: For the role `robot`, which does not open the planner: the memory that the other half's planner reads.
            In the other roles only its capacity counts, as the user's cap.
        playback: An episode for the emulated cameras to play.
    """
    path = profile_path(profile or (EMULATED_PROFILE if emulate else DEFAULT_PROFILE))
    robot = load_profile(path)
    check_profile(robot, profile, emulate=emulate)
    if bool(peer) != (role != "both"):
        raise InputError("the roles robot and gpu each need the other machine's address as peer, and both takes none")
    if playback and not (emulate and role == "both"):
        raise InputError(
            "an episode plays only as the cameras of an emulated robot, with the whole graph on one machine"
        )
    recorded = open_playback(playback) if playback else None
    if recorded:
        robot = with_cameras_of(recorded.info, robot)
    if peer:
        credentials.link_context(listens=role == "gpu")
    subtasks: tuple[str, ...] = ()
    asked = memory_kind(memory, memory_name)
    if role == "robot":
        if memory_name:
            raise InputError("the memory runs on the GPU's machine; name it there, and give --memory notes here")
        shared = emulate and planner == "builtin"  # both machines have it; any other name is only a name here
        bank = registry.find_planner(planner).memory(asked) if shared else asked or "keyframes"
        # The defaults cannot be what the other machine runs for a real robot, and must not go into its results.
        planner, policy = (f"that of {peer}" if n in _DEFAULTS and not emulate else n for n in (planner, policy))
        models = _elsewhere(planner, spec or MemorySpec(), ()), _elsewhere(policy, MemorySpec(), robot.camera_names)
    else:
        source = registry.find_planner(planner)
        bank = source.memory(asked)
        subtasks = source.manifest.subtasks if source.info.cameras else ()  # one that sees nothing has no manifest
        driving = registry.find_policy(policy, robot)
        models = source.info, driving.info
        if not emulate:
            _refuse_simulation_models(source.info, driving)
            subtasks = subtasks or (driving.vocabulary("").known if source.briefed else ())
    if recorded:
        _check_playable(recorded, *models)
    if emulate and role != "gpu" and (not recorded or recorded.info.drawn):
        registry.find_suite().check_rendering(isolated=True)
    values = {
        "profile": str(path),
        "planner": planner,
        "policy": policy,
        "world": "emulated" if emulate else "robot",
        "playback": str(recorded.path.absolute()) if recorded else "",
        "ros2_control": ros2_control,
        "epoch": time.time_ns() - time.monotonic_ns(),
        "role": role,
        "peer": peer,
        "link_port": link_port,
        "memory_name": memory_name,
    }
    for kind, model in zip(("planner", "policy"), models, strict=True):
        robot.require_cameras(model.cameras, f"the {kind} {model.name}")
    settings = Settings(memory=bank, spec=models[0].spec.capped(spec.capacity if spec else None).under(bank))
    plan = make_plan(Method(planner=models[0], policy=models[1], settings=settings, profile=robot.name), values)
    plan = offering(plan, subtasks)
    if recorded:
        return PlaybackPlan(plan.options, plan.method, robot, recorded.info.instruction, time_limit_of(recorded))
    return plan


def offering(plan: P, subtasks: Iterable[str]) -> P:
    """With these first among the subtasks that the operator is offered for a correction, and an untrained planner."""
    listed = dict.fromkeys((*map(one_line, subtasks), *plan.options.subtasks.splitlines()))
    offered = "\n".join([text for text in listed if len(text) <= MAX_SUBTASK_LENGTH][:MAX_SUBTASKS])
    return replace(plan, options=plan.options.model_copy(update={"subtasks": offered}))


def offering_task(plan: P, task: str) -> P:
    if task and not plan.options.real_scene:
        return offering(plan, plan.options.find_suite().vocabulary(task, None).known)
    return offering(plan, subtasks_in(task))


def subtasks_in(task: str) -> Iterable[str]:
    """Those of a robot task's file. An instruction has none, and nor has a file for the simulator."""
    with contextlib.suppress(InputError):
        if task.strip().lower().endswith(TASK_SUFFIXES):
            return read_config(TeachingTask, Path(task.strip()).expanduser(), "the task").all_subtasks()
    return ()


def check_profile(robot: Profile, given_as: str, *, emulate: bool) -> None:
    if robot.driver is None:
        raise InputError(f"the profile {robot.name} has no driver; start from the shipped {DEFAULT_PROFILE}")
    if given_as in shipped() and (real := given_as.removesuffix("_emulated")) != given_as and not emulate:
        raise InputError(f"{given_as} has the speeds of a simulation; a real robot needs {real}")
    registry.find_robot_model(robot.robot_model)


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


def _check_playable(recorded: StoredEpisode, planner: ModelInfo, policy: ModelInfo) -> None:
    for model, others in ((planner, "a trained planner, or none"), (policy, "a policy server, or idle")):
        if model.reads_state:
            raise InputError(f"{model.name} reads the simulator's state, which a played episode lacks; choose {others}")
        if missing := [name for name in model.cameras if name not in recorded.info.cameras]:
            present = ", ".join(recorded.info.cameras)
            raise InputError(f"{model.name} needs the camera {missing[0]}, and {recorded.path} has {present}")


def _refuse_simulation_models(planner: ModelInfo, policy: PolicySource) -> None:
    if planner.sha256 and planner.sha256 == registry.find_planner("builtin").info.sha256:
        raise InputError(f"the builtin planner has seen only the simulator, and cannot guide a real robot; {_TRAIN}")
    if policy.simulated:
        name = policy.info.name.partition("?")[0]
        raise InputError(f"the {name} policy has seen only the simulator, and cannot move a real robot; {_TRAIN}")
    for model in (planner, policy.info):
        if model.reads_state:
            raise InputError(f"{model.name} reads the simulator's state, which a real robot lacks; {_TRAIN}")
