"""An operator who is a script: `skills` in an unsteady hand, marking the oracle's subtasks a little late."""

import math
import zlib

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.firmware import to_old_zeros
from predimem.core.messages import DONE, WATCH, Episode, LeaderReading, Message, Observation, Phase, SimState, Subtask
from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion.workspace_guard import guard_for
from predimem.runtime.registry import workspace_model
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task

# In seconds, each drawn evenly from its range.
REACTION = (0.0, 0.3)  # from a subtask's effect to the next one's mark
PAUSE = (0.3, 1.5)  # from a mark to setting about it
LONG_PAUSE = (1.5, 3.0)
HESITATION = (0.3, 0.8)  # a halt in the middle of a movement
LONG_PAUSE_SHARE = 0.25
HESITATIONS = 0.08  # in a second
PACE = (0.8, 1.0)  # of `skills`' own, for each subtask
EASE = 0.15  # seconds in which the pace changes
WAVER, GRIP_WAVER, GRIP_NOISE = 0.002, 0.0006, 0.0004  # rad, m and m
WAVER_HERTZ = (0.1, 1.2)
WAVES = 3


class ScriptedLeader(Component):
    """Each `step` is one command period. It reads the simulator's state, so it is a teacher and never a result."""

    inputs = (Episode, SimState)

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self._episode = EpisodeTracker()
        self._person: ScriptedOperator | None = None
        self._states: list[SimState] = []

    @property
    def wake(self) -> int:
        return 0 if self._episode.open else NEVER

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode) and self._episode.update(message, now):
            self._person = None
        elif isinstance(message, SimState):
            self._states.append(message)

    def step(self, now: int) -> list[Message]:
        episode = self._episode.open
        if episode is None:
            del self._states[:-1]  # an episode's first state may overtake the word that it has begun
            return []
        states = [state for state in self._states if state.episode == episode.episode]
        self._states = [state for state in self._states if state.episode != episode.episode][-1:]
        if self._person is None and states:
            self._person = ScriptedOperator(
                self._profile, states[0], now, OraclePlanner(), pose_in(states[0], self._profile)
            )
        return self._person.act(states, now, paused=episode.phase == Phase.PAUSED) if self._person else []


def pose_in(state: SimState, profile: Profile) -> Array:
    """The measured angles and the grippers' commands."""
    table = Snapshot(get_task(state.task).scene, state.values)
    arms = kinematics.driven(len(profile.arms))
    pose: Array = np.concatenate([[*table.joints(arm)[:6], table.grip(arm)] for arm in arms])
    return pose - to_old_zeros(profile.firmware)


class ScriptedOperator:
    """`skills` is given a clock of its own, which runs slower than the graph's and now and then stands."""

    def __init__(self, profile: Profile, first: SimState, now: int, oracle: OraclePlanner, pose: Array) -> None:
        # The table is all that it is told of the seed.
        self._random = random = np.random.default_rng(zlib.crc32(first.values.tobytes()))
        self._profile = profile
        self._episode = first.episode
        self._oracle = oracle
        self._skills = SkillsPolicy(guard_for(profile, workspace_model(profile)), profile.arms)
        self._began = self._stepped = now
        self._clock, self._pace, self._usual_pace, self._halt_ends = 0, 1.0, 1.0, now
        self._due = self._marked = self._doing = ""
        self._mark_at = self._start_at = NEVER
        self._marks = 0
        self._rows: Array = pose[None]
        self._rows_from = 0
        shape = (WAVES, len(profile.joints))
        self._rates, self._phases = 2 * math.pi * random.uniform(*WAVER_HERTZ, shape), random.uniform(0, 7, shape)

    def act(self, states: list[SimState], now: int, *, paused: bool) -> list[Message]:
        self._keep_time(now, paused=paused)
        for state in states:
            self._oracle.observe(state)
            own_stamp = self._clock - round((now - state.stamp) * self._pace)
            self._skills.observe(SimState(state.episode, own_stamp, state.task, state.values))
        marks = self._decide(now)
        if states and self._doing:
            seen, period = Observation(self._episode, self._clock, self._rows[0], {}), self._profile.command_period
            self._rows, self._rows_from = self._skills.act(PolicyRequest(seen, self._doing, period, 0)), self._clock
        return [*marks, LeaderReading(now, self._planned() + self._unsteadiness(now))]

    def rest(self) -> None:
        """It ends its movement, and does not set about the subtask that it has just marked."""
        self._start_at = NEVER

    def _keep_time(self, now: int, *, paused: bool) -> None:
        seconds, self._stepped = to_seconds(now - self._stepped), now
        if self._random.random() < HESITATIONS * seconds:
            self._halt_ends = now + self._draw(HESITATION)
        wanted = 0.0 if paused or now < self._halt_ends else self._usual_pace
        self._pace += (wanted - self._pace) * min(1.0, seconds / EASE)
        self._clock += to_ns(seconds * self._pace)

    def _decide(self, now: int) -> list[Message]:
        if self._oracle.subtask != self._due:
            self._mark_at, self._due = now + (self._draw(REACTION) if self._due else 0), self._oracle.subtask
        if now >= self._start_at:
            self._doing, self._start_at, self._usual_pace = self._marked, NEVER, self._random.uniform(*PACE)
        if now < self._mark_at:
            return []
        pause = self._draw(LONG_PAUSE if self._random.random() < LONG_PAUSE_SHARE else PAUSE)
        self._marked, self._mark_at, self._marks = self._due, NEVER, self._marks + 1
        self._start_at = NEVER if self._marked in (WATCH, DONE) else now + pause
        return [Subtask(self._episode, now, self._marks, self._marked)]

    def _planned(self) -> Array:
        place = min((self._clock - self._rows_from) / self._profile.command_period, len(self._rows) - 1)
        here, following = self._rows[math.floor(place)], self._rows[math.ceil(place)]
        planned: Array = here + (following - here) * (place % 1)
        return planned

    def _unsteadiness(self, now: int) -> Array:
        seconds, grippers = to_seconds(now - self._began), self._profile.is_gripper
        waves = np.sin(self._rates * seconds + self._phases).sum(axis=0) * min(1.0, seconds)
        noise = self._random.normal(0, GRIP_NOISE, len(grippers))
        offsets: Array = np.where(grippers, GRIP_WAVER * waves + noise, WAVER * waves)
        return offsets

    def _draw(self, seconds: tuple[float, float]) -> int:
        return to_ns(self._random.uniform(*seconds))
