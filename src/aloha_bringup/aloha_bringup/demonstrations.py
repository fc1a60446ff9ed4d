"""Recording demonstrations, one after another, on a graph that is brought up once."""

import contextlib
import math
import queue

from aloha_bringup.rollout import FrontEnd, GraphRunner
from predimem.core.errors import PrediMemError
from predimem.core.messages import DONE
from predimem.data.recording.job import RecorderJob, RecordingSummary
from predimem.monitor.result import EpisodeResult, Event
from predimem.runtime.narration import describe_result
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession
from task_monitor.client import TaskClient

MAX_FAILURES = 5  # of the script, in a row


class DemonstrationRunner(GraphRunner):
    def __init__(self, session: GraphSession, options: GraphOptions, front: FrontEnd) -> None:
        super().__init__(session, options, front)
        self.outcomes: dict[str, str] = {}  # the referee's, by episode
        self.requests: queue.SimpleQueue[str] = queue.SimpleQueue()  # for the recorder, from any thread
        self._scripted = options.leader == "scripted"
        self.assisted = self._failures = 0  # rollouts in which the script stepped in; its failures in a row
        self._episode = ""  # whose goal is under way
        self._relayed = self._briefed = ""

    @property
    def kept(self) -> list[RecordingSummary]:
        return [summary for summary in self.recorder.episodes.values() if not summary.discarded]

    def record(self, job: RecorderJob | None, episodes: int | None) -> None:
        """Until so many are kept, or the front end cancels. There is no job beside a recorder that runs already."""

        def enough() -> bool:
            return self._leaving() or (episodes is not None and len(self.kept) >= episodes)

        if job and job.follows:
            with contextlib.closing(TaskClient(self.node)) as client:
                while not enough():
                    self._demonstrate(client, job.name)
        else:
            self.recorder.wait(enough, math.inf)
            if self.recorder.recording:
                self.recorder.ask("stop")
                self.recorder.wait(lambda: not self.recorder.recording)
        if self._fault:
            raise PrediMemError(self._fault)

    def waiting(self) -> None:
        super().waiting()
        while not self.requests.empty():
            self.recorder.ask(self.requests.get())
        status = self.recorder.status
        if status is None:
            return
        self._restarts = self._restarts or not status.blocker
        if status.recording and self._episode and not self._scripted and status.subtask != self._relayed:
            self._relayed = status.subtask
            self.operator.set_subtask(status.subtask)  # the referee judges after `done`
        if not status.recording and status.episode != self._briefed:
            self._briefed = status.episode
            for line in status.briefing:
                self._front.tell("instruction", line)

    def wants_cancel(self) -> bool:
        stopped = self.recorder.episodes.get(self._episode)
        return self._leaving() or bool(stopped and DONE not in stopped.subtasks)

    def happened(self, event: Event) -> None:
        if event.kind != "subtask":  # the recorder's status has those
            super().happened(event)

    def _leaving(self) -> bool:
        return super().wants_cancel()

    def _demonstrate(self, client: TaskClient, task: str) -> None:
        recorder = self.recorder
        recorder.wait_until_ready(self.wants_cancel)
        if not self._scripted:
            recorder.wait(lambda: self._leaving() or (recorder.status and recorder.status.wanted), math.inf)
        if self._leaving() or recorder.status is None:
            return
        name = self._episode = recorder.status.episode
        self._relayed = ""
        if self._arming:  # to ask for an episode undoes a stop, and the script asks nobody
            self._arming.wanted = not (self._scripted and self._arming.stopped)
        result = client.run(task, recorder.status.seed or 0, None, self)
        self._episode = ""
        if result.episode and not recorder.wait(lambda: name in recorder.episodes or self._gone(name)):
            raise PrediMemError(f"the recorder did not finish {name}; see its log")
        self._judge(name, result)

    def _gone(self, name: str) -> bool:
        """Whether the recorder has passed the episode by, as one that was restarted does."""
        status = self.recorder.status
        return bool(status and not status.recording and (status.episode != name or status.warning))

    def _judge(self, name: str, result: EpisodeResult) -> None:
        self.outcomes[name] = result.outcome
        if result.outcome != "cancelled":
            self._front.tell("success" if result.success else "problem", describe_result(result))
        summary = self.recorder.episodes.get(name)
        if result.outcome == "fault" and not self._options.teleoperate:
            self._fault = result.reason
        self.assisted += result.assisted
        failed = not result.success and (self._options.teleoperate or _ended_in_takeover(result))
        self._failures = self._failures + 1 if failed else 0
        if self._scripted and summary and (summary.cut_short or failed):
            self.recorder.ask("discard")
            self.recorder.wait(lambda: self.recorder.episodes[name].discarded)
        if self._scripted and summary and summary.cut_short:
            raise PrediMemError(f"{name} was cut short: {summary.cut_short}")
        if self._scripted and self._failures == MAX_FAILURES:
            raise PrediMemError(f"the script failed {MAX_FAILURES} times in a row; try the task with `predimem eval`")


def _ended_in_takeover(result: EpisodeResult) -> bool:
    """A rollout that fails otherwise is the models' failure, and its interventions are still good to learn from."""
    return [event.kind for event in result.events if event.kind in ("takeover", "handback")][-1:] == ["takeover"]
