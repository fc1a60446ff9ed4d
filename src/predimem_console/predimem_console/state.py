"""All that the console has heard, and what it makes of that: the headline, the open controls, each node's health."""

import contextlib
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Generic, Literal

import pydantic

from predimem.core.config import C, Config
from predimem.core.messages import Safety
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.data.recording.job import RecorderStatus, describe_status, describe_summary
from predimem.memory.status import MemoryStatus, Still
from predimem.monitor.status import EpisodeStatus, GraphSetup, GraphStatus
from predimem_console.trial_messages import TrialStatus

SILENCE = 2.5  # seconds after which what a node said no longer counts
MONITOR_SILENT = "task_monitor is silent"
RECORDER_SILENT = "the recorder is silent"
NO_EPISODE = "no episode is running"

_EDITS: dict[str, Literal["pinned", "dropped"]] = {"pin": "pinned", "drop": "dropped"}
_SAFETY_LEVELS = {Safety.ARMED: "live", Safety.HOMING: "live", Safety.DISARMED: "idle", Safety.FAULT: "bad"}

LEVELS = ("ok", "warn", "error", "stale")  # as diagnostic_msgs numbers them
REPORTS = 5  # a rate is the mean over this many, which come a second apart

# What each node's work is counted in. The first that it has is taken.
_WORK = ("calls", "chunks", "images", "observations", "frames", "steps")
_TROUBLE = re.compile(r"^(late|malformed|failed|slipped|dropped)_|_(lost|missed|refused|errors)$|^(faults|trips)$")


class SafetyStatus(Config):
    state: Safety
    reason: str
    blocker: str


class LatestStatus(Generic[C]):
    """One thread tells it, and any may read."""

    def __init__(self, kind: type[C]) -> None:
        self.last: C | None = None
        self.plain: dict[str, Any] = {}  # as JSON has it
        self._kind = kind
        self._text = ""
        self._heard = 0.0

    def hear(self, text: str, now: float) -> None:
        """What is malformed counts as silence."""
        with contextlib.suppress(pydantic.ValidationError):
            if text != self._text:
                word = self._kind.model_validate_json(text)
                self.plain, self.last, self._text = word.model_dump(mode="json"), word, text
            self._heard = now

    def fresh(self, now: float) -> C | None:
        return self.last if now - self._heard < SILENCE else None


@dataclass(frozen=True)
class Headline:
    level: str  # idle, live, warn or bad
    title: str
    detail: str = ""


@dataclass(frozen=True)
class NodeReport:
    name: str
    level: str
    message: str
    counters: Mapping[str, int]


@dataclass(frozen=True)
class NodeRow:
    name: str
    level: str
    message: str
    rate: float | None  # in a second of the wall's time
    unit: str
    latency_ms: int | None  # while it is at work
    troubles: str


class NodeHealth:
    def __init__(self) -> None:
        self._past: deque[tuple[float, dict[str, NodeReport]]] = deque(maxlen=REPORTS)

    def rows(self, reports: Sequence[NodeReport], now: float) -> list[NodeRow]:
        self._past.append((now, {report.name: report for report in reports}))
        then, before = self._past[0]
        return [_row(report, before.get(report.name), now - then) for report in reports]


def _row(report: NodeReport, before: NodeReport | None, seconds: float) -> NodeRow:
    counters, rate = report.counters, None
    unit = next((key for key in _WORK if key in counters), "")
    # A counter that has fallen is a restarted node's.
    if unit and before and seconds > 0 and (done := counters[unit] - before.counters.get(unit, 0)) >= 0:
        rate = round(done / seconds, 1)
    working = report.level != "stale" and bool(rate or not unit)
    troubles = (f"{n} {key.replace('_', ' ')}" for key, n in counters.items() if n and _TROUBLE.search(key))
    latency = counters.get("latency_ms") if working else None
    return NodeRow(report.name, report.level, report.message, rate, unit, latency, ", ".join(troubles))


class ConsoleState:
    """Every `now` is seconds on a steady clock.

    Args:
        absent: The headline until a graph is heard.
        tasks: Gives each simulated task's summary by its name, the first being the one on offer.
    """

    def __init__(self, absent: Headline, tasks: Callable[[], Mapping[str, str]]) -> None:
        self.graph = LatestStatus(GraphStatus)
        self.memory = LatestStatus(MemoryStatus)
        self.safety = LatestStatus(SafetyStatus)
        self.recorder = LatestStatus(RecorderStatus)
        self.trial = LatestStatus(TrialStatus)
        self.notice = ""  # what went wrong with the last goal that this console sent
        self._absent = absent
        self._tasks = tasks
        self._health = NodeHealth()
        self._nodes: tuple[float, list[dict[str, Any]]] = (0.0, [])

    @property
    def setup(self) -> GraphSetup | None:
        return graph.setup if (graph := self.graph.last) else None

    def hear_nodes(self, reports: Sequence[NodeReport], now: float) -> None:
        self._nodes = now, [asdict(row) for row in self._health.rows(reports, now)]

    def tasks(self) -> dict[str, str]:
        """Empty on a real robot, where a task is any instruction."""
        graph = self.graph.last
        if graph is None or graph.setup.world == "robot" or graph.setup.playback:
            return {}
        known = dict(self._tasks())
        return known | {graph.episode.task: known.get(graph.episode.task, "")} if graph.episode else known

    def hides_seed(self, now: float) -> bool:
        """Whether a bag would not name its seed, so that training could not refuse one of evaluation."""
        recorder = self.recorder.fresh(now) or (self.recorder.last if self._recorded else None)
        return bool(recorder and recorder.seed is None and self.tasks())

    def is_busy(self, now: float) -> bool:
        graph = self.graph.fresh(now)
        return bool(_running(graph) or (graph and graph.waiting))

    def remembered(self) -> MemoryStatus | None:
        """Once an episode has ended its bank is the result's. `memory_bank` hears of the end a moment later."""
        memory, graph = self.memory.last, self.graph.last
        if not (memory and graph and (episode := graph.episode) and episode.episode == memory.episode):
            return memory
        if episode.phase != "ended":
            return memory
        known, period = {still.number: still for still in memory.bank}, graph.setup.memory_period
        numbers = sorted({*episode.keyframes, *episode.edits})
        stills = (known.get(number) or Still(number, round(number * period, 2)) for number in numbers)
        bank = tuple(replace(still, edit=_EDITS.get(episode.edits.get(still.number, ""), "")) for still in stills)
        return memory.model_copy(update={"bank": bank})

    def parts(self, now: float) -> dict[str, object]:
        """The page, in parts that are sent when they change."""
        graph, heard, recorder = self.graph.plain, self.graph.fresh(now), self.recorder.fresh(now)
        episode, memory = graph.get("episode"), self.memory.plain
        if (remembered := self.remembered()) and remembered is not self.memory.last:
            memory = remembered.model_dump(mode="json")
        current = memory and not (heard and episode and episode["episode"] != memory["episode"])
        return {
            "headline": asdict(self.headline(now)),
            "setup": graph.get("setup"),
            "offer": {"tasks": self.tasks(), "seed": 0 if self.hides_seed(now) else FIRST_EVALUATION_SEED},
            "controls": self.controls(now),
            "waiting": heard.waiting if heard else "",
            "limits": list(map(str, heard.limits)) if heard else [],
            "notice": "" if _running(heard) or (heard and heard.waiting) else self.notice,
            "silent": {"episode": bool(graph and not heard), "memory": bool(memory and not self.memory.fresh(now))},
            "episode": episode,
            "history": graph.get("history", []),
            "subtasks": graph.get("subtasks", []),
            "stopped": self._stopped(now),
            "memory": memory if current else None,
            "nodes": self._node_rows(now),
            "recorder": _recorder(recorder) if recorder or self._recorded else None,
            "trial": self.trial.plain if self.trial.fresh(now) or self.trial.plain.get("over") else None,
        }

    def _stopped(self, now: float) -> bool:
        """Whether the graph says that it is as a stop leaves it."""
        graph = self.graph.fresh(now)
        if safety := self.safety.fresh(now):
            return safety.state in (Safety.DISARMED, Safety.FAULT) and not (self.setup and self.setup.direct)
        return bool(graph and graph.setup.world == "simulation" and not (_running(graph) or graph.waiting))

    def headline(self, now: float) -> Headline:
        """A question for the operator gives way to any worse news."""
        usual, memory = self._state_headline(now), self.memory.fresh(now)
        asks = memory and memory.question and usual.level == "live"
        return Headline("warn", "Needs you", memory.question) if memory and asks else usual

    def _state_headline(self, now: float) -> Headline:
        graph, safety, setup = self.graph.fresh(now), self.safety.fresh(now), self.setup
        running = _running(graph)
        if graph and graph.setup.direct:
            return Headline("warn", "Led directly", "the leaders command the arms themselves; nothing here stops them")
        if safety:
            held = running and running.hold and safety.state == Safety.ARMED
            detail = f"holding: {running.hold}" if running and held else safety.reason
            return Headline(_SAFETY_LEVELS.get(safety.state, "warn"), safety.state.value.capitalize(), detail)
        if graph is None:
            if self.trial.fresh(now):
                return Headline("idle", "No graph", "each trial starts its own")
            return Headline("bad", "Graph lost", MONITOR_SILENT) if setup else self._absent
        if graph.setup.world != "simulation":
            return Headline("bad" if self.safety.last else "warn", "State unknown", "motion is silent")
        return _simulated(graph, [row["name"] for row in self._node_rows(now) if row["level"] == "stale"])

    def controls(self, now: float) -> dict[str, str]:
        """Those that this graph has, each with the reason why it is shut, if it is. The stop is always open."""
        graph, setup, controls = self.graph.fresh(now), self.setup, {}
        running, silent = _running(graph), "" if graph else MONITOR_SILENT
        busy = self.is_busy(now)
        if setup and not setup.teleoperate:
            if not self.trial.fresh(now):
                controls["start"] = silent or ("an episode is under way" if busy else self._unrecorded(now))
            controls["cancel"] = silent or ("" if busy else NO_EPISODE)
            controls["correct"] = silent or ("" if running else NO_EPISODE)
        safety = self.safety.fresh(now)
        if (safety or (setup and setup.world != "simulation")) and not (setup and setup.direct):
            controls |= _safety_controls(safety)
        if self.memory.last:
            memory = self.memory.fresh(now)
            shut = "" if memory and memory.editable else NO_EPISODE if memory and memory.capacity else "it has no bank"
            controls["pin"] = controls["drop"] = shut if memory else "memory_bank is silent"
            controls |= _note_controls(self.memory.last, "" if memory else "memory_bank is silent")
        if recorder := self.recorder.fresh(now):
            controls |= _recorder_controls(recorder, teaching=bool(setup and setup.teleoperate))
        elif self._recorded:
            controls |= dict.fromkeys(("record_discard", "record_restore"), RECORDER_SILENT)
        if self.trial.fresh(now):
            controls["answer"] = ""
        return controls

    @property
    def _recorded(self) -> bool:
        """Teleoperation has a recorder too, if one has been heard."""
        setup = self.setup
        return bool(setup and (setup.recorded or (setup.teleoperate and self.recorder.last)))

    def _unrecorded(self, now: float) -> str:
        """Why an episode would not be recorded, where it should be."""
        if recorder := self.recorder.fresh(now):
            return recorder.blocker and f"the recorder is not ready: {recorder.blocker}"
        return RECORDER_SILENT if self._recorded else ""

    def _node_rows(self, now: float) -> list[dict[str, Any]]:
        heard, rows = self._nodes
        if now - heard < 2 * SILENCE:
            return rows
        return [row | {"level": "stale", "message": "no report", "rate": None, "latency_ms": None} for row in rows]


def _running(graph: GraphStatus | None) -> EpisodeStatus | None:
    return graph.episode if graph and graph.episode and graph.episode.phase != "ended" else None


def _simulated(graph: GraphStatus, missing: list[str]) -> Headline:
    if (episode := _running(graph)) is None:
        if graph.waiting or missing:
            return Headline("warn", "Starting", graph.waiting or f"waiting for {', '.join(missing)}")
        return Headline("idle", "Ready", NO_EPISODE)
    if episode.phase == "paused":
        return Headline("warn", "Paused", episode.hold)
    if episode.hold and not episode.routine:
        return Headline("warn", "Holding", episode.hold)
    return Headline("live", "Running", episode.hold and f"holding: {episode.hold}")


def _note_controls(memory: MemoryStatus, silent: str) -> dict[str, str]:
    controls = {"go_on": silent or ("" if memory.question else "the robot is not waiting for an answer")}
    if memory.notes is not None:
        controls["note"] = silent or ("" if memory.editable or memory.name else NO_EPISODE)
    return controls


def _safety_controls(safety: SafetyStatus | None) -> dict[str, str]:
    if safety is None:
        return dict.fromkeys(("arm", "home", "clear"), "motion is silent")
    return {
        "arm": safety.blocker,
        "home": "" if safety.state == Safety.DISARMED else safety.blocker,  # it needs no models, so `motion` decides
        "clear": "" if safety.state == Safety.FAULT else "there is no fault",
    }


def _recorder_controls(status: RecorderStatus, *, teaching: bool) -> dict[str, str]:
    last, idle = status.last, "" if status.recording else "nothing is being recorded"
    kept = not status.discarding if status.recording else last and not last.discarded
    controls = {
        "record_discard": "" if kept else "there is nothing to discard",
        "record_restore": "" if status.discarding or (last and last.discarded) else "nothing was discarded",
    }
    if teaching:
        controls["record_start"] = "it is recording" if status.recording else status.blocker
        controls["record_next"] = idle or ("" if status.upcoming else "no subtask is left to mark")
        controls["record_stop"] = controls["record_failed"] = idle
    return controls


def _recorder(status: RecorderStatus | None) -> dict[str, object]:
    if status is None:
        lines = [f"NOT RECORDING: {RECORDER_SILENT}", "No episode starts until it is back; see its log."]
        return {"recording": False, "silent": True, "lines": lines, "briefing": ()}
    last = describe_summary(status.last) if status.last and not status.recording else []
    if last and status.last:
        last[0] = f"{'discarded' if status.last.discarded else 'saved'} {last[0]}"
    return {"recording": status.recording, "lines": [*describe_status(status), *last], "briefing": status.briefing}
