"""An episode's notes, from its task's file and the subtasks that were marked in it."""

from itertools import pairwise, product

from predimem.core.errors import InputError
from predimem.core.notes import clean_change
from predimem.data.episode_info import EpisodeInfo, NoteLabel, Span
from predimem.data.robot_task import TeachingTask, fill_blanks

LATE_MARK = 1.0  # seconds after a subtask's end in which a failure still belongs to it


class UnmatchedEpisodeError(InputError):
    """The task's file does not say what this episode's notes are."""


def notes_of(task: TeachingTask, info: EpisodeInfo) -> tuple[NoteLabel, ...]:
    """Its hidden fact is what its seed drew, if it was recorded with this task; or else what its subtasks show."""
    marked = {span.subtask.casefold() for span in info.subtasks}
    cases = [case for case in _cases(task, info) if marked >= {s.casefold() for s in fill_blanks(case, *task.subtasks)}]
    if not cases:
        raise UnmatchedEpisodeError(f"its subtasks are not those of {task.name}")
    if len(readings := {_labels(task, case, info) for case in cases}) > 1:
        raise UnmatchedEpisodeError("neither its seed nor its subtasks tell how to fill the notes' blanks")
    return readings.pop()


def _cases(task: TeachingTask, info: EpisodeInfo) -> list[dict[str, str]]:
    if info.task == task.name and info.seed is not None:
        setup = task.draw(info.seed)
        return [setup.hidden | setup.places]
    used = " ".join((*task.subtasks, *(note.write or note.known for note in task.notes)))
    things = [thing for thing in task.places if f"{{{thing}}}" in used]
    layouts = product(task.hidden or [{}], product(*(task.places[thing] for thing in things)))
    return [case | dict(zip(things, cells, strict=True)) for case, cells in layouts]


def _labels(task: TeachingTask, case: dict[str, str], info: EpisodeInfo) -> tuple[NoteLabel, ...]:
    def label(frame: int | None, text: str) -> NoteLabel:
        try:
            return NoteLabel(frame=frame, text=clean_change(fill_blanks(case, text)[0]))
        except ValueError as error:
            raise InputError(f"the task {task.name}: {error}") from None

    steps = [step.casefold() for step in fill_blanks(case, *task.subtasks)]

    def succeeded(span: Span, then: Span) -> bool:
        """An attempt that failed may have been followed by one that did not, and then the task's next step is."""
        failed = any(span.start < frame <= then.start + LATE_MARK / info.period for frame in info.failures)
        onward = (span.subtask.casefold(), then.subtask.casefold()) in pairwise([*steps, "done"])
        return onward or not failed

    labels = [label(None, note.known) for note in task.notes if note.known]
    labels += [label(0, note.write) for note in task.notes if note.write and not note.after]
    for span, then in pairwise(info.subtasks):
        for note in task.notes:
            if fill_blanks(case, note.after)[0].casefold() == span.subtask.casefold() and succeeded(span, then):
                labels.append(label(then.start, note.write))
    return tuple(labels)
