"""A graph of real processes for tests to drive, listen to and break. Tests wait for conditions, not for the time."""

import contextlib
import time
from collections import defaultdict

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray

from aloha_bringup import profiles, simulation
from aloha_bringup.graph_plan import LOGS, claim_folder
from aloha_bringup.nodes import bring_up
from predimem.core.messages import Bank, Command, JointReading, MotionState, Subtask
from predimem.runtime.lockstep import run_episode
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT, all_channels
from predimem_ros.convert import MalformedError
from task_monitor.client import TaskClient, Watcher

PATIENCE = 180.0  # seconds; only a failing test waits this long
PROFILE = profiles.find_profile(profiles.DEFAULT)
TASK, SEED = "arena/04", 7


class Script(Watcher):
    """Runs a generator beside an episode. It yields conditions, and goes on when each is true."""

    def __init__(self, live, steps):
        self.events = []
        self.cancel = False
        self.finished = False
        self._live = live
        self._steps = steps(self) if steps else iter(())
        self._condition = lambda: True
        self._deadline = time.monotonic() + PATIENCE

    def waiting(self):
        if self._live.restarts:
            self._live.session.tend()
        while not self.finished and self._condition():
            self._condition = next(self._steps, None)
            self.finished = self._condition is None
            self._deadline = time.monotonic() + PATIENCE
        assert time.monotonic() < self._deadline, f"still waiting for {self._condition} after {self.events}"

    def wants_cancel(self):
        return self.cancel

    def happened(self, event):
        self.events.append(event)

    def count(self, kind):
        return sum(event.kind == kind for event in self.events)


class LiveGraph:
    def __init__(self, plan, session, node, client):
        self.plan = plan
        self.session = session
        self.node = node
        self.restarts = True
        self.heard = defaultdict(list)  # by kind, since the episode was asked for
        self.diagnostics = {}
        self._client = client
        for channel in all_channels(PROFILE):
            if channel.kind in (Bank, Command, JointReading, MotionState, Subtask):
                qos = BEST_EFFORT if channel.robot else 16
                node.create_subscription(channel.ros_type, channel.topic, self._listener(channel), qos)
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._diagnose, 1)

    def run(self, steps=None, *, task=TASK, seed=SEED, time_limit=None):
        self.heard.clear()
        self.restarts = True
        script = Script(self, steps)
        result = self._client.run(task, seed, time_limit, script)
        assert script.finished, f"the episode ended before the script: {result.outcome} {result.reason}"
        return result

    def without_ros(self, *, task=TASK, seed=SEED, time_limit=None):
        """The same episode, as `predimem eval` runs it."""
        work, method = self.plan.work, self.plan.method
        return run_episode(
            work.suite.world(PROFILE),
            work.planner.load(),
            work.policy.load(),
            work.suite.referee(),
            profile=PROFILE,
            task=task,
            seed=seed,
            settings=method.settings,
            planner_cameras=method.planner.cameras,
            policy_cameras=method.policy.cameras,
            time_limit=time_limit,
        )

    def kill(self, name):
        """The node stays dead until `restarts` is set again."""
        self.restarts = False
        self.session.processes[name].kill()
        self.session.processes[name].wait()

    def counter(self, name, key):
        status = self.diagnostics.get(name)
        return next((int(value.value) for value in status.values if value.key == key), 0) if status else 0

    def moving(self):
        joints = self.heard[JointReading]
        return len(self.heard[Command]) > 10 and len(joints) > 10 and spread(joints[-10:]) > 0.05

    def quiet(self, *kinds):
        """A condition: nothing of these kinds has come for a second."""
        last = {"count": -1, "since": 0.0}

        def condition():
            if (count := sum(len(self.heard[kind]) for kind in kinds)) != last["count"]:
                last.update(count=count, since=time.monotonic())
            return time.monotonic() - last["since"] > 1.0

        return condition

    def _listener(self, channel):
        def listen(message):
            with contextlib.suppress(MalformedError):  # a test's own
                self.heard[channel.kind].append(channel.from_ros(message))

        return listen

    def _diagnose(self, report):
        self.diagnostics |= {status.name.removeprefix("predimem: "): status for status in report.status}


def spread(readings):
    """How far any joint moved."""
    return np.ptp([reading.positions for reading in readings], axis=0).max()


def story(result):
    """All of a result but its random id."""
    return result.model_dump(exclude={"episode"})


@contextlib.contextmanager
def live_graph(folder, *, clock, planner="oracle", policy="skills", memory_name=""):
    claim_folder(folder)
    # On a loaded machine, a restarted planner may take longer to load than the shipped profile allows.
    patient = PROFILE.model_copy(update={"timeouts": PROFILE.timeouts.model_copy(update={"recovery": PATIENCE})})
    path = folder / "profile.json"
    path.write_text(patient.model_dump_json())
    plan = simulation.prepare(
        planner=planner, policy=policy, memory=None, clock=clock, profile=str(path), memory_name=memory_name
    )
    with running(plan, folder) as live:
        yield live


@contextlib.contextmanager
def running(plan, folder):
    with (
        bring_up(plan.recorded_in(folder), folder / LOGS) as session,
        contextlib.closing(TaskClient(node := session.join("probe"))) as client,
    ):
        yield LiveGraph(plan, session, node, client)
