"""One episode while it is recorded."""

from collections.abc import Callable
from dataclasses import dataclass

from predimem.core import marks
from predimem.core.profile import Profile
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.data.recording import cdr, topics
from predimem.data.recording.bag import Bag
from predimem.data.recording.gaps import FrameTimes, Gap
from predimem.data.recording.job import RecordingSummary
from predimem.data.recording.write_queue import WriteQueue

SLOW = 0.85  # of a camera's rate
LISTED_GAPS = 3


@dataclass(frozen=True)
class BagEntry:
    """A message on its way into a bag."""

    topic: str
    time: int
    data: bytes
    original: int = 0  # its own stamp
    camera: str = ""
    work: Callable[[bytes], bytes] | None = None  # what is still to be done to `data`


def bag_kinds(profile: Profile) -> dict[str, str]:
    """The type of each topic of a bag."""
    kinds = {topics.compressed(camera.topic): cdr.COMPRESSED for camera in profile.cameras}
    kinds |= dict.fromkeys((profile.topics.joint_states, topics.COMMANDS, topics.LEADERS), cdr.JOINTS)
    if profile.base:
        kinds |= {profile.base.odometry: cdr.ODOMETRY, topics.BASE_COMMANDS: cdr.STAMPED_TWIST}
    return kinds | {marks.TOPIC: cdr.TEXT}


class ActiveRecording:
    def __init__(self, name: str, bag: Bag, begin: marks.Begin, profile: Profile, plan: tuple[str, ...]) -> None:
        self.name = name
        self.begin = begin
        self.end = NEVER
        self.queue = WriteQueue(bag)
        self.subtasks: list[marks.SubtaskMark] = []
        self._problems: dict[str, str] = {}
        self._plan = plan
        self._marked = 0
        self._profile = profile
        self._frames = {camera: FrameTimes(profile.camera_period, begin.stamp) for camera in profile.camera_names}
        self._joints = begin.stamp
        self._silence = 0  # of the joints, at its longest
        self._mark(begin)

    @property
    def upcoming(self) -> str:
        """The plan's next subtask, if there is one."""
        return self._plan[self._marked] if self._marked < len(self._plan) else ""

    @property
    def subtask(self) -> str:
        return self.subtasks[-1].subtask if self.subtasks else ""

    @property
    def caught_up(self) -> bool:
        """Whether the joints and every camera have come as far as the end."""
        lasts = (self._joints, *(times.last for times in self._frames.values()))
        return self.end - min(lasts) < 2 * self._profile.camera_period

    def advance(self, stamp: int) -> None:
        self._mark(marks.SubtaskMark(stamp=stamp, subtask=self.upcoming))
        self._marked += 1

    def fail(self, stamp: int) -> None:
        self._mark(marks.Failure(stamp=stamp))

    def hear(self, mark: marks.SubtaskMark | marks.Takeover) -> None:
        """The monitor repeats what it is told of the operator's marks, and those are here already."""
        operators = isinstance(mark, marks.SubtaskMark) and mark.by == "operator" and mark.subtask
        if operators not in self._plan[: self._marked]:
            self._mark(mark)

    def _mark(self, mark: marks.Mark) -> None:
        if isinstance(mark, marks.SubtaskMark):
            self.subtasks.append(mark)
        self.queue.put(marks.TOPIC, mark.stamp, cdr.text(mark.model_dump_json()), mark.stamp, None)

    def note(self, subject: str, problem: str) -> None:
        """For the summary, which has each subject's first."""
        self._problems.setdefault(subject, problem)

    def add(self, entry: BagEntry) -> None:
        if not self.begin.stamp <= entry.time <= self.end:
            return
        if entry.camera:
            if self.queue.full:
                self.note("queue", "the CPU or the disk did not keep up, so frames were dropped")
                return
            self._frames[entry.camera].add(entry.time, entry.original)
        elif entry.topic == self._profile.topics.joint_states:
            self._silence, self._joints = max(self._silence, entry.time - self._joints), entry.time
        self.queue.put(entry.topic, entry.time, entry.data, entry.original or entry.time, entry.work)

    def missing(self, camera: str, now: int) -> int:
        return sum(gap.frames for gap in self._frames[camera].gaps(min(now, self.end)))

    def finish(self, now: int, cut_short: str = "") -> RecordingSummary:
        self.end = max(self.begin.stamp, min(self.end, now))
        if not cut_short:
            self._mark(marks.End(stamp=self.end))
        self.queue.close()
        return RecordingSummary(
            name=self.name,
            seed=self.begin.seed,
            seconds=to_seconds(self.end - self.begin.stamp),
            frames={camera: len(times) for camera, times in self._frames.items()},
            missing={camera: self.missing(camera, now) for camera in self._frames},
            subtasks=tuple(mark.subtask for mark in self.subtasks),
            size=self.queue.written,
            warnings=(*filter(None, map(self._camera_warning, self._frames)), *self._other_warnings()),
            cut_short=f"writing failed: {self.queue.failure}" if self.queue.failure else cut_short,
        )

    def _camera_warning(self, camera: str) -> str:
        times, seconds = self._frames[camera], to_seconds(self.end - self.begin.stamp)
        if gaps := times.gaps(self.end):
            return f"{camera}: {_describe(gaps)}"
        if len(times) + 2 < SLOW * seconds * (rate := self._profile.rates.camera):
            return f"{camera} ran at {len(times) / seconds:.1f} Hz, and the profile says {rate:g}"
        return ""

    def _other_warnings(self) -> list[str]:
        warnings = list(self._problems.values())
        if (silence := max(self._silence, self.end - self._joints)) > to_ns(self._profile.timeouts.joints):
            warnings.append(f"no joint state came for {to_seconds(silence):.1f} s")
        if self.upcoming:
            warnings.append(f"the subtask {self.upcoming!r} was never marked")
        return warnings


def _describe(gaps: list[Gap]) -> str:
    total = sum(gap.frames for gap in gaps)
    listed = ", ".join(f"{gap.frames} at {to_seconds(gap.at):.2f} s" for gap in gaps[:LISTED_GAPS])
    more = ", ..." if len(gaps) > LISTED_GAPS else ""
    return f"{total} {'frame is' if total == 1 else 'frames are'} missing ({listed}{more})"
