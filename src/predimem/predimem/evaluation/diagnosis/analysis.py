"""Looks into a run's episodes, and closely into a few."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Planner
from predimem.evaluation.diagnosis.ablation import Ablation, Rerun
from predimem.evaluation.diagnosis.causes import Cause, fates, is_failure
from predimem.evaluation.diagnosis.evidence import Evidence, EvidenceReader
from predimem.evaluation.diagnosis.run_folder import RunFolder
from predimem.monitor.result import EpisodeResult

CAUSES: tuple[Cause, ...] = get_args(Cause)
Progress = Callable[[str, int, int], None]
Filmer = Callable[[Evidence, Iterable[Frame]], None]
Json = dict[str, Any]
QUICK = 500  # traces that are read before anybody wonders


@dataclass
class EpisodeAnalysis:
    """An episode as a report keeps it. Evidence that is cheap to gather again is let go: there may be thousands."""

    result: EpisodeResult
    summary: Json
    evidence: Evidence | None = None
    close: bool = False  # it was looked into closely
    ablations: list[Ablation] = field(default_factory=list)

    @property
    def cause(self) -> Cause | None:
        return self.summary["cause"]  # type: ignore[no-any-return]


class RunAnalysis:
    def __init__(self, run: RunFolder, episodes: Sequence[EpisodeResult], progress: Progress) -> None:
        self.run, self.reader, self._progress = run, EvidenceReader(run), progress
        self.cases: list[EpisodeAnalysis] = []
        alone, failures, done = len(episodes) == 1, sum(map(is_failure, episodes)), 0
        for result in episodes:
            found = self.reader.gather(result, shown=alone) if alone or is_failure(result) else None
            dear = alone or not run.traces(result)  # it may have been played again
            self.cases.append(EpisodeAnalysis(result, _summary(found or Evidence(result)), found if dear else None))
            done += found is not None
            if found and not alone and (dear or failures > QUICK):
                progress("failures", done, failures)

    def evidence(self, case: EpisodeAnalysis, *, shown: bool = False) -> Evidence:
        return case.evidence or self.reader.gather(case.result, shown=shown)

    def by_interest(self) -> list[EpisodeAnalysis]:
        """Failures first. Each cause has a turn before any has a second, and within a cause each task."""
        of_task: Counter[object] = Counter()
        of_cause: Counter[object] = Counter()

        def turn(counts: Counter[object], key: object) -> int:
            counts[key] += 1
            return counts[key]

        spread = sorted(self.cases, key=lambda case: turn(of_task, (case.cause, case.result.task)))
        return sorted(spread, key=lambda case: (case.cause is None, turn(of_cause, case.cause)))

    def most_telling(self, count: int) -> list[EpisodeAnalysis]:
        """A success among failures teaches less than they do, and must be played again first."""
        cases = self.by_interest()
        return ([case for case in cases if case.cause] or cases[:1])[:count]

    def look_closely(
        self, cases: Sequence[EpisodeAnalysis], film: Filmer | None, planner: Planner | None, calls: Sequence[int]
    ) -> None:
        """Shows their frames to `film`; and with a planner, reruns their decisions."""
        for done, case in enumerate(cases):
            if len(cases) > 1:
                self._progress("episodes", done, len(cases))
            found = self.evidence(case, shown=True)
            case.evidence, case.close = found, True
            rerun = Rerun(found, calls) if planner else None
            frames = self.reader.frames(found, all_cameras=len(self.cases) == 1 and film is not None)
            kept = rerun.keeping(frames) if rerun else frames
            try:
                if film:
                    film(found, kept)
                else:
                    deque(kept, 0)
            except (InputError, OSError) as error:
                found.notes.append(f"There are no pictures: {error}.")
            if rerun and planner:
                case.ablations = rerun.run(planner, self.run.report.method)
        if len(cases) > 1:
            self._progress("episodes", len(cases), len(cases))

    def counts(self, task: str | None = None) -> dict[Cause, int]:
        found = Counter(case.cause for case in self.cases if task in (None, case.result.task))
        return {cause: found[cause] for cause in CAUSES}

    def diagnosis(self) -> Json:
        """What `--json` prints."""
        tasks = dict.fromkeys(case.result.task for case in self.cases)
        close = [case for case in self.cases if case.close or len(self.cases) == 1]
        return {
            "version": 1,
            "episodes": len(self.cases),
            "causes": self.counts(),
            "tasks": {task: self.counts(task) for task in tasks},
            "failures": sorted((c.summary for c in self.cases if c.cause), key=lambda row: CAUSES.index(row["cause"])),
            "details": [details(self.evidence(case), case.ablations) for case in close],
        }


def details(found: Evidence, ablations: Sequence[Ablation]) -> Json:
    reference, calls = found.reference, []
    for call, fate in zip(found.trace.calls, fates(found.trace.calls, found.result), strict=True):
        calls.append(call.model_dump(exclude={"malformed"}) | {"fate": fate})
        if reference:
            calls[-1]["expected"] = reference.at(call.seen).subtask
            calls[-1]["agrees"] = reference.agrees(call)
            calls[-1]["missing"] = reference.lacked_by(call)
    return {
        "name": found.name,
        "calls": calls,
        "oracle": reference and {"due": [due.model_dump() for due in reference.due], "keyframes": reference.keyframes},
        "ablations": [ablation.model_dump() for ablation in ablations],
        "notes": found.notes,
    }


def _summary(found: Evidence) -> Json:
    result, (first, *later) = found.result, [finding.model_dump() for finding in found.findings] or [{"cause": None}]
    facts = {"name": found.name, "task": result.task, "seed": result.seed, "outcome": result.outcome}
    fact = found.reference.script.fact if found.reference else ""
    return facts | {"reason": result.reason, "fact": fact} | first | {"later": later}
