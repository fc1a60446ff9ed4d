"""From what the robot's topics carry to what a bag stores, all on the graph's clock."""

import bisect
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from predimem.core.errors import PrediMemError
from predimem.core.hardware import PER_ARM
from predimem.core.images import ImageError
from predimem.core.profile import Camera, Profile
from predimem.core.units import SECOND
from predimem.data.recording import cdr, topics
from predimem.data.recording.active_recording import BagEntry

REMEMBERED_STEPS = 4096  # of a simulation


@dataclass(frozen=True)
class Received:
    data: bytes
    sent: int  # on the publisher's wall clock
    arrived: int  # on the robot's clock; a simulation has no use for it


@dataclass(frozen=True)
class RecordedTopic:
    name: str  # for people
    topic: str
    kind: str
    convert: Callable[[Received], BagEntry]
    camera: bool = False


class Intake:
    """`leader_topic` is where the graph publishes its leaders."""

    def __init__(self, profile: Profile, leader_topic: str, *, simulated: bool, lossless: bool) -> None:
        self.simulated = simulated
        self.leaders: dict[str, float] = {}  # a leader is silent while it is still, so each bag starts from these
        self.problems: dict[str, str] = {}  # by source, with its last message
        self._profile = profile
        self._leader_topic = leader_topic
        self._lossless = lossless
        self._badly_compressed: set[str] = set()  # cameras whose raw topic is taken, if they have one
        self._steps: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_STEPS)  # when each was sent, and its stamp
        self._recent: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=2048))

    def sources(self, offered: Mapping[str, Collection[str]]) -> list[RecordedTopic]:
        """What to listen to, given the types that each topic is published with. Joints come last."""
        profile = self._profile
        sources = [self._camera(camera, offered) for camera in profile.cameras]
        sources.append(RecordedTopic("commands", profile.topics.commands, cdr.NUMBERS, self._command))
        sources.append(
            RecordedTopic("leaders", self._leader_topic, cdr.JOINTS, partial(self._leader, profile.joint_names, ()))
        )
        for number, arm in enumerate(profile.arms):
            if arm.leader_states and profile.driver:
                ours = profile.joint_names[number * PER_ARM :][:PER_ARM]
                read = partial(self._leader, ours, profile.driver.joint_names)
                sources.append(RecordedTopic(f"{arm.name} leader", arm.leader_states, cdr.JOINTS, read))
        if base := profile.base:
            sources.append(RecordedTopic("base", base.commands, cdr.TWIST, self._base_command))
            sources.append(RecordedTopic("odometry", base.odometry, cdr.ODOMETRY, partial(self._plain, base.odometry)))
        return [*sources, RecordedTopic("joints", profile.topics.joint_states, cdr.JOINTS, self._joints)]

    def take(self, source: RecordedTopic, heard: Received) -> BagEntry | None:
        try:
            entry = source.convert(heard)
        except PrediMemError as error:
            self.problems[source.name] = f"{source.topic}: {error}"
            return None
        self.problems.pop(source.name, None)
        self._recent[source.name].append(entry.time)
        return entry

    def now(self, arrived: int) -> int:
        return (self._steps[-1][1] if self._steps else 0) if self.simulated else arrived

    def time_of(self, heard: Received) -> int:
        """For a message with no stamp. In simulation: that of the last joint state sent before it."""
        if not (self.simulated and self._steps):
            return self.now(heard.arrived)
        return self._steps[max(0, bisect.bisect(self._steps, heard.sent, key=lambda step: step[0]) - 1)][1]

    def rate(self, name: str, now: int) -> int:
        return sum(time > now - SECOND for time in self._recent[name])

    def _camera(self, camera: Camera, offered: Mapping[str, Collection[str]]) -> RecordedTopic:
        raw = cdr.IMAGE in offered.get(camera.topic, ())
        ready = [t for t in (camera.topic, topics.compressed(camera.topic)) if cdr.COMPRESSED in offered.get(t, ())]
        if ready and not (raw and (self._lossless or camera.name in self._badly_compressed)):
            topic, kind = ready[0], cdr.COMPRESSED
        else:
            topic, kind = camera.topic, cdr.IMAGE
        return RecordedTopic(camera.name, topic, kind, partial(self._picture, camera, kind, raw), camera=True)

    def _times(self, heard: Received) -> tuple[int, int]:
        """A real sensor's stamps may be anything, so its data is as old as its arrival, as in a rollout."""
        stamp = cdr.stamp_of(heard.data)
        return stamp if self.simulated else heard.arrived, stamp

    def _picture(self, camera: Camera, kind: str, offers_raw: bool, heard: Received) -> BagEntry:
        try:
            cdr.check_picture(heard.data, kind, keep_colour=offers_raw)
        except ImageError:
            if kind == cdr.COMPRESSED:
                self._badly_compressed.add(camera.name)
            raise
        time, stamp = self._times(heard)
        raw = kind == cdr.IMAGE
        work = partial(cdr.compress, time=time, lossless=self._lossless) if raw else None
        data = heard.data if raw else cdr.restamped(heard.data, time)
        return BagEntry(topics.compressed(camera.topic), time, data, stamp, camera.name, work)

    def _plain(self, topic: str, heard: Received) -> BagEntry:
        time, stamp = self._times(heard)
        return BagEntry(topic, time, cdr.restamped(heard.data, time), stamp)

    def _joints(self, heard: Received) -> BagEntry:
        named = _positions(heard)
        if missing := [name for name in self._profile.joint_names if name not in named]:
            raise PrediMemError(f"a joint state lacks the profile's joint {missing[0]}")
        entry = self._plain(self._profile.topics.joint_states, heard)
        if self.simulated:
            self._steps.append((heard.sent, entry.time))
        return entry

    def _command(self, heard: Received) -> BagEntry:
        targets, names, time = cdr.read(heard.data, cdr.NUMBERS).data, self._profile.joint_names, self.time_of(heard)
        if len(targets) != len(names):
            raise PrediMemError(f"a command has {len(targets)} values, and the profile lists {len(names)} joints")
        return BagEntry(topics.COMMANDS, time, cdr.joints(time, dict(zip(names, targets, strict=True))))

    def _leader(self, ours: Sequence[str], theirs: Sequence[str], heard: Received) -> BagEntry:
        given = _positions(heard)
        named = {our: given[their] for our, their in zip(ours, theirs or ours, strict=True) if their in given}
        if not named:
            raise PrediMemError(f"a leader's state has none of the joints {', '.join(theirs or ours)}")
        self.leaders |= named
        time = self.time_of(heard)
        return BagEntry(topics.LEADERS, time, cdr.joints(time, named), cdr.stamp_of(heard.data))

    def _base_command(self, heard: Received) -> BagEntry:
        time = self.time_of(heard)
        return BagEntry(topics.BASE_COMMANDS, time, cdr.stamped_twist(time, heard.data))


def _positions(heard: Received) -> dict[str, float]:
    state = cdr.read(heard.data, cdr.JOINTS)
    if len(state.name) != len(state.position):
        raise PrediMemError(f"a joint state has {len(state.name)} names and {len(state.position)} positions")
    return dict(zip(state.name, state.position.tolist(), strict=True))
