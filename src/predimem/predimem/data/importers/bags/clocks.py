"""Whether a bag's stamps can be trusted, from its first message to its last."""

import array
import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from predimem.core.units import to_seconds
from predimem.data.importers.bags import decoding
from predimem.data.importers.bags.storage import Record
from predimem.data.importers.bags.survey import ENOUGH, BagTopics, mean_period
from predimem.data.importers.bags.tracks import Stamps, nearest
from predimem.data.importers.source import ReadContext, SourceError
from predimem.observation.skew import MAX_SKEW, SAMPLES, find_jump


@dataclass(frozen=True)
class BagTiming:
    period: int  # of the cameras
    by_arrival: bool = False  # the stamps are not to be trusted
    set_back: bool = False  # the recorder's clock was, so only the files' order says what came first


@dataclass(frozen=True, eq=False)
class _Publisher:
    topic: str
    stamps: Stamps
    arrivals: Stamps

    @property
    def back(self) -> int:
        """How far the recorder's clock ever went back from one message to the next."""
        return -int(np.diff(self.arrivals).min(initial=0))


def judge_clocks(as_written: Iterable[Record], wiring: BagTopics, reading: ReadContext) -> BagTiming:
    heard = _publishers(as_written, wiring)
    cameras = [each for each in heard if each.topic in wiring.cameras.values()]
    joints = [each for each in heard if each.topic in wiring.states]
    if not (cameras and joints):  # what they lack is said when they are read
        return BagTiming(wiring.profile.camera_period)
    worst = max(heard, key=lambda each: each.back)
    if set_back := worst.back > MAX_SKEW:
        amount = f"{to_seconds(worst.back):.2f} s"
        if not all(each.back for each in (*cameras, joints[0])):
            raise SourceError(f"the bag's own times go back by {amount} on {worst.topic}, and not on every topic")
        reading.warn(f"the recorder's clock, and any stamps from it, went back by {amount}; the bag is read as written")
    elif fault := _stuck(heard) or _jump(cameras, joints) or _skew(cameras, joints):
        reading.warn(f"{fault}; the time of arrival is used")
    by_arrival = bool(set_back or fault)

    profile = wiring.profile
    period = profile.camera_period
    measured = mean_period(each.arrivals if by_arrival else each.stamps for each in cameras)
    if measured and abs(measured - period) > 0.1 * period:
        rate = 1e9 / measured
        rate = round(rate) if rate >= 1 and abs(rate - round(rate)) < 0.03 * rate else float(f"{rate:.3g}")
        period = round(1e9 / rate)
        reading.warn(f"its cameras run at {rate:g} Hz, and those of {profile.name} at {profile.rates.camera:g}")
    if not by_arrival and (doubt := _falls_behind(cameras, period)):
        reading.warn(doubt)
    return BagTiming(period, by_arrival, set_back)


def without_setbacks(as_written: Iterable[Record]) -> Iterator[Record]:
    """Wherever the recorder's clock was set back, the times go on from the latest."""
    shift, latest = 0, 0
    last: dict[str, int] = {}
    for record in as_written:
        if record.time + shift < last.get(record.topic, 0) - MAX_SKEW // 2:
            shift = latest + 1 - record.time
        last[record.topic] = record.time + shift
        latest = max(latest, record.time + shift)
        yield record._replace(time=record.time + shift)


def _publishers(records: Iterable[Record], wiring: BagTopics) -> list[_Publisher]:
    """The busiest first. Those that share the joints' topic are told apart by the joints that they name."""
    times: dict[tuple[str, frozenset[str]], array.array[int]] = defaultdict(lambda: array.array("q"))
    wanted, joints = {*wiring.states, *wiring.cameras.values()}, frozenset(wiring.profile.joint_names)
    for record in records:
        if record.topic in wanted and record.type in decoding.SENSORS:
            with contextlib.suppress(decoding.BagMessageError):
                message = decoding.decode(record)
                shared = record.type == decoding.JOINT_STATE and not wiring.commands
                named = joints.intersection(message.name if shared else ())
                if named or not shared:
                    times[record.topic, named].extend((decoding.stamp_of(message), record.time))
    found = [_Publisher(topic, *np.array(pairs).reshape(-1, 2).T) for (topic, _), pairs in times.items()]
    return sorted(found, key=lambda each: -len(each.stamps))


def _stuck(heard: Sequence[_Publisher]) -> str:
    for each in heard:
        if len(each.stamps) > 1 and (each.stamps == each.stamps[0]).all():
            return f"the stamps of {each.topic} {'never change' if each.stamps[0] else 'are zero'}"
    return ""


def _jump(cameras: Sequence[_Publisher], joints: Sequence[_Publisher]) -> str:
    start = min(each.arrivals[0] for each in (*cameras, *joints))
    for each in (*cameras, *joints):
        # Half a period is enough to pair a camera's image with the wrong ones.
        period = mean_period([each.stamps]) if each in cameras else None
        if found := find_jump(each.stamps, each.arrivals, round(period / 2) if period else MAX_SKEW):
            index, amount = found
            what = "stop" if each.stamps[index] == each.stamps[index - 1] else f"jump by {_seconds(amount)}"
            return f"the stamps of {each.topic} {what} at {to_seconds(int(each.arrivals[index] - start)):.1f} s"
    return ""


def _skew(cameras: Sequence[_Publisher], joints: Sequence[_Publisher]) -> str:
    """Stamps may be far from the bag's times, as a simulation's are, if they are so together.

    A clock that does not jump is furthest off at one end. In between, an offset is a backlog, and the stamps are right.
    """
    reference, heard = joints[0], (*cameras, *joints)

    def offsets(each: _Publisher) -> Stamps:
        """Against the joint states that arrived around each message, since a simulation's clock drifts."""
        during = np.flatnonzero((each.arrivals >= reference.arrivals[0]) & (each.arrivals <= reference.arrivals[-1]))
        own = during if len(during) else nearest(each.arrivals, reference.arrivals[:1])
        near = nearest(reference.arrivals, each.arrivals[own])
        return (each.stamps - each.arrivals)[own] - (reference.stamps - reference.arrivals)[near]

    measured = [offsets(each) for each in heard]
    for part, when in ((slice(ENOUGH), ""), (slice(-ENOUGH, None), " by the end")):
        typical = [int(np.quantile(each[part], 0.5, method="lower")) for each in measured]
        usual = int(np.quantile(typical[: len(cameras)], 0.5, method="lower"))
        for each, offset in zip(heard, typical, strict=True):
            # A camera's stamp is its exposure's, and so some way behind a joint state's that arrives with it.
            if abs(offset - usual) > (MAX_SKEW if each in cameras else 5 * MAX_SKEW):
                return f"the stamps of {each.topic} are {_seconds(offset - usual)} off{when}"
        for each, offset in zip(joints, typical[len(cameras) :], strict=True):
            if abs(offset) > MAX_SKEW:
                return f"the stamps of {each.topic} are {_seconds(offset)} off the other joints'{when}"
    return ""


def _falls_behind(cameras: Sequence[_Publisher], period: int) -> str:
    """A clock that is set back by just the images that are lost leaves even stamps, and so does a queue that grows."""
    delays = [each.arrivals - each.stamps for each in cameras]
    growth = [int(delay[-SAMPLES:].min() - delay[:SAMPLES].min()) for delay in delays]
    if abs(min(growth)) > period / 2 or max(growth) - min(growth) < 0.75 * period:
        return ""
    return (
        f"by the end, {cameras[int(np.argmax(growth))].topic} arrives {to_seconds(max(growth)):.2f} s later for its "
        "stamps; they are used, so if its clock was set back, its pictures are paired with those of a frame earlier"
    )


def _seconds(amount: int) -> str:
    return f"{round(to_seconds(amount), 2):+g} s"
