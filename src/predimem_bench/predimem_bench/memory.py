"""What a long episode costs the memory: a call's time, the journal's growth, and a restart.

A minute of a marathon task is played over and over, with new sensor noise, as fast as the machine goes. The oracle
chooses the keyframes and writes the notes, so that every planner is timed on the same memory.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from predimem.core.config import Config
from predimem.core.errors import PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.messages import Episode, Frame, Message, Phase, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Answer, Planner, Query
from predimem.core.settings import Settings
from predimem.core.units import Image, to_ns
from predimem.memory.bank import RECALL
from predimem.memory.service import MemoryService
from predimem.runtime.lockstep import run_episode
from predimem.runtime.planner_session import PlannerSession, ask
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.world import ArenaWorld

TRIAL = ("marathon/orders-1", 900_000)
NOISE = 3  # levels, as a standard deviation
_EPISODE = "bench"

# A new process, which imports only what the node's memory does. It is ready once it can answer a read.
_RESTART = """
import sys
from pathlib import Path
from predimem.core.messages import Episode, Phase
from predimem.core.settings import Settings
from predimem.memory.bank import RECALL
from predimem.memory.service import MemoryService
folder, settings, episode, instruction = sys.argv[1:]
memory = MemoryService(Settings.model_validate_json(settings), Path(folder), RECALL)
memory.receive(Episode(episode, 0, 0, instruction, Phase.RUNNING), 0)
print(*memory.read(episode, ()).keyframes)
"""


class MemoryBench(Config):
    version: Literal[1] = 1
    planner: ModelInfo
    settings: Settings
    minutes: int
    first_ms: float  # the median call in the minute after the first
    last_ms: float  # and in the minute after `minutes`
    growth: float
    keyframes: tuple[int, int]  # the most that a call was shown, in those two
    restart_s: float
    journal_gb_per_hour: float


class _Moment(NamedTuple):
    images: dict[str, Image]
    state: SimState
    instruction: str


class _Shadowed:
    """The oracle answers. While `timed`, the planner is asked too."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self.oracle = planner, OraclePlanner()
        self.timed = False

    def reset(self) -> None:
        self.oracle.reset()

    def plan(self, query: Query) -> Answer:
        if self.timed:
            ask(self._planner, query)
        return self.oracle.plan(query)


def measure(  # noqa: PLR0913
    planner: Planner,
    info: ModelInfo,
    profile: Profile,
    settings: Settings,
    *,
    minutes: int,
    folder: Path,
    progress: Callable[[str, int, int], None],
) -> MemoryBench:
    minute, shadowed = _record(profile, settings), _Shadowed(planner)
    memory = MemoryService(settings, folder, RECALL)
    session = PlannerSession(shadowed, memory, _EPISODE, minute[0].instruction)
    noisy, calls, sizes = _sensor(profile), [], []
    planner.reset()
    for number in range(minutes + 1):
        shadowed.timed = number in (1, minutes)
        calls.append(list(_play(minute, number, memory, session, shadowed, noisy, settings)))
        sizes.append(sum(path.stat().st_size for path in folder.rglob("*")))
        progress("minutes", number + 1, minutes + 1)
    if memory.counters["journal_errors"]:
        raise PrediMemError(f"{memory.warning}; set TMPDIR to a folder with more room")
    memory.close()
    first, last = (1000 * statistics.median(seconds for seconds, _ in calls[number]) for number in (1, minutes))
    return MemoryBench(
        planner=info,
        settings=settings,
        minutes=minutes,
        first_ms=round(first, 1),
        last_ms=round(last, 1),
        growth=round(last / first, 2),
        keyframes=(max(shown for _, shown in calls[1]), max(shown for _, shown in calls[minutes])),
        restart_s=round(_restart(folder, settings, session.instruction, memory.bank.keyframes), 2),
        journal_gb_per_hour=round((sizes[-1] - sizes[0]) / 1e9 * 60 / minutes, 2),
    )


def _record(profile: Profile, settings: Settings) -> list[_Moment]:
    referee, told, minute = ArenaReferee(), dict[int, tuple[SimState, str]](), list[_Moment]()

    def tap(message: Message) -> None:
        if isinstance(message, SimState):
            told[message.stamp] = message, referee.update(message).instruction
        elif isinstance(message, Frame):
            minute.append(_Moment(dict(message.images), *told[message.stamp]))

    run_episode(
        ArenaWorld(profile.image.width, profile.image.height, arms=profile.arms),
        OraclePlanner(),
        SkillsPolicy(arms=profile.arms),
        ArenaReferee(),
        profile=profile,
        task=TRIAL[0],
        seed=TRIAL[1],
        settings=Settings(spec=settings.spec),
        policy_cameras=(),
        time_limit=60,
        tap=tap,
    )
    return minute[: round(60 / settings.spec.period)]


def _sensor(profile: Profile) -> Callable[[Image], Image]:
    """Each picture gets another stretch of one long run of noise, which is quicker than drawing its own."""
    random, size = np.random.default_rng(0), profile.image.width * profile.image.height * 3
    noise = random.normal(0, NOISE, 8 * size).round().astype(np.int16)

    def noisy(image: Image) -> Image:
        start = int(random.integers(len(noise) - size))
        return np.asarray((image + noise[start : start + size].reshape(image.shape)).clip(0, 255), np.uint8)

    return noisy


def _play(  # noqa: PLR0913, PLR0917
    minute: list[_Moment],
    count: int,
    memory: MemoryService,
    session: PlannerSession,
    planner: _Shadowed,
    noisy: Callable[[Image], Image],
    settings: Settings,
) -> Iterator[tuple[float, int]]:
    """Each call's seconds, from its read to its commit, and its keyframes."""
    planner.reset()
    for number, (images, state, instruction) in enumerate(minute, count * len(minute)):
        stamp, session.instruction = number * to_ns(settings.spec.period), instruction
        planner.oracle.observe(SimState(_EPISODE, stamp, state.task, state.values))
        memory.receive(Episode(_EPISODE, stamp, 0, instruction, Phase.RUNNING), stamp)
        memory.receive(Frame(_EPISODE, stamp, number, {name: noisy(image) for name, image in images.items()}), stamp)
        if (number + 1) % settings.spec.window == 0:
            began = time.perf_counter()
            if call := session.step():
                yield time.perf_counter() - began, len(call.query.keyframes)
                memory.receive(call.message(), stamp)


def _restart(folder: Path, settings: Settings, instruction: str, keyframes: list[int]) -> float:
    began = time.perf_counter()
    child = subprocess.run(  # noqa: S603
        [sys.executable, "-c", _RESTART, str(folder), settings.model_dump_json(), _EPISODE, instruction],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    if child.returncode or child.stdout.split() != list(map(str, keyframes)):
        raise PrediMemError(f"the restarted memory has another bank: {(child.stderr or child.stdout)[-300:].strip()}")
    return time.perf_counter() - began
