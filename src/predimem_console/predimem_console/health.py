"""From the counters on /diagnostics to each node's rate, latency and troubles."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

LEVELS = ("ok", "warn", "error", "stale")  # as diagnostic_msgs numbers them
REPORTS = 5  # a rate is the mean over this many, which come a second apart

# What each node's work is counted in. The first that it has is taken.
_WORK = ("calls", "chunks", "images", "observations", "frames", "steps")
_TROUBLE = re.compile(r"^(late|malformed|failed|slipped|dropped)_|_(lost|missed|refused|errors)$|^(faults|trips)$")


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


class Health:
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
