"""A bag's joint states and targets, put on one row of times."""

import array
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from predimem.core.hardware import PER_ARM
from predimem.core.joint_names import arm_columns
from predimem.core.units import SECOND, Array, to_ns
from predimem.data.importers import rows
from predimem.data.importers.bags import decoding
from predimem.data.importers.bags.survey import BagTopics
from predimem.data.importers.source import MAX_SAMPLES, JointSeries, ReadContext, SourceError
from predimem.data.recording import topics
from predimem.observation.aligner import JointError, by_name

Stamps = NDArray[np.int64]
LIVE_LEADERS = "/predimem/leader_joint_states"
ODOMETRY = ("/odom_raw", "/odom")  # of AgileX's ROS 1 and ROS 2 drivers
BASE_TIMEOUT = to_ns(0.5)  # after which a base stops by itself


class _Part(NamedTuple):
    column: int  # its first
    stamps: Stamps
    orders: Stamps
    values: Array


class Track:
    """One topic's values, eight bytes each. NaN stands for a joint that a message did not name."""

    def __init__(
        self, types: Sequence[str], width: int, values: Callable[[Any], Any], *, partial: bool = False
    ) -> None:
        self.types = types
        self._width = width
        self._read = values
        self._partial = partial
        self._times = array.array("q")
        self._values = array.array("d")

    def __len__(self) -> int:
        return len(self._times) // 2

    def add(self, message: Any, stamp: int, order: int) -> None:
        """`order` is on a clock that headerless messages have too."""
        try:
            values = np.asarray(self._read(message), np.float64)
        except JointError as error:
            raise decoding.BagMessageError(str(error)) from error
        if values.shape != (self._width,):
            raise decoding.BagMessageError(f"it has {values.size} values, and the profile {self._width}")
        if not np.isfinite(values).all() and (not self._partial or np.isinf(values).any()):
            raise decoding.BagMessageError("it holds NaN or infinity")
        if self._partial and np.isnan(values).all():  # another publisher's, such as a base's wheels
            return
        if len(self) >= MAX_SAMPLES:
            raise SourceError(f"a topic has more messages than the limit of {MAX_SAMPLES:,}; split the bag")
        self._times.extend((stamp, order))
        self._values.frombytes(values.tobytes())

    def by(self, column: int) -> tuple[Stamps, Stamps, Array]:
        """Stamps, orders and values, sorted by the first or by the second."""
        times = np.frombuffer(self._times, np.int64).reshape(-1, 2)
        rising = np.argsort(times[:, column], kind="stable")
        return times[rising, 0], times[rising, 1], np.frombuffer(self._values).reshape(-1, self._width)[rising]

    def parts(self) -> list[_Part]:
        """By stamp, for each run of columns that come in the same messages."""
        stamps, orders, values = self.by(0)
        known = ~np.isnan(values)
        edges = [0, *(np.flatnonzero((known[:, 1:] != known[:, :-1]).any(axis=0)) + 1).tolist(), self._width]
        return [
            _Part(first, stamps[known[:, first]], orders[known[:, first]], values[known[:, first], first:last])
            for first, last in pairwise(edges)
        ]

    def held(self, until: Stamps) -> tuple[Array, Stamps]:
        """For each time and column, the last value from before it, or NaN, and when that came."""
        _, orders, values = self.by(1)
        held, since = np.full((len(until), self._width), np.nan), np.zeros((len(until), self._width), np.int64)
        for column in range(self._width):
            if len(known := np.flatnonzero(np.isfinite(values[:, column]))):
                last = np.searchsorted(orders[known], until) - 1
                held[last >= 0, column] = values[known[last[last >= 0]], column]
                since[:, column] = orders[known[last]]
        return held, since


def nearest(stamps: Stamps, wanted: Stamps) -> NDArray[np.intp]:
    """The earlier of two that are as near, as the live observer has it."""
    after = np.searchsorted(stamps, wanted).clip(max=len(stamps) - 1)
    before = (after - 1).clip(min=0)
    return np.where(np.abs(stamps[before] - wanted) <= np.abs(stamps[after] - wanted), before, after)


class Tracks:
    def __init__(self, wiring: BagTopics, *, ours: bool) -> None:
        self._profile = profile = wiring.profile
        self._wiring = wiring
        names, state = profile.joint_names, [decoding.JOINT_STATE]

        def some(message: Any) -> Array:
            return by_name(names, message.name, message.position, absent=np.nan)

        def measured(message: Any) -> Array:
            """Each arm may have a publisher of its own."""
            values = some(message)
            if (absent := np.isnan(values).sum()) and absent > len(set(names).difference(message.name)):
                raise decoding.BagMessageError("it holds NaN or infinity")
            return values

        self.by_topic: dict[str, Track] = {}
        if wiring.commands:
            self.by_topic |= {topic: Track(state, PER_ARM, self._arm) for topic in (*wiring.states, *wiring.commands)}
        else:
            self.by_topic[wiring.states[0]] = Track(state, len(names), measured, partial=True)
        self._leaders = [arm.leader_states for arm in profile.arms]
        self.by_topic |= {topic: Track(state, PER_ARM, self._arm) for topic in self._leaders if topic}
        self._odometry = [*([profile.base.odometry] if profile.base else []), *ODOMETRY]
        self._driven = topics.BASE_COMMANDS if ours else profile.base.commands if profile.base else "/cmd_vel"
        self._sent = topics.COMMANDS if ours else profile.topics.commands
        self._led = topics.LEADERS if ours else LIVE_LEADERS
        self.by_topic |= {
            self._sent: Track(state, len(names), lambda got: by_name(names, got.name, got.position))
            if ours
            else Track([decoding.NUMBERS], len(names), lambda got: got.data),
            self._led: Track(state, len(names), some, partial=True),
            **{topic: Track([decoding.ODOMETRY], 2, lambda got: _speeds(got.twist)) for topic in self._odometry},
            self._driven: Track([decoding.TWIST, decoding.STAMPED_TWIST], 2, _speeds),
        }

    def _arm(self, message: Any) -> Any:
        """By name, be they the profile's or others; and by index if it has none."""
        names = self._profile.driver.joint_names if self._profile.driver else ()
        if names and set(names) <= set(message.name):
            return by_name(names, message.name, message.position)
        if len(message.name) == len(message.position):
            return message.position[list(arm_columns(tuple(message.name)))]
        return message.position[:PER_ARM]

    def _states(self) -> dict[str, _Part]:
        """In the profile's order, by what to call each."""
        states = {}
        for topic in self._wiring.states:
            parts = self.by_topic[topic].parts()
            for part in parts:
                name = f"{topic} with {self._profile.joint_names[part.column]}" if len(parts) > 1 else topic
                if not len(part.stamps):
                    raise SourceError(f"no joint state on {name} can be used")
                states[name] = part
        return states

    def stamps_at(self, orders: Sequence[int]) -> list[int]:
        """By the delay of the joint states that came then."""
        stamps, own, _ = self.by_topic[self._wiring.states[0]].by(1)
        wanted = np.array(orders, np.int64)
        return [int(stamp) for stamp in wanted + (stamps - own)[nearest(own, wanted)]]

    def motion(self, start: int, end: int, frames: Stamps, reading: ReadContext, *, rollout: bool) -> JointSeries:
        """A row for each state of the first joint, with the targets that were in force when the next one came."""
        states = self._states()
        leading = next(iter(states.values()))
        stamps, first = np.unique(leading.stamps, return_index=True)
        orders = leading.orders[first]
        until = np.append(orders[1:], orders[-1] + max(1, int(np.median(np.diff(orders))) if len(orders) > 1 else 1))
        ends = nearest(stamps, frames[[0, -1]])
        kept = slice(
            min(ends[0], np.searchsorted(stamps, start)), max(ends[1] + 1, np.searchsorted(stamps, end, "right"))
        )
        stamps, until = stamps[kept], until[kept]
        joints = np.hstack([part.values[nearest(part.stamps, stamps)] for part in states.values()])
        for topic, (_, own, _, _) in states.items():
            lonely = int((np.abs(own[nearest(own, frames)] - frames) > to_ns(self._profile.timeouts.joints)).sum())
            if lonely == len(frames):
                raise SourceError(f"no joint state on {topic} is from the time of its images")
            if lonely:
                reading.warn(f"{lonely} frames have no joint state on {topic} near them")

        commands = self._targets(until, rollout=rollout)
        if np.isnan(commands).all():
            reading.warn("it has no commands and no leader arms, so each command is the next measured pose")
            commands = rows.next_states(joints)
        commands = np.where(np.isnan(commands), joints, commands)  # an arm that nothing has moved yet stays
        units = tuple(str(joint.unit) for joint in self._profile.joints)
        motion = JointSeries(self._profile.joint_names, units, (stamps - start) / SECOND, joints, commands)
        return rows.with_base(motion, self._base(until), self._profile, reading)

    def _targets(self, until: Stamps, *, rollout: bool) -> Array:
        sent, sent_at = self.by_topic[self._sent].held(until)
        if rollout:  # leaders steer only through `motion`, and otherwise lie anywhere
            return sent
        led, led_at = self.by_topic[self._led].held(until)
        for arm, topic in enumerate(self._leaders):
            if topic and self.by_topic[topic]:
                columns = slice(arm * PER_ARM, (arm + 1) * PER_ARM)
                led[:, columns], led_at[:, columns] = self.by_topic[topic].held(until)
        # A leader counts once the commands have ceased: until then it is they that the follower obeys.
        leads = np.isnan(sent) | (~np.isnan(led) & (led_at > sent_at + to_ns(self._profile.timeouts.joints)))
        targets = np.where(leads, led, sent)
        if self._wiring.commands:
            arms = np.hstack([self.by_topic[topic].held(until)[0] for topic in self._wiring.commands])
            targets = np.where(np.isnan(arms), targets, arms)
        return targets

    def _base(self, until: Stamps) -> tuple[Array, Array]:
        heard = [self.by_topic[topic] for topic in self._odometry]
        odometry, driven = next(filter(None, heard), heard[0]), self.by_topic[self._driven]
        measured = np.nan_to_num(odometry.held(until)[0])
        sent, sent_at = driven.held(until)
        # A base that is pushed by hand or driven by its own remote has no commands: what it did is what was wanted.
        commands = np.where(until[:, None] - sent_at < BASE_TIMEOUT, np.nan_to_num(sent), 0) if driven else measured
        return measured if odometry else commands, commands


def _speeds(message: Any) -> tuple[float, float]:
    twist = getattr(message, "twist", message)
    return twist.linear.x, twist.angular.z
