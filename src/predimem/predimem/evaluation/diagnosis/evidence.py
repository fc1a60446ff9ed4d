"""All that is known of one episode, from its trace, its journal, or by playing it again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from predimem.core.errors import InputError, PrediMemError
from predimem.core.messages import Frame
from predimem.evaluation.diagnosis.causes import Diagnosis, diagnose, is_failure
from predimem.evaluation.diagnosis.reference import Reference
from predimem.evaluation.diagnosis.replay import DivergedError, calls_in_journal, calls_in_result, play_again, redraw
from predimem.evaluation.diagnosis.run_folder import RunFolder, name_of
from predimem.memory.journal import read_journal, read_records
from predimem.monitor.result import EpisodeResult
from predimem.runtime.registry import suite_of
from predimem.runtime.trace import Trace, read_trace

PATIENCE = 3  # episodes of a task that may go otherwise when played again, before the rest are not tried


@dataclass
class Evidence:
    result: EpisodeResult
    trace: Trace = field(default_factory=Trace)
    reference: Reference | None = None
    findings: list[Diagnosis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the reader must know of its sources

    @property
    def name(self) -> str:
        return name_of(self.result)


class EvidenceReader:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._method = run, run.report.method
        self._strayed: Counter[str] = Counter()

    def gather(self, result: EpisodeResult, *, shown: bool = False) -> Evidence:
        """A success is played again only if it is to be `shown`."""
        found = Evidence(result)
        if not result.episode:  # it never began
            found.findings = diagnose(result, found.trace, self._method)
            return found
        try:
            found.trace = read_trace(self._run.traces(result))
        except InputError as error:
            found.notes.append(f"Its trace was left out: {error}.")
        if found.trace.damaged:
            found.notes.append(f"Its trace has damaged lines ({found.trace.damaged}), which were left out.")
        traced = bool(found.trace.calls)
        in_journal = not traced and self._read_journal(found)
        lack = ""
        if not (found.trace.due and (traced or in_journal)) and (shown or is_failure(result)):
            lack = self._play_again(found, in_journal=in_journal)
        if not found.trace.calls and result.decisions:
            found.trace.calls = calls_in_result(result, self._method.settings.spec)
            found.notes.append(
                "No trace of its calls was kept. Each window and bank is inferred from the result's frame numbers and "
                "events, and nominations and calls that gave no answer are missing."
            )
        found.reference = Reference.of(found.trace, result, self._method.settings.spec)
        if not lack and not {d.frame for d in result.decisions} <= {call.recent[-1] for call in found.trace.calls}:
            lack = "Its trace lacks some of the planner's calls."
        found.findings = diagnose(result, found.trace, self._method, lack)
        if lack and not any(finding.explanation == lack for finding in found.findings):
            found.notes.append(lack)
        return found

    def frames(self, found: Evidence, *, all_cameras: bool = False) -> Iterator[Frame]:
        """Raises `InputError`, with the reason, where there are none."""
        run, states = self._run, found.trace.states
        if journal := run.journal(found.result):
            yield from (record for record in read_journal(journal) if isinstance(record, Frame))
        elif states and run.profile:
            every = tuple(run.profile.camera_names)
            cameras = every if all_cameras else self._method.planner.cameras or every[:1]
            yield from redraw(run, found.result, states, cameras)
        elif not found.result.episode:
            raise InputError("the episode never began")
        elif run.job:
            raise InputError("the evaluation kept no states to draw them from")
        else:
            raise InputError("the run has no journal of it; with two machines, copy the GPU's journal folder here")

    def _read_journal(self, found: Evidence) -> bool:
        if journal := self._run.journal(found.result):
            try:
                found.trace.calls = calls_in_journal(read_records(journal), found.result, self._method.settings)
            except (InputError, OSError) as error:
                found.notes.append(f"Its journal was left out: {error}.")
        if found.trace.calls:
            found.notes.append("No trace was kept. Calls are rebuilt from the journal, which has no malformed text.")
        return bool(found.trace.calls)

    def _play_again(self, found: Evidence, *, in_journal: bool) -> str:
        """Adds the oracle and the states to the trace, or returns why it cannot."""
        result, method, trace = found.result, self._method, found.trace
        if not (method.policy.reads_state and _has_oracle(result.task)):
            return _NO_ORACLE if not trace.due else _NO_CALLS
        if method.clock != "lockstep" or result.assisted or not result.scored or not result.stages:
            return "No oracle was kept beside it, and only a whole lockstep episode can be played again with one."
        try:
            if self._strayed[result.task] >= PATIENCE:
                raise InputError("the task's other episodes went otherwise when they were played again")
            again = play_again(self._run, result, bank=not trace.calls)
        except PrediMemError as error:
            self._strayed[result.task] += isinstance(error, DivergedError)
            return f"No oracle was kept beside it, and none can be added now: {error}."
        if not trace.calls:
            found.notes.append("No trace was kept. Played again, it shows only the nominations that the bank took.")
        elif in_journal:  # which does not say when a call began
            began = {call.recent[-1]: call.seconds for call in again.calls}
            again.calls = [c.model_copy(update={"seconds": began.get(c.recent[-1], c.seconds)}) for c in trace.calls]
        else:
            again.calls = trace.calls
        found.trace = again
        return ""


def _has_oracle(task: str) -> bool:
    try:
        return suite_of(task).shadow_oracle() is not None
    except InputError:  # its suite is not installed here
        return False


_NO_ORACLE = "No oracle ran beside it, so nothing says which subtask was due, or which frames were worth keeping."
_NO_CALLS = "The planner's calls were not kept, so they cannot be compared with the oracle."
