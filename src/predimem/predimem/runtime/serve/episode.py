"""One client's episode: its memory, and its turns at the planner that all clients share."""

import uuid
from concurrent.futures import Future, ThreadPoolExecutor

from predimem.core.errors import InputError
from predimem.core.messages import WATCH, Episode, Frame, Phase, Subtask
from predimem.core.protocols import Answer, Planner, Query
from predimem.core.settings import Settings
from predimem.core.units import to_ns
from predimem.memory.service import MemoryService
from predimem.planner.answer import AnswerError, clean_subtask
from predimem.runtime.serve.requests import Request


class SharedPlanner:
    """Runs one call at a time, in order. The planner forgets all whenever the episode is another than the last."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._thread = ThreadPoolExecutor(1, "planner")
        self._episode = ""

    def submit(self, episode: str, query: Query) -> Future[Answer]:
        return self._thread.submit(self._plan, episode, query)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _plan(self, episode: str, query: Query) -> Answer:
        if episode != self._episode:
            self._planner.reset()
            self._episode = episode
        return self._planner.plan(query)


class ServedEpisode:
    """Used by its connection's thread alone.

    Args:
        lag: How many frames the planner may be behind before a request waits for it.
        lifetime: Seconds of frames for which a subtask stands while the planner's answers are malformed.
        pauses: As for `MemoryService`.
    """

    def __init__(  # noqa: PLR0913
        self,
        planner: SharedPlanner,
        settings: Settings,
        first: Request,
        lag: int,
        lifetime: float,
        *,
        pauses: bool = True,
    ) -> None:
        self._planner = planner
        self._first = first
        self._period, self._window = settings.spec.period, settings.spec.window
        self._lag, self._lifetime = lag, lifetime
        self._id = uuid.uuid4().hex  # never the client's, which another client may use too
        self._memory = MemoryService(settings, pauses=pauses)
        self._memory.receive(Episode(self._id, 0, 0, first.prompt, Phase.RUNNING), 0)
        self._call: tuple[Future[Answer], int] | None = None
        self._time = first.time
        self._seen = self._answered = -1
        self._subtask = WATCH
        self._problem = ""
        self.frame = -1  # the newest
        self.keyframes: tuple[int, ...] = ()

    def disowns(self, request: Request) -> str:
        """What the request says that makes it another episode's, or nothing."""
        first = self._first
        signs = {
            "another `prompt`": request.prompt != first.prompt,
            "another `episode_id`": request.episode_id != first.episode_id,
            "another layout": request.libero != first.libero,
            # A simulator's clock starts again with its episode.
            "`time` ran backwards": request.time is not None and self._time is not None and request.time < self._time,
        }
        return next((sign for sign, shown in signs.items() if shown), "")

    @property
    def subtask(self) -> str:
        return self._subtask if (self._seen - self._answered) * self._period <= self._lifetime else WATCH

    @property
    def warning(self) -> str:
        return self._problem or self._memory.warning

    @property
    def window_is_full(self) -> bool:
        """Whether a window of frames is unread. Those of a pause do not shift the windows that follow it."""
        bank = self._memory.bank
        return self._seen < 0 or (self.frame - self._seen if bank.paused else bank.behind) >= self._window

    def advance(self, request: Request) -> None:
        self.remember(request)
        while True:
            if self._call and (self._call[0].done() or self._behind):
                self._collect(*self._call)
            if not self._call:
                self._start()
            if not (self._call and self._behind):
                return

    @property
    def _behind(self) -> bool:
        return self._seen < max(0, self.frame - self._lag)

    def number_at(self, time: float | None) -> int:
        """A request's place on the grid. It becomes a frame if that is past `frame`."""
        start = self._first.time
        if (start is None) != (time is None):
            raise InputError("send `time` with every request of an episode, or with none")
        return self.frame + 1 if start is None or time is None else int((time - start) / self._period + 1e-4)

    def remember(self, request: Request) -> None:
        number, self._time = self.number_at(request.time), request.time
        if number > self.frame:
            self.frame = number
            self._memory.receive(Frame(self._id, number * to_ns(self._period), number, request.images), 0)

    def _start(self) -> None:
        view = self._memory.read(self._id, ())
        self.keyframes = view.keyframes
        if view.recent:
            frames = {frame.number: frame for frame in view.frames}
            query = Query(self._first.prompt, [frames[n] for n in view.keyframes], [frames[n] for n in view.recent])
            self._call = self._planner.submit(self._id, query), view.recent[-1]

    def _collect(self, call: Future[Answer], newest: int) -> None:
        self._call, self._seen = None, newest
        try:
            answer = call.result()
            self._subtask, self._answered, self._problem = clean_subtask(answer.subtask), newest, ""
        except AnswerError as error:
            answer, self._problem = Answer(""), str(error)
        self._memory.commit(self._id, newest, answer.nominations)
        if not self._problem:
            self._memory.receive(Subtask(self._id, 0, newest, self._subtask), 0)
