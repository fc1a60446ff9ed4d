"""A planner over one episode's memory. The node, `Director`, `serve`, `replay` and `swap` all drive it through here."""

import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from predimem.core.errors import AnswerError, PrediMemError
from predimem.core.messages import DONE, WATCH, Episode, Frame, Phase, Subtask, clean_subtask, same_words
from predimem.core.notes import EARLIER, NoteUpdate, clean_answer
from predimem.core.profile import Timeouts
from predimem.core.protocols import DOUBT_KINDS, MAX_DOUBT_LENGTH, Answer, Doubt, Nomination, Planner, Query
from predimem.core.settings import Settings
from predimem.core.units import Array, Image, to_ns, to_seconds
from predimem.memory.service import Memory, MemoryService, MemoryView
from predimem.observation.freeze import FreezeDetector
from predimem.runtime.trace import Call, printable


@dataclass(frozen=True)
class PlannerCall:
    """A query and its checked answer. A malformed answer leaves no subtask and no nominations."""

    query: Query
    subtask: str = ""
    nominations: tuple[Nomination, ...] = ()
    error: PrediMemError | None = None
    output: str = ""  # the model's own text, where it was no answer
    update: NoteUpdate | None = None
    doubt: Doubt | None = None  # that is to become a question

    @property
    def newest(self) -> Frame:
        return self.query.recent[-1]

    @property
    def status(self) -> str:
        return self.update.status if self.update else ""

    def message(self) -> Subtask:
        return Subtask(self.newest.episode, self.newest.stamp, self.newest.number, self.subtask, self.status)

    def trace_record(self, began: int, started: int) -> Call:
        """`began` is the call's time, and `started` the episode's."""
        notes = self.query.notes
        return Call(
            seconds=to_seconds(began - started),
            seen=to_seconds(self.newest.stamp - started),
            keyframes=tuple(frame.number for frame in self.query.keyframes),
            recent=tuple(frame.number for frame in self.query.recent),
            subtask=self.subtask,
            nominations=tuple(
                (n.frame, round(n.confidence, 3) if math.isfinite(n.confidence) else 0) for n in self.nominations
            ),
            problem=printable(self.error or ""),
            malformed=isinstance(self.error, AnswerError),
            output=printable(self.output),
            notes=None
            if notes is None
            else tuple((n.text, n.frame, None if n.age == EARLIER else n.age) for n in notes),
            ages=tuple(self.query.ages),
            status=self.status,
            wrote=self.update.notes if self.update else (),
            held=bool(self.query.question or self.doubt),
        )


def build_query(instruction: str, view: MemoryView, frames: Mapping[int, Frame]) -> Query:
    keyframes, recent = [frames[n] for n in view.keyframes], [frames[n] for n in view.recent]
    query = Query(instruction, keyframes, recent, question=view.question, waived=view.waived, answered=view.answered)
    # With notes the memory says which instruction stands, since its bank must be that one's.
    return replace(query, **vars(view.notes)) if view.notes else query


def ask(planner: Planner, query: Query) -> PlannerCall:
    """A malformed answer is the model's mistake, and is returned. Any other failure is raised."""
    answer = None
    try:
        answer = planner.plan(query)
        text = clean_subtask(answer.subtask)
        # These two are ours and not the policy's, however a model spells them.
        subtask = next((word for word in (WATCH, DONE) if same_words(text, word)), text)
        doubt = _raised(answer.doubt, query)
        subtask = WATCH if query.question or doubt else subtask
        call = PlannerCall(query, subtask, answer.nominations, doubt=None if query.question else doubt)
        if query.notes is None:
            return call
        # A planner that is lost must not spoil notes that outlast the episode.
        said = () if doubt else clean_answer(answer.status, answer.notes)
        return replace(call, update=NoteUpdate(query.instruction, subtask, *said))
    except AnswerError as error:
        return PlannerCall(query, error=error, output=str(answer.subtask) if answer else error.output)


def _raised(doubt: Doubt | None, query: Query) -> Doubt | None:
    if doubt is None or query.waives(doubt):
        return None
    if doubt.kind not in DOUBT_KINDS or not (0 < len(doubt.text) <= MAX_DOUBT_LENGTH and doubt.text.isprintable()):
        raise AnswerError(f"a doubt needs a known kind and a short, printable text, and is {doubt!r:.120}")
    return doubt


class Unheeded:
    """For scoring a planner on recordings, where nothing moves and nobody could answer. It keeps the first doubt."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self.first: tuple[int, Doubt] | None = None  # with the newest frame of its call

    def reset(self) -> None:
        self._planner.reset()
        self.first = None

    def plan(self, query: Query) -> Answer:
        answer = self._planner.plan(query)
        if answer.doubt and not self.first:
            self.first = query.recent[-1].number, answer.doubt
        return replace(answer, doubt=None)


class PlannerSession:
    """Reads the memory, asks the planner, and tells the memory what to keep. The planner's owner resets it.

    Args:
        log: Is given each call of `plan`, whatever became of it.
    """

    def __init__(
        self,
        planner: Planner,
        memory: Memory,
        episode: str,
        instruction: str,
        log: Callable[[PlannerCall], None] = lambda call: None,
    ) -> None:
        self.episode, self.instruction = episode, instruction
        self._planner, self._memory, self._log = planner, memory, log
        self.view = MemoryView()  # the last that was read
        self.frames: dict[int, Frame] = {}  # of the last query, which the memory need not send again

    def read(self) -> Query | None:
        """The next query, if the memory has frames that the planner has not seen."""
        self.view = view = self._memory.read(self.episode, self.frames.keys())
        if not view.recent:
            return None
        known = self.frames | {frame.number: frame for frame in view.frames}
        self.frames = {number: known[number] for number in (*view.keyframes, *view.recent)}
        return build_query(self.instruction, view, self.frames)

    def commit(self, call: PlannerCall) -> None:
        """After a malformed answer too, or a model that fails on one window would fail on it for ever."""
        self._memory.commit(self.episode, call.newest.number, call.nominations, call.update, call.doubt)

    def plan(self, query: Query) -> PlannerCall:
        """Asks and commits. If either raises, the window stays unseen, and the next call reads it again."""
        call = PlannerCall(query)
        try:
            call = ask(self._planner, query)
            self.commit(call)
        except PrediMemError as error:
            self._log(replace(call, error=error))
            raise
        self._log(call)
        return call

    def step(self) -> PlannerCall | None:
        query = self.read()
        return self.plan(query) if query else None


class LocalSession(PlannerSession):
    """Off the graph: it holds the memory itself, and keeps the subtask that stands.

    Args:
        lifetime: Seconds of frames for which a subtask stands while the planner's answers are malformed.
        pauses: As for `MemoryService`.
        name: The same.
        joint_names: As for `FreezeDetector`.
    """

    def __init__(  # noqa: PLR0913
        self,
        planner: Planner,
        settings: Settings,
        instruction: str,
        *,
        episode: str = "",
        lifetime: float = Timeouts().subtask,
        pauses: bool = True,
        name: str = "",
        joint_names: Sequence[str] = (),
    ) -> None:
        self._freezes = FreezeDetector(joint_names)
        self.memory = MemoryService(settings, pauses=pauses, name=name)
        super().__init__(planner, self.memory, episode or uuid.uuid4().hex, instruction)
        self._spec, self._lifetime = settings.spec, lifetime
        self._start: float | None = None
        self._subtask, self._problem = WATCH, ""
        self._answered = -1
        self.status = ""  # the last answer's
        self.seen = self.newest = -1  # frame numbers
        self.set_stopped(False)

    @property
    def subtask(self) -> str:
        return self._subtask if (self.seen - self._answered) * self._spec.period <= self._lifetime else WATCH

    @property
    def warning(self) -> str:
        return self._problem or self.memory.warning

    @property
    def window_is_full(self) -> bool:
        """Whether a window of frames is unread. Those of a pause do not shift the windows that follow it."""
        bank = self.memory.bank
        return self.seen < 0 or (self.newest - self.seen if bank.paused else bank.behind) >= self._spec.window

    def set_stopped(self, stopped: bool) -> None:
        """Says that the robot is held, so that its stillness is never shown as the end of a movement."""
        phase = Phase.PAUSED if stopped else Phase.RUNNING
        self.memory.receive(Episode(self.episode, 0, 0, self.instruction, phase), 0)

    def instruct(self, instruction: str) -> None:
        """The episode goes on under another instruction."""
        self.instruction = instruction
        self.set_stopped(self.memory.bank.stopped)

    def number_at(self, time: float | None) -> int:
        """The place on the grid of a time in seconds, on any clock. With no time, the next place."""
        if time is None or self._start is None:
            return self.newest + 1
        return int((time - self._start) / self._spec.period + 1e-4)

    def observe(self, images: Mapping[str, Image], time: float | None, joints: Array | None = None) -> None:
        """The first images in each period of the grid become its frame."""
        if self.newest < 0:
            self._start = time
        if (number := self.number_at(time)) > self.newest:
            self.add(Frame(self.episode, number * to_ns(self._spec.period), number, images), joints)

    def add(self, frame: Frame, joints: Array | None = None) -> None:
        self.newest = frame.number
        self.memory.receive(self._freezes.mark(frame, joints), 0)

    def deliver(self, call: PlannerCall) -> None:
        """A committed call's answer arrives, as it does on the graph's topic."""
        self.seen, self._problem = call.newest.number, str(call.error or "")
        if not call.error:
            self._subtask, self.status, self._answered = call.subtask, call.status, self.seen
            self.memory.receive(call.message(), 0)

    def catch_up(self) -> None:
        """Calls the planner until it has seen the newest frame."""
        while (query := self.read()) and self.seen < self.newest:
            self.deliver(self.plan(query))
