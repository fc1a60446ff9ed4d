"""One client's episode, and its turns at the planner that all clients share."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from predimem.core.errors import InputError
from predimem.core.protocols import Planner, Query
from predimem.core.settings import Settings
from predimem.runtime.planner_session import LocalSession, PlannerCall, ask
from predimem.runtime.serve.requests import ClientRequest


class SharedPlanner:
    """Runs one call at a time, in order. The planner forgets all whenever the episode is another than the last."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self._thread = ThreadPoolExecutor(1, "planner")
        self._episode = ""

    def submit(self, episode: str, query: Query) -> Future[PlannerCall]:
        return self._thread.submit(self._ask, episode, query)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _ask(self, episode: str, query: Query) -> PlannerCall:
        if episode != self._episode:
            self.planner.reset()
            self._episode = episode
        return ask(self.planner, query)


class ServedEpisode:
    """Used by its connection's thread alone.

    Args:
        lag: How many frames the planner may be behind before a request waits for it.
        lifetime: As for `LocalSession`.
        name: The same.
        joint_names: The same.
    """

    def __init__(  # noqa: PLR0913, PLR0917
        self,
        shared: SharedPlanner,
        settings: Settings,
        first: ClientRequest,
        lag: int,
        lifetime: float,
        name: str = "",
        joint_names: Sequence[str] = (),
    ) -> None:
        self._shared, self._first, self._lag = shared, first, lag
        # Its id is never the client's, which another client may use too.
        self.session = LocalSession(
            shared.planner, settings, first.prompt, lifetime=lifetime, name=name, joint_names=joint_names
        )
        self._call: Future[PlannerCall] | None = None
        self._time = first.time

    def disowns(self, request: ClientRequest) -> str:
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

    def advance(self, request: ClientRequest) -> None:
        if (self._first.time is None) != (request.time is None):
            raise InputError("send `time` with every request of an episode, or with none")
        session, self._time = self.session, request.time
        session.set_stopped(request.stopped)
        if request.go_on and session.memory.question:
            session.memory.go_on()
        session.observe(request.images, request.time, None if request.plan_only else request.state)
        while True:
            if self._call and (self._call.done() or self._behind):
                call, self._call = self._call.result(), None
                session.commit(call)
                session.deliver(call)
            if not self._call and (query := session.read()):
                self._call = self._shared.submit(session.episode, query)
            if not (self._call and self._behind):
                return

    @property
    def _behind(self) -> bool:
        return self.session.seen < max(0, self.session.newest - self._lag)
