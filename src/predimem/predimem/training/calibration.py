"""Finds the limits by which a planner knows that it is lost, from episodes that each fit has not seen."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predimem.core.files import write_atomically
from predimem.core.messages import WATCH
from predimem.data.labels.scene_change import on_arm
from predimem.planner.calibration import (
    CALIBRATION,
    Calibration,
    Camera,
    Cue,
    Floats,
    Scene,
    View,
    any_number,
    brightness,
    change,
    describe,
    detail,
    read_calibration,
    thumbnail,
)
from predimem.planner.checkpoint import Checkpoint
from predimem.training.augmentation import Pictures, random_looks
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode, Meter

EPISODES, FRAMES, MOST_FRAMES = 60, 240, 64  # of a task, at most; of a task, at least; of an episode where that allows
FOLDS = 5
AXES = 14
LEAST_SPREAD = 5
RARE = 0.99  # the quantile of held-out distances that the limit rests on
MARGIN = 1.15
FAINT = 0.4  # of the least brightness, detail or cue in the data
BLACK = 16  # of 255: such a picture in the data is a camera's fault too
CUE_EPISODES = 3  # fewer may all begin with `watch` by chance
PEAK_EPISODES = 3  # with fewer, one's glitch would set the limit
EARLY, LATE = 5.0, 10.0  # seconds: the most for `Cue.early`, and the least for `Cue.late`


def calibrate(corpus: Corpus, pixels: Pictures, meter: Meter, base: Calibration | None = None) -> Calibration:
    """Augmented pictures count too: what the planner learned to cope with is no reason to doubt.

    Args:
        pixels: (frames, cameras, height, width, 3)
        base: That of the planner that this one was trained on from, whose scenes stay known.
    """
    tasks, rng = defaultdict(list), np.random.default_rng(0)
    for clip in corpus.clips:
        tasks[clip.task].append(clip)
    cameras, views = {}, defaultdict[str, dict[str, View]](dict)
    for index, name in enumerate(corpus.cameras):
        levels, descriptors = [], {}
        for done, (task, clips) in enumerate(tasks.items(), 1):
            descriptors[task] = list[Floats]()
            for frames in _sample(clips):
                pictures = np.asarray(pixels[frames, index])
                thumbs = list(map(thumbnail, [*pictures, *(random_looks(pictures, rng) if corpus.looks > 1 else ())]))
                levels += [(brightness(thumb), detail(thumb)) for thumb in thumbs[::3]]
                descriptors[task].append(np.stack(list(map(describe, thumbs))))
            meter("calibrating", index * len(tasks) + done, len(corpus.cameras) * len(tasks), "")
        cameras[name] = _camera(name, levels, _is_noisy(corpus.clips, pixels, index))
        for task, view in _views(descriptors).items():
            views[task][name] = _widened(view, tasks[task], pixels[:, index])
    listed = {task: _listed(clips) for task, clips in tasks.items()}
    known = chain(*listed.values(), *(scene.instructions for scene in (base.scenes if base else ())))
    others = set(map(any_number, known))
    scenes = tuple(
        Scene(
            task=task,
            instructions=listed[task],
            views=views[task],
            shared=() if listed[task] else _among(clips, others),
        )
        for task, clips in tasks.items()
    )
    cues = _cues(corpus, pixels)
    if base is None:
        return Calibration(cameras=cameras, scenes=scenes, cues=cues)
    return Calibration(
        cameras={name: _either(camera, base.cameras.get(name, camera)) for name, camera in cameras.items()},
        scenes=(*scenes, *(scene for scene in base.scenes if scene not in scenes)),
        cues={text: cue for text, cue in base.cues.items() if text not in _beginnings(corpus)} | cues,
    )


def write_calibration(folder: Path, corpus: Corpus, cache: Path, meter: Meter, base: Checkpoint | None = None) -> None:
    known = read_calibration(base.adapter or base.model) if base else None
    calibration = calibrate(corpus, corpus.pixels(cache, meter), meter, base=known)
    if base and base.manifest.tasks and not (known and known.complete):
        calibration = calibration.model_copy(update={"complete": False})
    write_atomically(folder / CALIBRATION, calibration.model_dump_json().encode() + b"\n")


def _spaced(count: int, most: int) -> NDArray[np.int64]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _sample(clips: Sequence[CorpusEpisode]) -> list[NDArray[np.int64]]:
    """Frames in groups that are held out together: episodes, or the parts of a task's only one."""
    clips = [clips[index] for index in _spaced(len(clips), EPISODES)]
    groups = [c.first + _spaced(len(c), max(FRAMES // len(clips), min(len(c) // 12, MOST_FRAMES))) for c in clips]
    return groups if groups[1:] else np.array_split(groups[0], min(FOLDS, len(groups[0])))


def _listed(clips: Sequence[CorpusEpisode]) -> tuple[str, ...]:
    return () if any(clip.instructions for clip in clips) else tuple(sorted({clip.instruction for clip in clips}))


def _among(clips: Sequence[CorpusEpisode], instructions: set[str]) -> tuple[str, ...]:
    return tuple(sorted({any_number(c.instruction_at(span.start)) for c in clips for span in c.spans} & instructions))


def _camera(name: str, levels: Sequence[tuple[float, float]], noisy: bool) -> Camera:
    least = np.min([level for level in levels if level[0] > BLACK] or levels, axis=0)
    # A hand's camera may face a plain surface, and the robot could then never move it away.
    sharp = 0 if on_arm(name) else round(FAINT * least[1], 4)
    return Camera(brightness=round(FAINT * least[0], 1), detail=sharp, noisy=noisy)


def _either(first: Camera, second: Camera) -> Camera:
    both: dict[str, Any] = {key: min(value, getattr(second, key)) for key, value in first}
    return Camera(**both)


def _is_noisy(clips: Sequence[CorpusEpisode], pixels: Pictures, camera: int) -> bool:
    """Whether much of its picture changes with every frame. If any do, the frames at an episode's ends show rest."""
    for clip in (clips[index] for index in _spaced(len(clips), EPISODES)):
        for frame in clip.first + _spaced(max(0, len(clip) - 2), 12):
            if (pixels[frame, camera] != pixels[frame + 2, camera]).mean() < 0.05:
                return False
    return True


def _views(descriptors: dict[str, list[Floats]]) -> dict[str, View]:
    """No task's limit is below that of all together, since a few episodes show little of what is rare."""
    variance = np.mean([np.concatenate(groups).var(axis=0).mean() for groups in descriptors.values()])
    spread = round(max(LEAST_SPREAD, float(variance) ** 0.5), 2)
    distances = {task: _held_out_distances(groups, spread) for task, groups in descriptors.items()}
    common = np.quantile(np.concatenate(list(distances.values())), RARE)
    limits = {task: MARGIN * max(common, np.quantile(own, RARE), 1) for task, own in distances.items()}
    return {task: _fit(groups, spread, round(float(limits[task]), 2)) for task, groups in descriptors.items()}


def _widened(view: View, clips: Sequence[CorpusEpisode], pictures: Pictures) -> View:
    """A moment that most episodes pass through is no reason to doubt, although a sample or a quantile may miss it."""
    peaks = [
        view.distance(
            np.stack([describe(thumbnail(one)) for one in pictures[clip.first : clip.first + len(clip)]])
        ).max()
        for clip in (clips[index] for index in _spaced(len(clips), FOLDS))
    ]
    usual = round(MARGIN * float(np.median(peaks)), 2) if len(peaks) >= PEAK_EPISODES else 0
    return view.model_copy(update={"limit": max(view.limit, usual)})


def _held_out_distances(groups: list[Floats], spread: float) -> NDArray[np.float64]:
    folds = min(FOLDS, len(groups))
    fits = [_fit([g for at, g in enumerate(groups) if at % folds != fold] or groups, spread) for fold in range(folds)]
    return np.concatenate([fits[at % folds].distance(group) for at, group in enumerate(groups)])


def _fit(groups: Sequence[Floats], spread: float, limit: float = 0) -> View:
    rows = np.concatenate(groups).astype(np.float64)
    mean = rows.mean(axis=0)
    variances, vectors = np.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
    axes = (vectors * np.sqrt(variances.clip(0))).T[-AXES:]
    return View(mean=mean.round().tolist(), axes=axes.round().tolist(), spread=spread, limit=limit)


def _beginnings(corpus: Corpus) -> dict[str, list[tuple[CorpusEpisode, range]]]:
    """By instruction, its spans whose first answer is known."""
    found = defaultdict(list)
    for clip in corpus.clips:
        for span in clip.spans:
            if span and clip.subtasks[span.start] != UNTAUGHT:
                found[clip.instruction_at(span.start)].append((clip, span))
    return found


def _cues(corpus: Corpus, pixels: Pictures) -> dict[str, Cue]:
    if WATCH not in corpus.subtasks:
        return {}
    watch, cues = corpus.subtasks.index(WATCH), {}
    for instruction, spans in _beginnings(corpus).items():
        waits = [int(np.argmax(clip.subtasks[span] != watch)) for clip, span in spans]
        if len(spans) < CUE_EPISODES or not min(waits):
            continue
        least = min(_shown(clip, span[: wait + 1], pixels) for (clip, span), wait in zip(spans, waits, strict=True))
        if least:
            early, late = min(EARLY, min(waits) * corpus.period), max(LATE, 2 * max(waits) * corpus.period)
            cues[instruction] = Cue(change=round(FAINT * least, 1), early=round(early, 2), late=round(late, 2))
    return cues


def _shown(clip: CorpusEpisode, frames: range, pixels: Pictures) -> int:
    """How much the keyframes of a wait differ from its end, which is all that a planner will have to go by."""
    last = list(map(thumbnail, pixels[clip.first + frames[-1]]))
    kept = [pixels[clip.first + frame] for frame in clip.keyframes if frame in frames]
    return max((change(thumbnail(one), end) for each in kept for one, end in zip(each, last, strict=True)), default=0)
