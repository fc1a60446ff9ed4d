"""One bag as an episode."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from predimem.core import marks
from predimem.core.units import NEVER, SECOND, to_seconds
from predimem.data.importers.bags import decoding
from predimem.data.importers.bags.clocks import BagTiming, judge_clocks, without_setbacks
from predimem.data.importers.bags.frames import FrameMatcher
from predimem.data.importers.bags.graph_episode import GraphEpisode, find_episode
from predimem.data.importers.bags.storage import BagFiles, Record
from predimem.data.importers.bags.survey import Survey, read_mark, survey
from predimem.data.importers.bags.tracks import Tracks
from predimem.data.importers.source import ReadContext, SourceEpisode, SourceError

MAX_MARKS = 100_000
Kind = Literal["correction", "takeover"]


def read_bag(files: Sequence[Path], reading: ReadContext) -> SourceEpisode:
    bag = BagFiles(files, reading.scratch, reading.warn)
    found = survey(bag, reading)
    episode = None
    if found.graph and not found.begin:
        with contextlib.closing(bag.records(as_written=True)) as records:
            episode = find_episode(records, reading.warn)
    during = episode.during if episode else iter
    if found.begin:  # our recorder has put every stamp on one steady clock
        timing = BagTiming(found.wiring.profile.camera_period)
    else:
        with contextlib.closing(bag.records(as_written=True)) as records:
            timing = judge_clocks(during(records), found.wiring, reading)
    listener = _BagReader(found, episode, timing, reading)
    with contextlib.closing(bag.records(as_written=timing.set_back)) as records:
        for record in without_setbacks(during(records)) if timing.set_back else during(records):
            listener.hear(record)
    return listener.take()


class _BagReader:
    def __init__(self, found: Survey, episode: GraphEpisode | None, timing: BagTiming, reading: ReadContext) -> None:
        self._episode = episode
        self._found = found
        self._timing = timing
        self._reading = reading
        self._cameras = {topic: name for name, topic in found.wiring.cameras.items()}
        start = found.begin.stamp if found.begin else None
        self._frames = FrameMatcher(list(found.wiring.cameras), timing.period, start, reading)
        self._tracks = Tracks(found.wiring, ours=bool(found.begin))
        self._marks: list[marks.Mark] = []
        self._malformed: Counter[str] = Counter()
        self._causes: dict[str, str] = {}

    def hear(self, record: Record) -> None:
        track = self._tracks.by_topic.get(record.topic)
        try:
            if record.topic in self._cameras and record.type in (decoding.IMAGE, decoding.COMPRESSED):
                message = decoding.decode(record)
                stamp = record.time if self._timing.by_arrival else decoding.stamp_of(message)
                self._frames.add(self._cameras[record.topic], stamp, decoding.picture_of(message), len(message.data))
            elif track is not None and record.type in track.types:
                message = decoding.decode(record)
                stamped = hasattr(message, "header") and not self._timing.by_arrival
                stamp = decoding.stamp_of(message) if stamped else record.time
                track.add(message, stamp, stamp if self._found.begin else record.time)
            elif record.topic == marks.TOPIC and record.type == decoding.STRING:
                self._mark(read_mark(decoding.decode(record).data), record.time)
        except decoding.BagMessageError as error:
            self._malformed[record.topic] += 1
            self._causes.setdefault(record.topic, str(error))

    def _mark(self, mark: marks.Mark, time: int) -> None:
        if len(self._marks) >= MAX_MARKS:
            raise SourceError(f"it has more marks than the limit of {MAX_MARKS:,}")
        begin = self._found.begin
        if not begin:
            if self._episode is None or self._episode.owns(mark):
                self._marks.append(mark.model_copy(update={"stamp": time}))
        elif isinstance(mark, marks.Begin) and mark.stamp != begin.stamp:
            self._reading.warn("it holds several recordings, and only the first is imported")
        elif isinstance(mark, marks.End) and mark.stamp >= begin.stamp:
            self._frames.end = min(self._frames.end, mark.stamp)
        else:
            self._marks.append(mark)

    def take(self) -> SourceEpisode:
        found, reading, begin = self._found, self._reading, self._found.begin
        problems = [
            f"{count} messages on {topic} are left out: {self._causes[topic]}"
            for topic, count in self._malformed.items()
        ]
        for problem in problems:
            reading.warn(problem)
        stamps, start, end = self._frames.finish(), self._frames.start, self._frames.end
        if start is None or not len(stamps):
            raise SourceError("; ".join(["its cameras never have images of the same moment", *problems]))
        if begin and end == NEVER:
            reading.warn("the recording has no end mark, so its task may be unfinished")
        frames = stamps.min(axis=1)
        authors = {mark.by for mark in self._marks if isinstance(mark, marks.SubtaskMark)}
        rollout = begin.rollout if begin else bool(authors - {"operator"})
        try:
            last = min(end, int(frames[-1]) + self._timing.period)
            motion = self._tracks.motion(start, last, frames, reading, rollout=rollout)
        except SourceError as error:
            raise SourceError("; ".join([str(error), *problems])) from None
        said = self._marks
        if not begin:  # they have their time of arrival
            placed = self._tracks.stamps_at([mark.stamp for mark in said])
            said = [mark.model_copy(update={"stamp": stamp}) for mark, stamp in zip(said, placed, strict=True)]
        said = sorted((mark for mark in said if mark.stamp <= end), key=lambda mark: mark.stamp)
        take = SourceEpisode(
            period=to_seconds(self._timing.period),
            frame_times=(frames - start) / SECOND,
            camera_times=(stamps - start) / SECOND,
            motion=motion,
            profile=found.wiring.profile,
            subtasks=_subtasks_of(said, start),
            labelled_by=_labelled_by(said),
            failures=[to_seconds(mark.stamp - start) for mark in said if isinstance(mark, marks.Failure)],
            interventions=_interventions_of(said, start),
            rollout=rollout,
        )
        if not begin:
            return replace(take, instruction=self._episode.instruction if self._episode else "")
        return replace(
            take,
            task=begin.task,
            instruction=begin.instruction,
            seed=begin.seed,
            follow=begin.follow,
            firmware=begin.firmware,
        )


def _subtasks_of(said: Sequence[marks.Mark], start: int) -> list[tuple[float, str]]:
    """An operator who marks a subtask again means a second one; a planner that repeats itself does not."""
    named = [mark for mark in said if isinstance(mark, marks.SubtaskMark)]
    return [
        (to_seconds(mark.stamp - start), mark.subtask)
        for before, mark in zip([None, *named], named, strict=False)
        if mark.by == "operator" or not before or mark.subtask != before.subtask
    ]


def _labelled_by(said: Sequence[marks.Mark]) -> str:
    authors = {
        "planner" if mark.by == "planner" else "operator" for mark in said if isinstance(mark, marks.SubtaskMark)
    }
    return " and ".join(sorted(authors, reverse=True))


def _interventions_of(said: Sequence[marks.Mark], start: int) -> list[tuple[Kind, float, float]]:
    interventions: list[tuple[Kind, float, float]] = []
    since: dict[Kind, float] = {}
    for mark in said:
        if isinstance(mark, marks.Takeover | marks.SubtaskMark):
            kind: Kind = "takeover" if isinstance(mark, marks.Takeover) else "correction"
            time = to_seconds(mark.stamp - start)
            if mark.active if isinstance(mark, marks.Takeover) else mark.by == "correction":
                since.setdefault(kind, time)
            elif kind in since and (isinstance(mark, marks.Takeover) or mark.by == "planner"):
                interventions.append((kind, since.pop(kind), time))
    interventions += [(kind, time, math.inf) for kind, time in since.items()]
    return sorted(interventions, key=lambda each: each[1])
