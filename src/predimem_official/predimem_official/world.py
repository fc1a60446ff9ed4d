"""The benchmark as the graph's simulator, and its verdicts as the monitor's referee."""

from collections.abc import Callable
from functools import partial

import numpy as np

from predimem.core.errors import PrediMemError
from predimem.core.messages import CameraImage, Command, Episode, JointReading, Message, Phase, SimState
from predimem.core.protocols import Briefing, Progress
from predimem.core.units import NEVER, Array, Image, to_ns
from predimem.runtime.simulator import Simulator
from predimem_official.environment import ACTION_VALUES, CAMERAS, Benchmark, Environment, Standing
from predimem_official.protocols import RATE, STEP
from predimem_official.snapshot import Snapshot
from predimem_official.tasks import name_of, number_of, read_tasks


class OfficialSimulator(Simulator):
    """Each command is one step of the environment. Cameras fire only when the policy or the memory is due.

    Args:
        start: Gives a process. It is called again after a crash.
        grid: Seconds between the memory's frames; None if there is no planner.
    """

    inputs = (Episode, Command)
    camera_tick = True  # every node has a turn in every step

    def __init__(self, benchmark: Benchmark, start: Callable[[], Environment], grid: float | None) -> None:
        super().__init__()
        self._benchmark, self._start = benchmark, start
        self._grid = to_ns(grid) if grid else None
        self._environment = start()
        self._time_limit = (benchmark.steps + 1) / RATE  # never reached: upstream's loop ends the episode
        self._episode = self._task = ""
        self._commands: list[Array] = []
        self._standing = Standing(np.empty(0), 0)
        self._steps = -1
        self._until = -NEVER

    def reset(self, episode: str, task: str, seed: int) -> Briefing:
        number, self._until = number_of(task), -NEVER
        if self._environment.closed:
            self._environment = self._start()
        self._standing = self._environment.reset(number, seed, self._benchmark.steps)
        self._episode, self._task, self._steps, self._until = episode, task, -1, NEVER
        # A planner gets the words that it was trained on, under either protocol.
        described = read_tasks(self._benchmark.checkout.root)[name_of(task)].instruction
        return Briefing(described if self._grid else self._environment.prompt or described, self._time_limit)

    def active(self, now: int) -> bool:
        return now <= self._until

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Command):
            self._commands.append(message.targets)
        elif isinstance(message, Episode) and message.episode == self._episode and message.phase == Phase.ENDED:
            self._until = min(self._until, now)

    def step(self, now: int) -> list[Message]:
        commands, self._commands = self._commands, []
        if self._until != NEVER or self._standing.over:
            return []
        if self._steps >= 0:  # what came before the first observation was meant for another episode
            self._standing = self._environment.step(_only(commands))
            self.counters["steps"] += 1
        self._steps += 1
        sent: list[Message] = [
            JointReading(now, self._standing.state),
            SimState(self._episode, now, self._task, _pack(self._standing, self._environment.stages)),
        ]
        if not self._standing.over and self._is_watched(self._steps):
            sent += [CameraImage(name, now, partial(self._render, name)) for name in CAMERAS]
        return sent

    def _is_watched(self, step: int) -> bool:
        if step % self._benchmark.protocol.chunk == 0:
            return True
        # The step that is nearest to a point of the grid, as `observation` finds it.
        middle = step * STEP + STEP // 2
        return self._grid is not None and middle // self._grid > (middle - STEP) // self._grid

    def _render(self, camera: str) -> Image:
        self.counters["renders"] += 1
        return self._environment.render(camera)


class OfficialReferee:
    """Upstream's code has judged the step already, beside the simulator."""

    def update(self, state: SimState) -> Progress:
        finished, over, success, *letters = map(int, state.values[1 + int(state.values[0]) :])
        violation, *stages = "".join(map(chr, letters)).split("\n")
        return Progress(tuple(stages), finished, violation, bool(success), own_rules=True, over=bool(over))


def snapshot_of(state: SimState) -> Snapshot:
    return Snapshot(state.values[1 : 1 + int(state.values[0])])


def _pack(standing: Standing, stages: tuple[str, ...]) -> Array:
    """A state has only numbers, so the words go as code points."""
    words = "\n".join((standing.violation, *stages))
    verdict = [standing.finished, standing.over, standing.success, *map(ord, words)]
    return np.concatenate([[len(standing.values)], standing.values, verdict])


def _only(commands: list[Array]) -> Array:
    """A delta that is repeated or left out moves the hand elsewhere, and the episode is no longer the policy's."""
    if len(commands) != 1 or commands[0].shape != (ACTION_VALUES,) or not np.isfinite(commands[0]).all():
        got = str([command.tolist() for command in commands])
        raise PrediMemError(
            f"a step needs one command of {ACTION_VALUES} finite values, and got {got:.200}; "
            "see that only `motion` publishes commands"
        )
    return commands[0]
