"""Which of a folder's videos make one episode, and which camera each one is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from predimem.data.importers.source import Source, broken, leads_inside
from predimem.data.importers.videos.episode import read_episode

FORMAT = "video"
SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts")
LONE_CAMERA = "cam_high"  # what a planner reads by default
# How phones, camcorders and scripts number their takes. Such files follow one another, and are not cameras.
_TAKE = re.compile(
    r"(?P<take>(?:(?:img|vid|mov|mvi|pxl|dji|dsc[fn]?|gopr|g[hx]|take|ep|episode|demo|trial|run|clip|rollout)[-_ ]?\d"
    r"|(?:video[-_ ]?)?20\d\d-?[01]\d-?[0-3]\d)[\d_ .()-]*?)(?:[-_ .]+(?P<camera>[^\W\d_].*))?",
    re.IGNORECASE,
)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def in_folder(entries: Sequence[Path], root: Path) -> Iterator[Source]:
    files = [entry for entry in entries if is_video(entry)]
    # One that is left out would leave its episode without a camera.
    if odd := [file for file in files if not (leads_inside(file, root) and file.is_file())]:
        yield broken(odd[0].parent, f"{odd[0].name} is no file, or a link that leads out of the source")
    elif files:
        yield from find_videos(files, whole_folder=True)


def find_videos(files: Sequence[Path], *, whole_folder: bool) -> Iterator[Source]:
    """The files lie in one folder."""
    folder = files[0].parent
    episodes: dict[Path, list[tuple[str, Path]]] = defaultdict(list)
    for file in files:
        if numbered := _TAKE.fullmatch(file.stem):
            path, camera = folder / numbered["take"], numbered["camera"] or LONE_CAMERA
        else:
            path, camera = folder if whole_folder else file.with_suffix(""), file.stem
        episodes[path].append((_camera_name(camera), file))
    for path, named in episodes.items():
        videos = dict(named)
        if twins := [(camera, file) for camera, file in named if videos[camera] != file]:
            camera, file = twins[0]
            yield broken(path, f"{file.name} and {videos[camera].name} are both the camera {camera}; keep one")
            continue
        # A folder with a number is one of a task's takes, and any other is named after its task.
        home = folder.parent if path == folder and re.search(r"\d", folder.name) else folder
        yield Source(
            FORMAT, path, list(videos.values()), partial(read_episode, videos), home, str(path), str([*videos])
        )


def _camera_name(words: str) -> str:
    """As a robot's profile spells one."""
    name = re.sub(r"\W+", "_", words).strip("_")
    return (name if name[:1].isalpha() else f"cam_{name}")[:64]
