"""Running episodes on a graph that has been brought up, for a front end such as a terminal."""

import contextlib
import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs.shards import Trial
from predimem.core.messages import Safety
from predimem.core.profile import load_profile
from predimem.data.recording.job import RecorderStatus
from predimem.evaluation.folder import crashed
from predimem.evaluation.results import Method, Report
from predimem.monitor.result import EpisodeResult, Event, with_problem
from predimem_interfaces.msg import Heartbeat
from predimem_robot.recorder.client import RecorderClient
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.leading import leads_directly
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession
from predimem_ros.spin import spin_until
from task_monitor.client import TaskClient, Watcher
from task_monitor.operator import Operator, SelfArming

SETTLED = 10.0  # seconds; with no episode to go by, a node that dies sooner has most likely failed to start

LineKind = Literal["news", "instruction", "safety", "success", "problem"]


class FrontEnd(Watcher):
    """Follows the graph as well as its episodes. Override what you need."""

    attended = False  # whether someone is there to clear a fault

    def tell(self, kind: LineKind, line: str) -> None:
        pass

    def show_recorder(self, status: RecorderStatus) -> None:
        pass


class GraphRunner(Watcher):
    """Restarts nodes, and arms emulated arms once. With nobody there to clear a fault on those, it gives up."""

    def __init__(self, session: GraphSession, options: GraphOptions, front: FrontEnd) -> None:
        profile = load_profile(options.profile) if options.hardware else None
        self.direct = bool(profile and leads_directly(options, profile))  # and so there is nothing to arm
        # With no profile, it has joined a graph that may be a robot's.
        self.node = node = session.join(controls=options.hardware or not options.profile)
        self.operator = Operator(node) if self.direct else Operator(node, partial(front.tell, "safety"))
        self.recorder = RecorderClient(node, self.waiting, front.show_recorder, partial(front.tell, "problem"))
        self._session = session
        self._options = options
        self._front = front
        self._arming = SelfArming(node, self.operator) if options.world == "emulated" and not self.direct else None
        # A node that dies before the episode has most likely failed to start, and would again.
        self._restarts = self._begun = False
        self._fault = ""
        self._fault_since = math.inf
        self._naming = profile.timeouts.heartbeat if profile else 0.0  # by then a fault names the node that died

    def run(self, task: str, seed: int, time_limit: float | None) -> EpisodeResult:
        with self._recording(), contextlib.closing(TaskClient(self.node)) as client:
            result = client.run(task, seed, time_limit, self)
        if self._fault and result.outcome == "cancelled":
            return result.model_copy(update={"outcome": "fault", "reason": with_problem(self._fault, result.events)})
        return result

    def stand_by(self) -> None:
        """Keeps the nodes running for goals from elsewhere, whose sender also does the arming."""
        self._arming, told = None, ""

        def hear_link(beat: Heartbeat) -> None:
            nonlocal told
            line = "connected to the robot" if beat.ready else beat.warning
            if beat.node == "gpu_link" and line not in ("", told):
                self._front.tell("news", told := line)

        if self._options.role == "gpu":
            self.node.create_subscription(Heartbeat, names.HEARTBEAT, hear_link, BEST_EFFORT)
        with self._recording():
            spin_until(self.node, self.wants_cancel, SETTLED, self.waiting)
            self._restarts = True
            spin_until(self.node, self.wants_cancel, math.inf, self.waiting)

    def waiting(self) -> None:
        for note in self._session.tend(restart=self._restarts):
            self._front.tell("problem", note)
        self._front.waiting()
        if self._front.wants_cancel():
            self.operator.stop()
        elif self._arming:
            self._arming.step()
        if self._arming and not self._front.attended and (word := self.operator.word):
            now = time.monotonic()
            self._fault_since = min(self._fault_since, now) if word.state == Safety.FAULT else math.inf
            if now - self._fault_since > self._naming:
                self._fault = word.reason

    def wants_cancel(self) -> bool:
        return self._front.wants_cancel() or bool(self._fault)

    def began(self, instruction: str, stages: list[str]) -> None:
        self._restarts = self._begun = True
        self._front.began(instruction, stages)

    def happened(self, event: Event) -> None:
        self._front.happened(event)

    @contextlib.contextmanager
    def _recording(self) -> Iterator[None]:
        """The block begins when the recorder is ready, and ends when its bag is finished."""
        if self._options.recorded:
            self.recorder.wait_until_ready(self.wants_cancel)
        yield
        if self._options.recorded:
            self.recorder.wait_until_saved(began=self._begun)


@contextlib.contextmanager
def storing_faults(trial: Trial, method: Method, folder: Path) -> Iterator[None]:
    """A graph that fails before it has a result, as when a model's warm-up does, still leaves its cause in one."""
    try:
        yield
    except PrediMemError as error:
        if not isinstance(error, InputError):
            Report.build([crashed(trial, str(error))], method).save(folder)
        raise
