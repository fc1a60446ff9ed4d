"""A look at a bag's first seconds: whose robot it is, on which topics, and whether its stamps can be trusted."""

import contextlib
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from predimem.config import validate
from predimem.importing.bags import decoding
from predimem.importing.bags.storage import Record
from predimem.importing.source import Reading, SourceError, listing
from predimem.observation.skew import MAX_SKEW
from predimem.profile import AGILEX_COMMANDS, Profile
from predimem.recording import marks, topics
from predimem.units import to_seconds

ENOUGH = 150  # images of one camera, by when every other sensor should have spoken
# The topics of AgileX's own software, for a left and a right arm: the followers' states, and their targets.
AGILEX = (
    (("/puppet/joint_left", "/puppet/joint_right"), ("/master/joint_left", "/master/joint_right")),
    (("/joint_states_single_l", "/joint_states_single_r"), ("/joint_states_l", "/joint_states_r")),
    (
        ("/left/joint_states_single", "/right/joint_states_single"),
        ("/left/joint_ctrl_single", "/right/joint_ctrl_single"),
    ),
)


@dataclass(frozen=True)
class Wiring:
    """One topic for all joints, read by name; or one for each arm."""

    profile: Profile
    cameras: dict[str, str]  # their topics, by name
    states: tuple[str, ...]
    commands: tuple[str, ...] = ()  # for each arm, if the states are


@dataclass(frozen=True)
class Survey:
    wiring: Wiring
    begin: marks.Begin | None
    period: int  # of the cameras
    by_arrival: bool  # the stamps are not to be trusted
    delay: int  # from a stamp to the bag's time


class _Heard:
    def __init__(self, records: Iterable[Record]) -> None:
        self.types: dict[str, str] = {}
        self.times: dict[str, list[tuple[int, int]]] = defaultdict(list)  # stamp and arrival
        self.names: dict[str, set[str]] = defaultdict(set)
        self.begin: marks.Begin | None = None
        for record in records:
            self.types[record.topic] = record.type
            with contextlib.suppress(decoding.MessageError):
                if self._is_enough(record):
                    return

    def _is_enough(self, record: Record) -> bool:
        if record.topic == marks.TOPIC and record.type == decoding.STRING and not self.begin:
            mark = read_mark(decoding.decode(record).data)
            self.begin = mark if isinstance(mark, marks.Begin) else None
        elif record.type in (decoding.IMAGE, decoding.COMPRESSED, decoding.JOINT_STATE):
            times = self.times[record.topic]
            if len(times) < ENOUGH:
                message = decoding.decode(record)
                times.append((decoding.stamp_of(message), record.time))
                self.names[record.topic].update(getattr(message, "name", ()))
            return record.type != decoding.JOINT_STATE and len(times) >= ENOUGH and bool(any(self.names.values()))
        return False

    def delay(self, topic: str) -> int:
        return statistics.median_low(arrival - stamp for stamp, arrival in self.times[topic])

    def period(self, cameras: Iterable[str], *, by_arrival: bool = False) -> float | None:
        """The mean of the usual intervals, since a median would follow the jitter and a mean the gaps."""
        steps = [b[by_arrival] - a[by_arrival] for topic in cameras for a, b in pairwise(self.times[topic])]
        usual = statistics.median_low(steps or [0])
        return statistics.mean(step for step in steps if 0 <= step < 1.75 * usual) if usual > 0 else None


def read_mark(text: str) -> marks.Mark:
    try:
        content = json.loads(text)
        if isinstance(content, dict) and isinstance(content.get("version"), int) and content["version"] > 1:
            raise SourceError(f"its marks have version {content['version']}; upgrade PrediMem")
        return marks.AnyMark.model_validate(content).root
    except (ValueError, RecursionError) as error:
        raise decoding.MessageError(f"{text!r:.60} is not a mark") from error


def survey(records: Iterable[Record], reading: Reading) -> Survey:
    heard = _Heard(records)
    if heard.begin:
        profiles: Sequence[Profile] = [validate(Profile, heard.begin.profile, "the profile that it holds")]
    else:
        profiles = [reading.options.profile] if reading.options.profile else reading.shipped
    wiring = _choose(heard, profiles, reading)
    profile, cameras = wiring.profile, list(wiring.cameras.values())
    if heard.begin:  # our recorder has put every stamp on one clock
        return Survey(wiring, heard.begin, profile.camera_period, by_arrival=False, delay=0)

    skew = _skew(heard, wiring)
    if skew:
        reading.warn(f"{skew}; the time of arrival is used")
    period, measured = profile.camera_period, heard.period(cameras, by_arrival=bool(skew))
    if measured and abs(measured - period) > 0.1 * period:
        rate = 1e9 / measured
        rate = round(rate) if rate >= 1 and abs(rate - round(rate)) < 0.03 * rate else float(f"{rate:.3g}")
        period = round(1e9 / rate)
        reading.warn(f"its cameras run at {rate:g} Hz, and those of {profile.name} at {profile.rates.camera:g}")
    return Survey(wiring, None, period, bool(skew), 0 if skew else heard.delay(wiring.states[0]))


def _choose(heard: _Heard, profiles: Sequence[Profile], reading: Reading) -> Wiring:
    if not heard.types:
        raise SourceError("it holds no message")
    fits = [wiring for profile in profiles if (wiring := _wiring(heard, profile, raw=reading.options.lossless))]
    if not fits:
        raise SourceError(
            f"{_mismatch(heard, profiles)}; give --profile with its topics: {listing(sorted(heard.types))}"
        )

    def misfit(wiring: Wiring) -> tuple[int, bool, float]:
        """The robot and its twin have the same topics, and cameras of different rates."""
        measured = heard.period(wiring.cameras.values()) or heard.period(wiring.cameras.values(), by_arrival=True)
        off = abs(math.log((measured or wiring.profile.camera_period) / wiring.profile.camera_period))
        return -len(wiring.cameras), off > 0.1, wiring.profile.name.endswith("_emulated")

    best = min(fits, key=misfit)
    for camera in best.profile.cameras:
        if camera.name not in best.cameras and not reading.options.cameras:
            reading.warn(f"it has no images on {camera.topic}, so the episode lacks {camera.name}")
    return Wiring(
        best.profile, {name: best.cameras[name] for name in reading.cameras(best.cameras)}, best.states, best.commands
    )


def _cameras(heard: _Heard, profile: Profile, *, raw: bool) -> dict[str, str]:
    found = {}
    for camera in profile.cameras:
        choices = [topics.compressed(camera.topic), camera.topic]
        for topic in reversed(choices) if raw else choices:
            if heard.times.get(topic) and heard.types[topic] != decoding.JOINT_STATE:
                found[camera.name] = topic
                break
    return found


def _wiring(heard: _Heard, profile: Profile, *, raw: bool) -> Wiring | None:
    if not (cameras := _cameras(heard, profile, raw=raw)):
        return None
    for topic in (profile.topics.joint_states, AGILEX_COMMANDS):
        if set(profile.joint_names) <= heard.names.get(topic, set()):
            return Wiring(profile, cameras, (topic,))
    own = tuple(arm.states or "" for arm in profile.arms), tuple(arm.commands or "" for arm in profile.arms)
    for states, commands in (own, *(AGILEX if len(profile.arms) == 2 else ())):
        if states and all(
            heard.types.get(topic) == decoding.JOINT_STATE and heard.times.get(topic) for topic in states
        ):
            return Wiring(profile, cameras, states, commands)
    return None


def _mismatch(heard: _Heard, profiles: Sequence[Profile]) -> str:
    profile = next((each for each in profiles if _cameras(heard, each, raw=False)), None)
    if profile is None:
        return f"it has no images on {profiles[0].cameras[0].topic} or another camera's topic"
    topic = next((each for each in (profile.topics.joint_states, AGILEX_COMMANDS) if heard.names.get(each)), None)
    if topic is None:
        return f"it has no joint states on {profile.topics.joint_states} or on each arm's topic"
    lacking = next(name for name in profile.joint_names if name not in heard.names[topic])
    return f"{topic} lacks {lacking} of the profile {profile.name}, and has {listing(sorted(heard.names[topic]))}"


def _skew(heard: _Heard, wiring: Wiring) -> str:
    """Stamps may be far from the bag's times, as a simulation's are, if they are so together."""
    sensors = [*wiring.states, *wiring.cameras.values()]
    for topic in sensors:
        stamps = {stamp for stamp, _ in heard.times[topic]}
        if len(stamps) == 1 < len(heard.times[topic]):
            return f"the stamps of {topic} {'are zero' if stamps == {0} else 'never change'}"

    def delays(topic: str) -> int:
        """Against the joint states that arrived around each message, since a simulation's clock drifts."""
        joints = heard.times[wiring.states[0]]
        during = [time for time in heard.times[topic] if time[1] <= joints[-1][1]] or heard.times[topic][:1]
        nearest = [min(joints, key=lambda joint: abs(joint[1] - arrival)) for _, arrival in during]
        return statistics.median_low((a[0] - a[1]) - (b[0] - b[1]) for a, b in zip(during, nearest, strict=True))

    offsets = {topic: delays(topic) for topic in sensors}
    usual = statistics.median_low(offsets[topic] for topic in wiring.cameras.values())
    for topic, offset in offsets.items():
        # A camera's stamp is its exposure's, and so some way behind a joint state's that arrives with it.
        if abs(offset - usual) > (MAX_SKEW if topic in wiring.cameras.values() else 5 * MAX_SKEW):
            return f"the stamps of {topic} are {round(to_seconds(offset - usual), 2):+g} s off"
    return ""
