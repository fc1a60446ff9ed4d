"""An episode file of Cobot Magic's or of ALOHA's scripts. They share a layout, but not a rate or a gripper's unit."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from predimem.core.config import read_bytes
from predimem.core.hardware import PER_ARM
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.importers import mp4, rows
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.hdf5 import access
from predimem.data.importers.source import (
    JointSeries,
    ReadContext,
    SourceEpisode,
    SourceError,
    check_length,
    leads_inside,
)
from predimem.data.importers.units import grippers_of
from predimem.data.labels.hand_motion import runs

INSTRUCTIONS = "expanded_instruction_gpt-4-turbo.json"  # beside RDT's episodes
VIDEOS = "video"  # beside kai0's episodes, with a folder for each camera
COBOT_MAGIC_RATE, ALOHA_RATE = 30, 50
VIPERX = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper")
VIPERX_STROKE = 0.0791  # m: each finger goes from 0.01844 to 0.058


def videos_of(path: Path) -> dict[str, Path]:
    """By camera, whether they exist or not."""
    folders = sorted(folder for folder in (path.parent / VIDEOS).glob("[!.]*") if folder.is_dir())
    return {folder.name: folder / f"{path.stem}.mp4" for folder in folders}


def read_aloha(file: h5py.File, path: Path, notes: Path | None, reading: ReadContext) -> SourceEpisode:
    states = access.named_table(file, "observations/qpos")
    count, viperx = len(states.values), _is_viperx(states.values)
    actions = access.named_table(file, "action", count) if access.find(file, "action") is not None else None
    images = access.find(file, "observations/images")
    with contextlib.ExitStack() as stack:
        if isinstance(images, h5py.Group) and len(images):
            feeds, filmed = _stored(file, count, reading), 0.0
        else:
            feeds, filmed = _filmed(path, count, reading, stack)
        rate = _rate(file, filmed, reading, viperx=viperx)
        check_length(count, count / rate)
        times = np.arange(count) / rate
        motion, base, profile = _motion(times, states, actions, reading, viperx=viperx)
        if base is None and access.find(file, "base_action") is not None:
            base = [access.table(file, "base_action", count, 2)] * 2  # measured, for all its name
        for frame in zip(*feeds.values(), strict=True):
            reading.frame_writer.add(dict(zip(feeds, frame, strict=True)))
    instruction = access.text(file, "instruction", "language_instruction", "prompt") or _noted(notes)
    episode = SourceEpisode(
        1 / rate, times, rows.with_base(motion, base, profile, reading), profile, instruction=instruction
    )
    if access.find(file, "intervention") is None:
        return episode
    # kai0 records a policy's whole run, and marks where a person drove.
    driven = runs(np.ravel(access.dataset(file, "intervention", count)[()]) > 0)
    return replace(episode, rollout=True, interventions=[("takeover", a / rate, (b + 1) / rate) for a, b in driven])


def _stored(file: h5py.File, count: int, reading: ReadContext) -> Mapping[str, Iterator[Picture]]:
    cameras = reading.cameras(name for name in file["observations/images"] if "depth" not in name.lower())
    stored = {name: access.dataset(file, f"observations/images/{name}", count) for name in cameras}
    if reading.options.colours == "auto" and any(map(access.is_packed, stored.values())):
        # The scripts hand RGB to OpenCV's encoder, which takes it for BGR.
        reading.frame_writer.swap = True
        reading.assume(
            "its JPEGs have red and blue exchanged, as ALOHA's scripts write them; if not, give --colours keep"
        )
    return {name: access.pictures(node) for name, node in stored.items()}


def _filmed(
    path: Path, count: int, reading: ReadContext, stack: contextlib.ExitStack
) -> tuple[Mapping[str, Iterator[Picture]], float]:
    """The pictures of the videos beside the file, and their rate."""
    videos = {name: video for name, video in videos_of(path).items() if "depth" not in name.lower()}
    if not videos:
        raise SourceError(f"it has no observations/images, and no {VIDEOS}/CAMERA/{path.stem}.mp4 lies beside it")
    feeds, rate = {}, 0.0
    for name in reading.cameras(videos):
        if not (video := videos[name]).is_file():
            raise SourceError(f"it lacks {mp4.label(video)}; fetch it, or name the other cameras with --camera")
        if not leads_inside(video, path.parent):
            raise SourceError(f"{mp4.label(video)} is a link that leads out of the source, and is not followed")
        index = mp4.read_index(video)
        if len(index.times) != count:
            raise SourceError(f"{mp4.label(video)} has {len(index.times)} pictures, and the joints have {count} rows")
        feeds[name], rate = stack.enter_context(contextlib.closing(mp4.pictures(video, index.times))), index.rate
    return feeds, rate


def _is_viperx(joints: Array) -> bool:
    """Its gripper counts from 0 to 1, and its shoulder leans back, which a Piper's cannot."""
    if joints.shape[1] != 2 * PER_ARM:
        return False
    grippers, shoulders = joints[:, PER_ARM - 1 :: PER_ARM], joints[:, 1::PER_ARM]
    return bool(0.2 < grippers.max() < 1.5 and -np.pi < shoulders.min() < -0.3)


def _rate(file: h5py.File, filmed: float, reading: ReadContext, *, viperx: bool) -> float:
    if reading.options.fps:
        return reading.options.fps
    for name in ("fps", "frame_rate"):
        if isinstance(rate := file.attrs.get(name), np.integer | np.floating) and 1 <= rate <= 240:
            return float(rate)
    if 1 <= filmed <= 240:
        whose, usual = "its videos", round(filmed, 2)
    elif profile := reading.options.profile:
        whose, usual = f"the profile {profile.name}", profile.rates.camera
    else:
        whose, usual = ("ALOHA", ALOHA_RATE) if viperx else ("Cobot Magic", COBOT_MAGIC_RATE)
    reading.assume(f"it has {usual:g} frames a second, like {whose}; if not, give --fps")
    return usual


def _motion(
    times: Array, states: rows.JointTable, actions: rows.JointTable | None, reading: ReadContext, *, viperx: bool
) -> tuple[JointSeries, list[Array] | None, Profile | None]:
    options, profile = reading.options, reading.options.profile
    if not profile and not viperx:
        profile = next((each for each in reading.recognisable if len(each.joints) == states.width), None)
    motion, base, _ = rows.motion_of(times, states, actions, profile, reading)
    if viperx and not profile and not states.named:
        names = tuple(f"{side}_{joint}" for side in ("left", "right") for joint in VIPERX)
        motion = replace(motion, names=names, units=tuple("m" if "gripper" in name else "rad" for name in names))
    if viperx and not options.gripper:
        reading.assume("its grippers go from 0, closed, to 1, open, like ALOHA's; if not, give --gripper")
        for column, ends in grippers_of(motion, profile).items():
            closed, opened = ends if profile else (0, VIPERX_STROKE)
            for table in (motion.joints,) if options.gripper_command else (motion.joints, motion.commands):
                table[:, column] = closed + (opened - closed) * table[:, column]
    return motion, base, profile


def _noted(notes: Path | None) -> str:
    if not notes:
        return ""
    try:
        return str(json.loads(read_bytes(notes, "the instructions"))["instruction"])
    except (ValueError, KeyError, TypeError) as error:
        raise SourceError(f'{notes.name} must be JSON with the key "instruction"') from error
