"""The paraphrases in users' task files, of either kind."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from predimem.core.config import Config, read_config
from predimem.core.errors import InputError
from predimem.data.episode import StoredEpisode
from predimem.data.robot_task import TeachingTask
from predimem.planner.words import words_of
from predimem_arena.generation import task_copies
from predimem_arena.tasks.task_file import TaskFile


class _Kind(Config, extra="ignore"):
    stories: object = None  # only a simulated task has them


def paraphrases_of(
    episodes: Sequence[StoredEpisode], files: Sequence[Path], given: Mapping[str, Sequence[str]]
) -> dict[str, tuple[str, ...]]:
    """By instruction: those that are given, those of the files, and those of the dataset's copies of its tasks."""
    said = {
        text for e in episodes for text in (e.info.instruction, *(each.instruction for each in e.info.instructions))
    }
    known, found = set(map(words_of, said)), {key: tuple(texts) for key, texts in given.items()}
    for path in (*files, *task_copies.copies(episodes)):
        entries = [(key, texts) for key, texts in _entries(path) if texts and words_of(key) in known]
        if path in files and not entries:
            raise InputError(f"{path} has no `paraphrases` of an instruction that the data has, such as {min(said)!r}")
        for key, texts in entries:
            found[key] = tuple(dict.fromkeys((*found.get(key, ()), *texts)))
    return found


def _entries(path: Path) -> Iterable[tuple[str, Sequence[str]]]:
    if read_config(_Kind, path, "the task").stories:
        return read_config(TaskFile, path, "the task").all_paraphrases()
    task = read_config(TeachingTask, path, "the task")
    return [(task.instruction, task.paraphrases)]
