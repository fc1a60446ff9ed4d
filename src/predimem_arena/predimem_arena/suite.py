"""The arena as a `Suite`: the shipped tasks and users' own. Importing this does not load MuJoCo."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from predimem.core.config import read_text
from predimem.core.errors import InputError
from predimem.core.findings import About, Finding
from predimem.core.profile import Profile
from predimem.core.protocols import Referee
from predimem.core.units import Array, Image
from predimem.monitor.vocabulary import Vocabulary
from predimem.policy.loading import PolicySource
from predimem.runtime.suite import (
    DecisionPoint,
    Listing,
    LookalikeRecorder,
    ShadowOracle,
    Solution,
    Suite,
    TaskInfo,
    shared_world,
)
from predimem_arena.tasks.catalogue import FILES_VARIABLE, all_tasks, get_suite, get_task, own_tasks
from predimem_arena.tasks.listing import list_tasks
from predimem_arena.tasks.rewordings import require_rewordings

if TYPE_CHECKING:
    from predimem_arena.world import ArenaWorld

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
class ArenaSuite(Suite):
    perturb: bool = False  # light, textures, camera poses and distractors vary with the seed
    slip: bool = False  # one grasp in five slips
    reword: bool = False  # the instruction is in words that no training has seen

    name = "arena"
    profile = "cobot_magic_sim"
    planner = "builtin"
    policy = "skills"
    unsupported = ()
    files_variable = FILES_VARIABLE

    def tasks(self) -> Mapping[str, str]:
        return {task.name: task.summary for task in (*own_tasks().values(), *all_tasks())}

    def select(self, tasks: Sequence[str], subset: str | None) -> list[str]:
        chosen = list(map(get_task, tasks))
        if subset or not chosen:
            chosen += get_suite(subset or "core")
        for task in chosen if self.reword else ():
            require_rewordings(task)
        return list(dict.fromkeys(task.name for task in chosen))

    def listing(self, tasks: Sequence[str], subset: str | None) -> Listing:
        named = tuple(dict.fromkeys(map(get_task, tasks)))
        return list_tasks(tuple(dict.fromkeys((*named, *(get_suite(subset) if subset else ())))) or all_tasks(), named)

    def describe(self, task: str) -> TaskInfo:
        files = map(Path, filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep)))
        own = next((path for path in files if get_task(str(path)).name == task), None)
        digest = hashlib.sha256("\n".join(read_text(own, "the task").splitlines()).encode()).hexdigest() if own else ""
        return TaskInfo(category=get_task(task).category, sha256=digest)

    def world(self, profile: Profile) -> "ArenaWorld":
        from predimem_arena.world import ArenaWorld

        return ArenaWorld(profile.image.width, profile.image.height, arms=profile.arms, **self.options())

    def referee(self) -> Referee:
        from predimem_arena.scoring.referee import ArenaReferee

        return ArenaReferee()

    def check_rendering(self, *, isolated: bool = False) -> None:
        if isolated:
            _check_opengl_apart()
            return
        from predimem_arena.sim.rendering import check_opengl

        check_opengl()

    def examine(self, profile: Profile) -> Iterator[Finding]:
        world = self.world(profile)
        world.reset(get_suite("core")[0].name, 0)
        for camera in profile.camera_names:
            height, width, _ = world.render(camera).shape
        yield About("opengl").ok(f"MuJoCo renders {', '.join(profile.camera_names)} at {width}x{height}")

    def solutions(self, task: str, seed: int | None = None) -> Sequence[Solution]:
        found = get_task(task)
        facts: Sequence[int] = range(len(found.listed))
        if seed is not None:
            from predimem_arena.sim.placement import draw_fact

            facts = [draw_fact(found, seed)]
        return [Solution(found.instruction(fact), found.subtasks(fact)) for fact in facts]

    def vocabulary(self, task: str, policy: PolicySource | None) -> Vocabulary:
        """A long marathon lists too few stories to have every subtask, and its short form lists enough."""
        found = get_task(task)
        return super().vocabulary(re.sub(r"-\d+$", "", found.name) if found.drawn else task, policy)

    def shadow_oracle(self) -> ShadowOracle:
        from predimem_arena.experts.shadow_oracle import ArenaShadowOracle

        return ArenaShadowOracle()

    def redraw(
        self, trial: tuple[str, int], states: Mapping[int, Array], cameras: Sequence[str], profile: Profile
    ) -> Iterator[tuple[int, dict[str, Image]]]:
        world = cast("ArenaWorld", shared_world(self, profile))
        world.reset(*trial)  # a perturbed look comes from the seed
        for number, values in states.items():
            world.restore(trial[0], values)
            yield number, {camera: world.render(camera) for camera in cameras}

    def lookalikes(self, task: str) -> LookalikeRecorder:
        if not (get_task(task).decisions or get_task(task).drawn):
            raise InputError(
                f"{task} has no moments that look alike and call for different subtasks; list any under `alike`"
            )
        return partial(_record_lookalikes, task)


def _record_lookalikes(
    task: str, seed: int, profile: Profile, cameras: tuple[str, ...]
) -> list[tuple[DecisionPoint, DecisionPoint]]:
    from predimem_arena import certificate

    pairs = certificate.certified_pairs(task)
    recorded = certificate.record_moments(profile, task, seed, {moment for pair in pairs for moment in pair}, cameras)
    return [(recorded[first], recorded[second]) for first, second in pairs]


def _check_opengl_apart() -> None:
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
