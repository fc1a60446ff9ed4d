"""A LeRobot dataset's episodes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from predimem.data.importers.lerobot.catalogue import INFO, Catalogue
from predimem.data.importers.lerobot.episode import ACTIONS, STATES, read_episode
from predimem.data.importers.source import Source, broken, cause_of


def find_lerobot(root: Path) -> Iterator[Source]:
    try:
        catalogue = Catalogue(root)
        numbers = {text: number for number, text in catalogue.tasks.items()}
        count = 0
        for count, record in enumerate(catalogue.records(), 1):  # noqa: B007
            yield _source(catalogue, record, numbers)
        if not count:
            yield broken(root, "it lists no episodes; a dataset that was never finalised has no list")
        elif isinstance(catalogue.total, int) and count < catalogue.total:
            yield broken(root, f"it lists only {count} of its {catalogue.total} episodes; was it never finalised?")
    except Exception as error:  # noqa: BLE001 - the other sources go on
        yield broken(root, cause_of(error))


def _source(catalogue: Catalogue, record: dict[str, Any], numbers: dict[str, int]) -> Source:
    path = catalogue.root
    try:
        path /= f"episode_{int(record['episode_index']):06d}"
        entry = catalogue.entry(record)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        return broken(path, f"an entry in meta/episodes, or a path in {INFO}, is incomplete ({error!s:.100})")
    except Exception as error:  # noqa: BLE001 - the other episodes go on
        return broken(path, cause_of(error))
    # A camera that is not wanted need not have been downloaded.
    files = [entry.data, *(file for file, _ in entry.videos.values() if file.exists())]
    # Not all of the tasks: those that later episodes add must not make this one look changed.
    tasks = [(text, numbers.get(text)) for text in record.get("tasks") or ()]
    starts = [clip.start if clip else 0.0 for _, clip in entry.videos.values()]
    extra = repr((entry.index, entry.length, starts, tasks, catalogue.fps, catalogue.subtasks))
    if len(names := {catalogue.names(key) for key in (*STATES, *ACTIONS) if key in catalogue.features}) > 1:
        extra += repr(sorted(names))  # they pair the columns
    read = partial(read_episode, catalogue, entry)
    return Source(f"lerobot-{catalogue.version}", path, files, read, catalogue.root, str(path), extra)
