"""`--ablate`: finds the run's planner again, and chooses the calls to put to it."""

from collections.abc import Iterable, Sequence

from predimem.core.errors import InputError
from predimem.core.messages import DONE, Frame
from predimem.core.protocols import Planner
from predimem.evaluation.diagnosis.ablation import Ablation, ablate
from predimem.evaluation.results import Method
from predimem.runtime.registry import find_planner
from predimem_cli.report.evidence import Evidence

MAX_LEFT_OUT = 512  # keyframes in all the banks of the calls that are chosen for an episode; a full bank fits


def load_planner(method: Method, spec: str | None) -> Planner:
    """A result's own words are never taken for a path or an address."""
    was = method.planner
    if was.reads_state or not was.cameras:
        raise InputError(f"the planner {was.name} reads no keyframes, so there is none to leave out; drop --ablate")
    if spec is None and was.name != "builtin":
        raise InputError(f"the run names its planner only as {was.name!r}; give its folder or URL with --planner")
    source = find_planner(spec or was.name)
    found = source.info
    if (found.sha256, found.cameras) != (was.sha256, was.cameras):
        raise InputError(f"the run's planner was {was}, and this one is {found}; give the run's with --planner")
    return source.load()


class Rerun:
    """Of the calls asked for; or of the one that a failure began with; or else of each that changed the subtask."""

    def __init__(self, found: Evidence, asked: Sequence[int]) -> None:
        calls = found.trace.calls
        if beyond := [number for number in asked if number > len(calls)]:
            raise InputError(f"{found.name} has {len(calls)} planner calls, and no call {beyond[0]}")
        self._found = found
        self._numbers = list(dict.fromkeys(asked)) or [f.call for f in found.findings[:1] if f.call] or self._changes()
        self._missing = {
            number: found.reference.missing(calls[number - 1].keyframes, calls[number - 1].recent[0])
            for number in self._numbers
            if found.reference
        }
        self._wanted = {frame for number in self._numbers for frame in self._shown(number)}
        self._frames: dict[int, Frame] = {}

    def keeping(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        """Passes the episode's frames on, and keeps those that it needs."""
        for frame in frames:
            if frame.number in self._wanted:
                self._frames[frame.number] = frame
            yield frame

    def run(self, planner: Planner, method: Method) -> list[Ablation]:
        found, done = self._found, []
        for number in self._numbers:
            call = found.trace.calls[number - 1]
            if not self._frames.keys() >= {*call.keyframes, *call.recent}:
                found.notes.append(f"Call {number} was not rerun: some of its frames were not kept.")
                continue
            due = found.reference.at(call.seconds).subtask if found.reference else ""
            done.append(
                ablate(
                    planner,
                    found.result.instruction,
                    number,
                    call,
                    frames=self._frames,
                    missing=[frame for frame in self._missing.get(number, ()) if frame in self._frames],
                    excluded=() if method.early_done or DONE in (call.subtask, due) else (DONE,),
                )
            )
        return done

    def _shown(self, number: int) -> tuple[int, ...]:
        call = self._found.trace.calls[number - 1]
        return (*call.keyframes, *call.recent, *self._missing.get(number, ()))

    def _changes(self) -> list[int]:
        numbers, last, keyframes = [], "", 0
        for number, call in enumerate(self._found.trace.calls, 1):
            if call.subtask not in ("", last) and call.keyframes:
                keyframes += len(call.keyframes)
                if keyframes > MAX_LEFT_OUT:
                    self._found.notes.append(f"Calls from {number} on were not rerun; ask for one with --call.")
                    break
                numbers.append(number)
            last = call.subtask or last
        return numbers
