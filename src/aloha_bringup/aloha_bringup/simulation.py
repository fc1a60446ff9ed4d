"""What the launch file and `predimem sim` do before they start anything: check the input, and choose a folder."""

import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aloha_bringup.profiles import profile_path
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.profile import Profile, load_profile
from predimem.evaluation.results import Method
from predimem_arena.models import describe_planner, describe_policy
from predimem_ros import network
from predimem_ros.graph import MAX_TIME_LIMIT
from predimem_ros.options import GraphOptions

JOURNALS = "journal"
LOGS = "logs"

_OPENGL_CHECK = """
import sys
from predimem.core.errors import InputError
from predimem_arena.sim.rendering import check_opengl
try:
    check_opengl()
except InputError as error:
    print(error)
    sys.exit(2)
"""


@dataclass(frozen=True)
class Plan:
    options: GraphOptions
    method: Method

    def recorded_in(self, folder: Path, *, bags: bool = False) -> GraphOptions:
        return self.options.model_copy(update={"journals": str((folder / JOURNALS).absolute()), "recorded": bags})


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_TIME_LIMIT:
        raise InputError(f"the time limit must be above 0 and at most {MAX_TIME_LIMIT:g} s, and is {seconds:g}")


def prepare(  # noqa: PLR0913
    *,
    planner: str,
    policy: str,
    memory: str,
    clock: str,
    profile: str,
    capacity: int | None = None,
    perturb: bool = False,
) -> Plan:
    """Raises `InputError` for all that can be found wrong without starting the graph."""
    path = profile_path(profile)
    robot = load_profile(path)
    values = {"profile": str(path), "clock": clock, "planner": planner, "policy": policy, "memory": memory}
    plan = make_plan(
        robot, describe_planner(planner), describe_policy(policy, robot), {**values, "perturb": perturb}, capacity
    )
    check_opengl()
    return plan


def make_plan(
    robot: Profile, planner: ModelInfo, policy: ModelInfo, values: Mapping[str, object], capacity: int | None
) -> Plan:
    """Completes the graph's options with what the models need."""
    robot.require_cameras(planner.cameras, f"the planner {planner.name}")
    robot.require_cameras(policy.cameras, f"the policy {policy.name}")
    needs = {
        "planner_reads_state": planner.reads_state,
        "policy_cameras": ",".join(policy.cameras),
        **{f"memory_{key}": value for key, value in planner.spec.capped(capacity).model_dump().items()},
    }
    options = validate(GraphOptions, {**values, **needs}, "the options")
    method = Method(
        planner=planner,
        policy=policy,
        settings=options.settings,
        profile=robot.name,
        clock=options.clock,
        perturb=options.perturb,
    )
    return Plan(options, method)


def claim_folder(folder: Path) -> None:
    """Takes a new or empty folder for a run. Making its logs' folder is what shuts another run out."""
    network.check()  # now, so that a graph which is refused leaves no folder
    taken = f"{folder} holds an earlier run or other files; choose a new or empty folder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(taken)
        (folder / LOGS).mkdir()
    except OSError as error:
        reason = f"cannot use {folder} as the output folder: {error.strerror}"
        raise InputError(taken if folder.is_dir() and isinstance(error, FileExistsError) else reason) from error


def check_opengl() -> None:
    """In a process of its own: a broken driver may crash it, and the launcher has no other use for one."""
    try:
        check = subprocess.run(  # noqa: S603
            [sys.executable, "-c", _OPENGL_CHECK],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError("cannot render: OpenGL did not start within 120 s; check the graphics driver") from None
    if check.returncode:
        lines = (check.stdout or check.stderr).strip().splitlines() or [f"exit status {check.returncode}"]
        raise InputError(lines[-1] if check.stdout else f"cannot render: starting MuJoCo and OpenGL gave {lines[-1]}")
