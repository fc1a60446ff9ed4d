"""The recorder's decisions: when an episode begins and ends, what goes into it, and what the operator is told."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import pydantic

from predimem.core import marks
from predimem.core.errors import PrediMemError, RefusedError
from predimem.core.messages import DONE, Episode, Phase
from predimem.core.profile import Profile
from predimem.core.units import NEVER, SECOND, to_ns, to_seconds
from predimem.data.recording import cdr, topics
from predimem.data.recording.active_recording import ActiveRecording, BagEntry, bag_kinds
from predimem.data.recording.bag import Bag, McapBag
from predimem.data.recording.bag_folder import RESERVE, BagFolder
from predimem.data.recording.intake import Intake, Received, RecordedTopic
from predimem.data.recording.job import RecorderJob, RecorderStatus, RecordingSummary, StreamStatus

LOW_DISK = 5.0  # minutes
BEHIND = 0.5  # seconds
LEAD_IN = SECOND  # an episode's first images may overtake the word that it has begun
LINGER = SECOND // 4  # and its last ones may trail the word that it has ended
RESEND = 7 * SECOND  # Fast DDS sends a lost message again at its writer's heartbeat, by default every 3 s


class BagWriter(Protocol):
    name: str

    def prepare(self) -> str:
        """Called often between episodes. Returns why a bag cannot be opened yet, if it cannot."""

    def open(self, folder: Path, kinds: Mapping[str, str]) -> Bag: ...


class BuiltinWriter:
    name = "builtin"

    def __init__(self, namespace: str = "") -> None:
        self._namespace = namespace

    def prepare(self) -> str:
        return ""

    def open(self, folder: Path, kinds: Mapping[str, str]) -> Bag:
        return McapBag(folder, kinds, self._namespace)


class Recorder:
    """Every `wall` is the robot's clock, which in simulation serves only to wait by.

    Args:
        subtasks: Gives a seed's list, for the operator to mark.
    """

    def __init__(  # noqa: PLR0913
        self,
        job: RecorderJob,
        profile: Profile,
        *,
        intake: Intake,
        bags: BagFolder,
        writer: BagWriter,
        subtasks: Callable[[int], Sequence[str]],
    ) -> None:
        self.last: RecordingSummary | None = None
        self.sources: Sequence[RecordedTopic] = ()
        self.unheard = "starting"  # a topic that nobody publishes
        self.tell: Callable[[], None] = lambda: None  # called when an episode has ended
        self._job = job
        self._profile = profile
        self._intake = intake
        self._bags = bags
        self._writer = writer
        self._subtasks = subtasks
        self._active: ActiveRecording | None = None
        self._lead_in: deque[BagEntry] = deque()
        self._early_marks: deque[marks.SubtaskMark | marks.Takeover] = deque(maxlen=8)
        self._word: Episode | None = None
        self._wanted = self._ending = self._discarding = False
        self._monitor = "", NEVER  # its instance, and when it was heard
        self._close_at = NEVER
        self._unprepared = "starting"
        self._warning = ""

    @property
    def recording(self) -> bool:
        return self._active is not None

    @property
    def seed(self) -> int | None:
        """The next episode's."""
        return None if self._job.seed_offset is None else self._job.seed_offset + self._bags.used + 1

    def hear(self, source: RecordedTopic, heard: Received) -> None:
        entry = self._intake.take(source, heard)
        if entry is None:
            if self._active:
                self._active.note(source.name, self._intake.problems[source.name])
            return
        if self._active:
            self._active.add(entry)
        if self._job.follows and (self._active is None or entry.time > self._active.end):
            self._lead_in.append(entry)
            now = self._intake.now(heard.arrived)
            while self._lead_in and abs(now - self._lead_in[0].time) > LEAD_IN:
                self._lead_in.popleft()

    def hear_firmware(self, told: tuple[str, ...]) -> None:
        """What the arms told their driver overrules the profile."""
        if len(told) == len(self._profile.arms) and told != self._profile.firmware:
            self._profile = self._profile.with_firmware(told)

    def hear_mark(self, text: str) -> None:
        """Only the recorder begins and ends a bag, and a mark from before its start is a replay's."""
        try:
            mark = marks.AnyMark.model_validate_json(text).root
        except pydantic.ValidationError:
            if self._active:
                self._active.note("marks", f"a message on {marks.TOPIC} was no mark, and was left out")
            return
        if isinstance(mark, marks.SubtaskMark | marks.Takeover):
            if self._active and self._active.begin.stamp <= mark.stamp <= self._active.end:
                self._active.hear(mark)
            else:
                self._early_marks.append(mark)

    def hear_episode(self, word: Episode, wall: int) -> None:
        before, self._word = self._word, word
        if not self._job.follows:
            return
        if before is None or before.episode != word.episode:
            self._finish(wall)
            self._wanted = False
            if word.phase != Phase.ENDED:
                self._follow(word)
        if self._active and word.phase == Phase.ENDED:
            self._active.end, self._close_at = min(self._active.end, word.stamp), min(self._close_at, wall + LINGER)

    def hear_monitor(self, instance: str, wall: int) -> None:
        """Its heartbeat. An episode dies with its monitor."""
        (before, _), self._monitor = self._monitor, (instance, wall)
        if before not in ("", instance) and self._following:
            self._finish(wall, "task_monitor was restarted")

    @property
    def _following(self) -> bool:
        """Whether the bag is that of an episode of the graph's which is still under way."""
        return self._job.follows and self.recording and self._close_at == NEVER

    def step(self, wall: int) -> None:
        if self._active is None:
            self._unprepared = self._writer.prepare()
        elif self._active.queue.failure or self._bags.free < RESERVE:
            self._finish(wall, "the disk is full")
        elif wall >= self._close_at:
            # A real sensor's data is as old as its arrival, so only a simulation's is worth waiting for.
            if not self._intake.simulated or self._active.caught_up or wall >= self._close_at + RESEND:
                self._finish(wall)
        elif self._following and wall - self._monitor[1] > to_ns(self._profile.timeouts.recovery):
            self._finish(wall, "task_monitor is silent")

    def close(self, wall: int) -> None:
        self._ending = True
        self._finish(wall, "" if self._close_at != NEVER else "the recorder was ended")

    def ask(self, request: str, wall: int) -> str:
        """Returns what was done, or raises `RefusedError`."""
        if request == "advance":
            request = "start" if not self._active else "next" if self._active.upcoming else "stop"
        actions = {
            "start": self._start,
            "stop": self._stop,
            "next": self._next,
            "failed": self._failed,
            "discard": self._discard,
            "restore": self._restore,
        }
        try:
            return actions[request](wall)
        except OSError as error:
            raise RefusedError(f"{error.filename or self._bags.folder}: {error.strerror}") from error

    def blocker(self, wall: int) -> str:
        needed = [source for source in self.sources if source.camera or source.kind == cdr.ODOMETRY]
        needed += [source for source in self.sources if source.topic == self._profile.topics.joint_states]
        problems = [self._intake.problems.get(source.name, "") for source in needed]
        if not self._job.follows:  # a simulation is silent until its episode begins
            now = self._intake.now(wall)
            problems += [f"nothing comes on {s.topic}" for s in needed if not self._intake.rate(s.name, now)]
        return self._bags.no_room or self.unheard or next(filter(None, problems), "") or self._unprepared

    def status(self, wall: int) -> RecorderStatus:
        active, now, free = self._active, self._intake.now(wall), self._bags.free
        seconds = to_seconds(max(0, min(now, active.end) - active.begin.stamp)) if active else 0.0
        minutes = (
            free / (active.queue.written / seconds) / 60 if active and seconds > 1 and active.queue.written else None
        )
        warnings = [self._warning, *self._intake.problems.values()]
        if active and active.queue.behind > BEHIND:
            warnings.append(f"writing is {active.queue.behind:.1f} s behind")
        if minutes is not None and minutes < LOW_DISK:
            warnings.append("the disk is nearly full")
        streams = [
            StreamStatus(
                name=source.name,
                rate=self._intake.rate(source.name, now),
                expected=self._profile.rates.camera if source.camera else None,
                missing=active.missing(source.name, now) if active and source.camera else 0,
            )
            for source in self.sources
        ]
        return RecorderStatus(
            recording=active is not None,
            discarding=self._discarding,
            wanted=self._wanted,
            blocker="" if active else self.blocker(wall),
            warning="; ".join(filter(None, warnings)),
            episode=active.name if active else self._bags.next.name,
            seed=active.begin.seed if active else self.seed,
            briefing=() if active else self._briefing(),
            seconds=seconds,
            subtask=active.subtask if active else "",
            upcoming=active.upcoming if active else "",
            streams=tuple(streams),
            free=free,
            minutes_left=minutes,
            writer=self._writer.name,
            last=self.last,
        )

    def _briefing(self) -> tuple[str, ...]:
        if self._job.task is None:
            return ()
        setup = self._job.task.draw(self.seed or 0)
        return (*setup.before, *(f"During the episode: {line}" for line in setup.during))

    def _begin(self, stamp: int, instruction: str) -> ActiveRecording:
        job, folder, seed = self._job, self._bags.next, self.seed
        plan = tuple(self._subtasks(seed or 0))
        plan += (DONE,) if plan and plan[-1] != DONE else ()
        begin = marks.Begin(
            stamp=stamp,
            task=job.name,
            instruction=instruction,
            profile=self._profile.model_dump(mode="json"),
            rollout=job.rollout,
            seed=seed,
            follow=job.follow,
            firmware=self._profile.firmware,
        )
        self._bags.used += 1
        bag = self._writer.open(folder, bag_kinds(self._profile))
        self._active = active = ActiveRecording(folder.name, bag, begin, self._profile, plan)
        self._warning = ""
        if plan:
            active.advance(stamp)
        if self._intake.leaders:
            active.add(BagEntry(topics.LEADERS, stamp, cdr.joints(stamp, self._intake.leaders)))
        return active

    def _follow(self, word: Episode) -> None:
        if word.stamp - word.started > LEAD_IN:
            self._warning = "this episode began before the recorder did, and is not recorded"
            return
        try:
            active = self._begin(word.started, word.instruction)
        except (OSError, PrediMemError) as error:
            self._warning = f"this episode is not recorded: {error}"
            return
        for mark in self._early_marks:
            if mark.stamp >= word.started:
                active.hear(mark)
        self._early_marks.clear()
        while self._lead_in:
            active.add(self._lead_in.popleft())

    def _finish(self, wall: int, cut_short: str = "") -> None:
        active, self._active, self._close_at = self._active, None, NEVER
        if active:
            self.last = active.finish(self._intake.now(wall), cut_short)
            if self._discarding:
                self._discarding = False
                try:
                    self._discard(wall)
                except OSError as error:
                    self._warning = f"{active.name} could not be discarded: {error.strerror}"
            self._unprepared = "ending" if self._ending else self._writer.prepare()
            self.tell()

    def _start(self, wall: int) -> str:
        if self._active:
            raise RefusedError(f"{self._active.name} is being recorded")
        if self._job.rollout:
            raise RefusedError("a rollout is recorded by itself; send a goal to start one")
        if blocker := self.blocker(wall):
            raise RefusedError(blocker)
        if self._job.follows or self._job.task is None:
            self._wanted = True
            return f"setting {self._bags.next.name} up"
        return f"recording {self._begin(self._intake.now(wall), self._job.task.instruction).name}"

    def _stop(self, wall: int) -> str:
        name = self._running().name
        self._finish(wall, "the rollout went on" if self._job.rollout and self._following else "")
        return f"saved {name}"

    def _next(self, wall: int) -> str:
        active = self._running()
        if not (subtask := active.upcoming):
            raise RefusedError("no subtask of the task's list is left to mark")
        active.advance(min(self._intake.now(wall), active.end))
        return subtask

    def _failed(self, wall: int) -> str:
        active = self._running()
        active.fail(min(self._intake.now(wall), active.end))
        return "marked a failed attempt"

    def _discard(self, wall: int) -> str:
        if self._active and self._job.rollout:  # the rollout goes on, and `restore` must bring all of it back
            self._bags.set_pending(self._active.name, pending=True)
            self._discarding = True
            return f"{self._active.name} will be discarded when it ends"
        self._finish(wall)
        if self.last is None or self.last.discarded:
            raise RefusedError("only this session's last episode can be discarded, and only once")
        self._bags.discard(self.last.name)
        self.last = self.last.model_copy(update={"discarded": True})
        return f"discarded {self.last.name}"

    def _restore(self, wall: int) -> str:
        if self._active and self._discarding:
            self._bags.set_pending(self._active.name, pending=False)
            self._discarding = False
            return f"{self._active.name} will be kept"
        if self.last is None or not self.last.discarded:
            raise RefusedError("the last episode was not discarded")
        self._bags.restore(self.last.name)
        self.last = self.last.model_copy(update={"discarded": False})
        return f"restored {self.last.name}"

    def _running(self) -> ActiveRecording:
        if self._active is None:
            raise RefusedError("nothing is being recorded")
        return self._active
