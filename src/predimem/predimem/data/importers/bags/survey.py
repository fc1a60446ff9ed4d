"""A look at a bag's first seconds: whose robot it is, and on which topics."""

import contextlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from predimem.core import marks
from predimem.core.config import validate
from predimem.core.profile import AGILEX_COMMANDS, Profile
from predimem.data.importers.bags import decoding
from predimem.data.importers.bags.storage import BagFiles, Record
from predimem.data.importers.source import ReadContext, SourceError, listing
from predimem.data.recording import topics
from predimem.observation.compressed import lost_colour, problem_with

ENOUGH = 150  # images of one camera, by when every other sensor should have spoken
_OURS = "/predimem/"  # what comes before it in a topic is a graph's namespace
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
class BagTopics:
    """One topic for all joints, read by name; or one for each arm."""

    profile: Profile
    cameras: dict[str, str]  # their topics, by name
    states: tuple[str, ...]
    commands: tuple[str, ...] = ()  # for each arm, if the states are


@dataclass(frozen=True)
class Survey:
    wiring: BagTopics
    begin: marks.Begin | None
    graph: bool  # whether it has topics of our graph's own


class _Heard:
    def __init__(self, records: Iterable[Record]) -> None:
        self.types: dict[str, str] = {}
        self.times: dict[str, list[tuple[int, int]]] = defaultdict(list)  # images' stamps and arrivals
        self.names: dict[str, set[str]] = defaultdict(set)
        self.unfit: set[str] = set()  # compressed topics that are worse than their raw ones
        self.grey: dict[str, str] = {}  # the formats of those that have lost their colours
        self.begin: marks.Begin | None = None
        for record in records:
            self.types[record.topic] = record.type
            with contextlib.suppress(decoding.BagMessageError):
                if self._is_enough(record):
                    return

    def _is_enough(self, record: Record) -> bool:
        if record.topic == marks.TOPIC and record.type == decoding.STRING and not self.begin:
            mark = read_mark(decoding.decode(record).data)
            self.begin = mark if isinstance(mark, marks.Begin) else None
        elif record.type == decoding.JOINT_STATE:
            names = decoding.decode(record).name
            self.names[record.topic].update(names)
        elif record.type in decoding.SENSORS:
            times = self.times[record.topic]
            if len(times) < ENOUGH:
                message = decoding.decode(record)
                times.append((decoding.stamp_of(message), record.time))
                if record.type == decoding.COMPRESSED and len(times) == 1:
                    self._judge_format(record.topic, bytes(message.data), message.format)
            return len(times) >= ENOUGH and any(self.names.values())
        return False

    def _judge_format(self, topic: str, data: bytes, format_: str) -> None:
        if lost_colour(format_):
            self.grey[topic] = format_
        if topic in self.grey or problem_with(data, format_):
            self.unfit.add(topic)

    def period(self, cameras: Iterable[str], *, by_arrival: bool = False) -> float | None:
        return mean_period(np.array(self.times[topic])[:, int(by_arrival)] for topic in cameras)


def mean_period(cameras: Iterable[NDArray[np.int64]]) -> float | None:
    """The mean of the usual intervals, since a median would follow the jitter and a mean the gaps."""
    steps = np.concatenate([np.diff(times) for times in cameras])
    usual = np.quantile(steps, 0.5, method="lower") if len(steps) else 0
    return float(steps[(steps >= 0) & (steps < 1.75 * usual)].mean()) if usual > 0 else None


def read_mark(text: str) -> marks.Mark:
    try:
        content = json.loads(text)
        if isinstance(content, dict) and isinstance(content.get("version"), int) and content["version"] > 1:
            raise SourceError(f"its marks have version {content['version']}; upgrade PrediMem")
        return marks.AnyMark.model_validate(content).root
    except (ValueError, RecursionError) as error:
        raise decoding.BagMessageError(f"{text!r:.60} is not a mark") from error


def survey(bag: BagFiles, reading: ReadContext) -> Survey:
    """Also narrows the bag to its robot's namespace."""
    heard = _listen(bag)
    if namespace := _namespace(heard, reading.options.namespace):
        bag.namespace = namespace
        heard = _listen(bag)
    if heard.begin:
        profiles: Sequence[Profile] = [validate(Profile, heard.begin.profile, "the profile that it holds")]
    else:
        profiles = [reading.options.profile] if reading.options.profile else reading.shipped
    wiring = _choose(heard, profiles, reading)
    for topic in wiring.cameras.values():
        if topic in heard.grey:
            reading.warn(f"{topic} was made grey by its driver ({heard.grey[topic]:.80}); record the raw topic")
    return Survey(wiring, heard.begin, any(topic.startswith(_OURS) for topic in heard.types))


def _listen(bag: BagFiles) -> _Heard:
    with contextlib.closing(bag.records()) as records:
        return _Heard(records)


def _namespace(heard: _Heard, given: str | None) -> str:
    if given and not any(topic.startswith(f"{given}/") for topic in heard.types):
        raise SourceError(f"it has no topic in the namespace {given}, and has {listing(sorted(heard.types))}")
    graphs = sorted({topic.rpartition(_OURS)[0] for topic in heard.types if _OURS in topic})
    if given is None and len(graphs) > 1:
        raise SourceError(f"it holds several robots; choose --namespace from {listing([g or '/' for g in graphs])}")
    return next(iter(graphs), "") if given is None else given


def _choose(heard: _Heard, profiles: Sequence[Profile], reading: ReadContext) -> BagTopics:
    if not heard.types:
        raise SourceError("it holds no message")
    fits = [wiring for profile in profiles if (wiring := _wiring(heard, profile, raw=reading.options.lossless))]
    if not fits:
        remedy = f"give its --namespace, or give --profile with its topics: {listing(sorted(heard.types))}"
        raise SourceError(f"{_mismatch(heard, profiles)}; {remedy}")

    def misfit(wiring: BagTopics) -> tuple[int, bool, float]:
        """The robot and its twin have the same topics, and cameras of different rates."""
        measured = heard.period(wiring.cameras.values()) or heard.period(wiring.cameras.values(), by_arrival=True)
        off = abs(math.log((measured or wiring.profile.camera_period) / wiring.profile.camera_period))
        return -len(wiring.cameras), off > 0.1, wiring.profile.name.endswith("_emulated")

    best = min(fits, key=misfit)
    for camera in best.profile.cameras:
        if camera.name not in best.cameras and not reading.options.cameras:
            reading.warn(f"it has no images on {camera.topic}, so the episode lacks {camera.name}")
    return BagTopics(
        best.profile, {name: best.cameras[name] for name in reading.cameras(best.cameras)}, best.states, best.commands
    )


def _cameras(heard: _Heard, profile: Profile, *, raw: bool) -> dict[str, str]:
    found = {}
    for camera in profile.cameras:
        choices = [topics.compressed(camera.topic), camera.topic]
        for topic in reversed(choices) if raw or choices[0] in heard.unfit else choices:
            if heard.times.get(topic):
                found[camera.name] = topic
                break
    return found


def _wiring(heard: _Heard, profile: Profile, *, raw: bool) -> BagTopics | None:
    if not (cameras := _cameras(heard, profile, raw=raw)):
        return None
    for topic in (profile.topics.joint_states, AGILEX_COMMANDS):
        if set(profile.joint_names) <= heard.names.get(topic, set()):
            return BagTopics(profile, cameras, (topic,))
    own = tuple(arm.states or "" for arm in profile.arms), tuple(arm.commands or "" for arm in profile.arms)
    for states, commands in (own, *(AGILEX if len(profile.arms) == 2 else ())):
        if states and all(topic in heard.names for topic in states):
            return BagTopics(profile, cameras, states, commands)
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
