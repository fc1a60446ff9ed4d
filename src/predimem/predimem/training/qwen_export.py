"""Planner calls and their answers, as the chat samples that Qwen's own fine-tuning code reads."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from predimem.core.errors import InputError
from predimem.core.files import replacing, resumable, write_atomically
from predimem.core.images import encode_png, resize
from predimem.core.jobs.pool import run_jobs
from predimem.core.messages import clean_subtask
from predimem.core.seeds import gather_seeds
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo
from predimem.data.exporters.rows import prompt_spans
from predimem.data.exporters.sources import JOB, ExportJob, ExportLog, Progress, commonest, key_of
from predimem.data.frame_grid import Grid, grid_images, grid_of
from predimem.planner.answer import format_reply
from predimem.planner.checkpoint import MANIFEST
from predimem.planner.manifest import Manifest
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH
from predimem.training.calls import TrainingCall, draw_episode
from predimem.training.corpus import UNTAUGHT, CorpusEpisode
from predimem.training.note_calls import NoteCalls, note_format
from predimem.training.recipe import Recipe

SAMPLES, PICTURES = "samples.jsonl", "images"
FRAMES_PER_SAMPLE = 2
CALLS_PER_BANK = 4
PLACEHOLDER = "<image>"
_MARKUP = re.compile(r"<(image|video)>|<\|\w+\|>")  # a trainer would take these for a picture, or the end of a turn


def manifest_for(recipe: Recipe, episodes: Mapping[str, StoredEpisode], cameras: tuple[str, ...]) -> Manifest:
    """A recipe's defaults for the picture are the small planner's, so only what it states itself counts there."""
    given, usual = recipe.model_fields_set, commonest(episode.info.cameras for episode in episodes.values())
    if not cameras:
        cameras = recipe.cameras if "cameras" in given or set(recipe.cameras) <= set(usual) else usual[:1]
    # Qwen's code would learn a system turn as an answer, and it strips the white space around pictures.
    words = recipe.prompt
    bare = {
        "system": "",
        "task": f"{words.system}\n{words.task}".lstrip(),
        "after_task": words.after_task if words.keyframes.strip() else words.after_task.rstrip(),
        "keyframes": words.keyframes.rstrip(),
        "recent": words.recent.strip(),
        "closing": words.closing.strip(),
    }
    prompt = words.model_copy(update=bare)
    image = recipe.image if "image" in given else Manifest().image
    return Manifest(spec=recipe.spec, cameras=cameras, image=image, prompt=prompt, trained_with=recipe.memory)


@dataclass(frozen=True)
class FrameExporter:
    """Stores an episode's memory frames as the planner sees them. It runs in a worker."""

    manifest: Manifest
    out: Path

    def folder(self, name: str, episode: StoredEpisode) -> Path:
        seen = self.manifest.spec.period, self.manifest.cameras, self.manifest.image
        return Path(PICTURES, key_of(name, episode.unedited_fingerprint, seen))

    def __call__(self, job: tuple[str, StoredEpisode]) -> tuple[str, str]:
        """Returns the episode's name, and why it failed if it did."""
        (name, episode), size = job, self.manifest.image
        folder = self.out / self.folder(name, episode)
        scratch = folder.with_suffix(".unfinished")
        scratch.mkdir(parents=True, exist_ok=True)
        try:
            grid = grid_of(episode, self.manifest.spec.period)
            for index, camera in enumerate(self.manifest.cameras):
                for place, image in enumerate(grid_images(episode, camera, grid)):
                    (scratch / _file(place, index)).write_bytes(encode_png(resize(image, size.width, size.height)))
        except InputError as error:
            return name, str(error)
        scratch.rename(folder)
        return name, ""


def _file(place: int, camera: int) -> str:
    return f"{place:06d}-{camera}.png"


def export_qwen(  # noqa: PLR0913
    episodes: Mapping[str, StoredEpisode],
    out: Path,
    job: ExportJob,
    *,
    recipe: Recipe,
    cameras: tuple[str, ...],
    log: ExportLog,
    workers: int | None,
    progress: Progress,
) -> dict[str, Any]:
    manifest = manifest_for(recipe, episodes, cameras)
    picturing, period = FrameExporter(manifest, out), manifest.spec.period
    for name, episode in episodes.items():
        try:
            _check(episode.info, grid_of(episode, period), manifest)
        except InputError as error:
            log.skipped[name] = str(error)
    folders = {name: picturing.folder(name, each) for name, each in episodes.items() if name not in log.skipped}
    log.require_some(len(folders))

    with resumable(out, JOB, job):
        jobs = [(name, episodes[name]) for name, folder in folders.items() if not (out / folder).is_dir()]
        reused = len(folders) - len(jobs)
        for done, (name, failure) in enumerate(run_jobs(picturing, jobs, workers), reused + 1):
            if failure:
                log.skipped[name] = failure
            progress("pictures", done, len(folders))
        folders = {name: folder for name, folder in folders.items() if name not in log.skipped}
        log.require_some(len(folders))

        count, clips = 0, {}
        for name in folders:
            grid = grid_of(episodes[name], period)
            clips[name] = _labelled(episodes[name].info, grid, recipe.lead)
            if missing := int((np.diff(grid.numbers) - 1).sum()):
                log.warnings.append(f"{name}: {missing} memory frames are missing, and windows pass over them")
        subtasks = {text for _, known in clips.values() for text in known}
        if recipe.memory == "notes":
            words = note_format([clip for clip, _ in clips.values()], recipe.notes)
            manifest = manifest.model_copy(update={"notes": words.model_copy(update={"rules": words.rules.lstrip()})})
        with replacing(out / SAMPLES) as scratch, scratch.open("w", encoding="ascii") as file:
            for name, (clip, known) in clips.items():
                rng = np.random.default_rng([recipe.seed, zlib.crc32(name.encode(errors="replace"))])
                for bank, call in _calls(clip, known, recipe, manifest, rng):
                    answer = format_reply(known[call.subtask], call.positions, call.status, call.changes)
                    print(json.dumps(_sample(bank, call, answer, manifest, folders[name])), file=file)
                    count += 1
            tasks = tuple(sorted({episodes[name].info.task for name in folders}))
            seeds = gather_seeds((episodes[name].info.task, episodes[name].info.seed) for name in folders)
            manifest = manifest.model_copy(update={"subtasks": tuple(sorted(subtasks)), "tasks": tasks, "seeds": seeds})
            write_atomically(out / MANIFEST, manifest.model_dump_json(indent=2).encode())
        for stale in set((out / PICTURES).glob("*/")) - {out / folder for folder in folders.values()}:
            shutil.rmtree(stale)
    return {
        "samples": count,
        "sources": len(folders),
        "reused": reused,
        "cameras": manifest.cameras,
        "prompts": manifest.subtasks,
    }


def _check(info: EpisodeInfo, grid: Grid, manifest: Manifest) -> None:
    if not grid.taught(info).any():
        raise InputError("it is a rollout with no correction or takeover, so nobody vouches for its subtasks")
    for kind, labels in (("subtasks", info.subtasks), ("keyframes", info.keyframes), ("instruction", info.instruction)):
        if not labels:
            raise InputError(f"it has no {kind}; label it with `predimem dataset label`")
    if missing := [name for name in manifest.cameras if name not in info.cameras]:
        raise InputError(f"it has no camera {missing[0]}; choose --camera from {', '.join(info.cameras)}")
    if len(info.instruction) > MAX_INSTRUCTION_LENGTH:
        raise InputError(f"its instruction is longer than the limit of {MAX_INSTRUCTION_LENGTH} characters")
    later = (*(each.instruction for each in info.instructions), *(note.text for note in info.notes))
    for text in (info.instruction, *later, *(span.subtask for span in prompt_spans(info, "subtask"))):
        if markup := _MARKUP.search(text):
            raise InputError(f"a trainer would not read the {markup[0]} in {text!r:.80} as text; reword it")


def _labelled(info: EpisodeInfo, grid: Grid, lead: int) -> tuple[CorpusEpisode, list[str]]:
    """The episode's labels, and the subtasks that they index."""
    due = zip(grid.subtasks(info), grid.taught(info), strict=True)
    texts = [clean_subtask(text) if vouched else "" for text, vouched in due]
    known = sorted(set(texts) - {""})
    texts = [text and (texts[min(place + lead, len(texts) - 1)] or text) for place, text in enumerate(texts)]
    return CorpusEpisode.of(info, grid, np.array([known.index(text) if text else UNTAUGHT for text in texts])), known


def _calls(
    clip: CorpusEpisode, known: list[str], recipe: Recipe, manifest: Manifest, rng: np.random.Generator
) -> Iterator[tuple[list[int], TrainingCall]]:
    """Each with its bank."""
    noted = manifest.notes and NoteCalls(recipe, manifest.notes, known)
    draw = partial(noted.draw, noted.prepared(clip)) if noted else partial(draw_episode, clip, recipe)
    for _ in range(0, len(clip.taught), FRAMES_PER_SAMPLE * CALLS_PER_BANK):
        bank, calls = draw(rng)
        for call in islice(calls, CALLS_PER_BANK):
            yield [*bank[: call.known], *call.others], replace(call, instruction=call.instruction or clip.instruction)


def _sample(keyframes: list[int], call: TrainingCall, answer: str, manifest: Manifest, folder: Path) -> dict[str, Any]:
    words, cameras, frames = manifest.prompt, range(len(manifest.cameras)), (keyframes, call.recent)
    bank, window = ([f"{folder}/{_file(place, camera)}" for place in part for camera in cameras] for part in frames)
    asked = words.task + words.brief(call.instruction) + words.before_bank(len(keyframes), len(cameras))
    asked += PLACEHOLDER * len(bank)
    if manifest.notes and call.status:
        asked += "".join(text for text, _ in manifest.notes.pieces(call.notes, call.ages, ""))
    asked += words.before_window(len(call.recent), len(cameras)) + PLACEHOLDER * len(window) + words.closing
    turns = [{"from": "human", "value": asked}, {"from": "gpt", "value": answer}]
    return {"image": bank + window, "conversations": turns}
