"""Three ways to execute one slow policy's chunks, on a simulated clock, so that load cannot change a figure."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from predimem.core.errors import InputError
from predimem.core.messages import ActionChunk, Command, Episode, JointReading, MotionState, Observation, Phase, Subtask
from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_ns, to_seconds
from predimem.motion.chunks import BLEND
from predimem.motion.controller import MotionController
from predimem.runtime.callers import ChargedCaller
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.registry import workspace_model

HORIZON = 1.0  # seconds in a chunk, as pi0.5's 50 rows at 50 Hz
EXECUTED = 0.5  # seconds of each chunk that openpi's ALOHA client executes
ARM_LAG = 0.1  # seconds
RADIUS = 0.3  # rad
PACE = 0.3  # of the slower joint's top speed
SCATTER = 0.03  # rad a second: how fast two samples of the policy drift apart, as a standard deviation
START = to_ns(1.0)  # after the first action; the arm is getting up to speed, and its steps are left out


class Circler:
    """Stands in for a flow policy. It goes on from the measured pose, knows no clock, and each sample differs.

    Two joints draw a circle at an even speed, so a rough border cannot hide behind a faster stretch.
    """

    def __init__(self, profile: Profile, seed: int) -> None:
        self.joints = np.flatnonzero(~profile.is_gripper)[:2]
        self._middle = (profile.limit("min") + profile.limit("max")) / 2
        if len(self.joints) < 2 or (profile.limit("max") - self._middle)[self.joints].min() < 2 * RADIUS:
            raise InputError(f"the benchmark needs two arm joints that span {4 * RADIUS:g} rad; use another profile")
        self.speed = float(PACE * profile.limit("speed")[self.joints].min())
        self.start = self._middle + RADIUS * np.eye(len(self._middle))[self.joints[0]]
        self._random = np.random.default_rng(seed)

    def reset(self) -> None:
        pass

    def phasor(self, joints: Array) -> complex:
        return complex(*(joints - self._middle)[self.joints])

    def act(self, request: PolicyRequest) -> Array:
        here = self.phasor(request.observation.joints)
        times = np.arange(round(to_ns(HORIZON) / request.period)) * to_seconds(request.period)
        radius = RADIUS + (abs(here) - RADIUS) * np.exp(-times)
        path = radius * np.exp(1j * (np.angle(here) + times * self.speed / RADIUS))
        path += times * complex(*self._random.normal(0, SCATTER, 2))
        rows = np.tile(self._middle, (len(times), 1))
        rows[:, self.joints] += np.stack([path.real, path.imag], axis=1)
        return rows


@dataclass(frozen=True)
class Tick:
    command: Array | None  # with none, the arm keeps its target
    acting: bool  # the command comes from a chunk
    border: bool = False  # a new chunk takes over


class Loop(Protocol):
    def tick(self, now: int, joints: Array, observation: Observation) -> Tick: ...


class Ours:
    """The components of the `predimem_s1` and `motion` nodes."""

    def __init__(self, policy: Circler, profile: Profile, delay: float) -> None:
        self._s1 = PolicyLoop(policy, profile, ChargedCaller(delay))
        self._motion = MotionController(profile, workspace_model(profile))
        self._acting = False

    def tick(self, now: int, joints: Array, observation: Observation) -> Tick:
        episode = Episode(observation.episode, now, 0, "circle", Phase.RUNNING)
        for message in (episode, observation, Subtask(episode.episode, now, 0, "circle")):
            self._s1.receive(message, now)
        chunks = [sent for sent in self._s1.step(now) if isinstance(sent, ActionChunk)]
        self._motion.receive(episode, now)
        self._motion.receive(JointReading(now, joints), now)
        for chunk in chunks:
            self._motion.receive(chunk, now)
        command = None
        for sent in self._motion.step(now):
            if isinstance(sent, Command):
                command = sent.targets
            elif isinstance(sent, MotionState):
                self._acting = not sent.hold
        return Tick(command, self._acting, bool(chunks))


class Blocking:
    """What openpi's `ActionChunkBroker` does: wait for a chunk, execute its first rows, and ask again."""

    def __init__(self, policy: Circler, profile: Profile, delay: float) -> None:
        self._policy, self._period, self._delay = policy, profile.command_period, to_ns(delay)
        self._length = to_ns(EXECUTED) // self._period
        self._rows: deque[Array] = deque()
        self._ready = 0

    def tick(self, now: int, joints: Array, observation: Observation) -> Tick:
        if not self._rows:
            fresh = Observation(observation.episode, now, joints, {})
            self._rows.extend(self._policy.act(PolicyRequest(fresh, "circle", self._period, 0))[: self._length])
            self._ready = now + self._delay
        if now < self._ready:
            return Tick(None, False)
        border = len(self._rows) == self._length
        return Tick(self._rows.popleft(), True, border)


class Abrupt:
    """The control, which shows what a bad border looks like: ask in the background, skip stale rows, and switch."""

    def __init__(self, policy: Circler, profile: Profile, delay: float) -> None:
        self._policy, self._period, self._delay = policy, profile.command_period, to_ns(delay)
        self._coming: tuple[int, int, Array] | None = None  # when it arrives, its stamp, its rows
        self._chunk: tuple[int, Array] = (0, np.empty((0, 0)))

    def tick(self, now: int, joints: Array, observation: Observation) -> Tick:
        border = False
        if self._coming and now >= self._coming[0]:
            self._chunk, self._coming, border = self._coming[1:], None, True
        if not self._coming:
            rows = self._policy.act(PolicyRequest(observation, "circle", self._period, 0))
            self._coming = now + self._delay, observation.stamp, rows
        stamp, rows = self._chunk
        row = (now - stamp) // self._period
        return Tick(rows[row], True, border) if row < len(rows) else Tick(None, False, border)


LOOPS: dict[str, Callable[[Circler, Profile, float], Loop]] = {"predimem": Ours, "blocking": Blocking, "abrupt": Abrupt}


@dataclass(frozen=True)
class Figures:
    """A step is how far the command moves in one tick, in rad. Each is the largest of its kind."""

    ticks: int
    starved_ticks: int  # without an action
    borders: int
    border_step: float  # on the tick when a chunk takes over
    fade_step: float  # on the other ticks of the next `BLEND`
    inside_step: float  # on all other ticks
    acceleration: float  # rad/s²
    progress: float  # the share of the policy's own speed that the arm keeps


def measure(name: str, profile: Profile, delay: float, seconds: float, seed: int) -> Figures:
    policy, period = Circler(profile, seed), profile.command_period
    loop = LOOPS[name](policy, profile, delay)
    # The arm is where it was told to be, `ARM_LAG` later.
    targets = deque([policy.start] * max(1, to_ns(ARM_LAG) // period))
    observation = Observation("bench", 0, policy.start, {})
    ticks, commands, phasors = [], [], []
    for now in range(0, to_ns(delay + seconds), period):
        joints = targets[0]
        if now // profile.camera_period > observation.stamp // profile.camera_period:
            observation = Observation("bench", now, joints, {})
        tick = loop.tick(now, joints, observation)
        targets.append(targets[-1] if tick.command is None else tick.command)
        targets.popleft()
        if now >= to_ns(delay):
            ticks.append(tick)
            commands.append(targets[-1])
            phasors.append(policy.phasor(joints))

    moves = np.diff(commands, axis=0, prepend=[policy.start])
    steps, dt = np.linalg.norm(moves, axis=1), to_seconds(period)
    border = np.array([tick.border for tick in ticks])
    fade = np.convolve(border, np.ones(BLEND // period + 1))[: len(ticks)] > 0
    steady = np.arange(len(ticks)) >= START // period
    turned = np.unwrap(np.angle(phasors))[steady]
    return Figures(
        ticks=len(ticks),
        starved_ticks=sum(not tick.acting for tick in ticks),
        borders=int((border & steady).sum()),
        border_step=float(steps[border & steady].max(initial=0)),
        fade_step=float(steps[fade & ~border & steady].max(initial=0)),
        inside_step=float(steps[~fade & steady].max(initial=0)),
        acceleration=float(np.abs(np.diff(moves[steady], axis=0)).max() / dt**2),
        progress=float((turned[-1] - turned[0]) * RADIUS / (policy.speed * dt * (len(turned) - 1))),
    )
