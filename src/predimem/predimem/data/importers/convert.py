"""One source to one episode file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from predimem.core.errors import AnswerError
from predimem.core.messages import clean_subtask
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.checks.tracking import command_fault
from predimem.data.episode import EpisodeInfo, Origin, Signals, Span, Stretch, writing_episode
from predimem.data.importers.frame_writer import THREADS, Album
from predimem.data.importers.options import ImportOptions
from predimem.data.importers.rows import with_next_states
from predimem.data.importers.source import Reading, Source, SourceError, Take, printable
from predimem.data.importers.units import in_si, warn_of_units
from predimem.data.labels.keyframes import label_keyframes
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH


class Converter:
    def __init__(self, options: ImportOptions, shipped: Sequence[Profile], scratch: Path) -> None:
        self._options = options
        self._shipped = shipped
        self._scratch = scratch

    def convert(self, source: Source, origin: Origin, target: Path) -> EpisodeInfo:
        with writing_episode(target) as writer, ThreadPoolExecutor(THREADS) as pool:
            album = Album(writer, self._options, pool)
            reading = Reading(self._options, self._shipped, album, self._scratch)
            take = source.read(reading)
            album.close()
            if album.problem:
                reading.warn(f"{album.given - len(album.kept)} unreadable frames are left out: {album.problem}")
            motion, count = in_si(take.motion, take.profile, reading, source.format), len(album.kept)
            if self._options.next_state and motion.names:
                motion = with_next_states(motion)
            warn_of_units(motion, take.profile, reading, source.format)
            signals = Signals(
                times=motion.times,
                joints=motion.joints,
                commands=motion.commands,
                frame_times=take.frame_times[album.kept],
                facts=np.zeros((count, 0)),
                states=np.zeros((count, 0)) if take.states is None else take.states[album.kept],
                camera_times=np.zeros((0, 0)) if take.camera_times is None else take.camera_times[album.kept],
            )
            info = _describe(source, take, signals.frame_times, reading)
            known = {"robot": take.profile.name if take.profile else "", "follow": take.follow, "rollout": take.rollout}
            origin = origin.model_copy(update=known)
            if fault := command_fault(info.model_copy(update={"origin": origin}), signals):
                reading.warn(fault)
            said = {"warnings": tuple(reading.warnings), "assumed": tuple(reading.assumed)}
            keyframes = info.keyframes or label_keyframes(info, signals, writer.pictures)
            info = info.model_copy(update={"keyframes": keyframes, "origin": origin.model_copy(update=said)})
            writer.finish(info, signals)
        return info


def _describe(source: Source, take: Take, times: Array, reading: Reading) -> EpisodeInfo:
    options = reading.options
    task = options.task or take.task or printable(source.home.name) or "imported"
    instruction = " ".join((options.instruction or take.instruction).split())
    if len(instruction) > MAX_INSTRUCTION_LENGTH or not instruction.isprintable():
        raise SourceError(
            f"an instruction is at most {MAX_INSTRUCTION_LENGTH} printable characters; give --instruction"
        )
    if not instruction:
        instruction = " ".join(task.replace("_", " ").replace("-", " ").split())
        reading.assume(f"its instruction is {instruction!r}, after its task; give --instruction")

    def frame(time: float) -> int:
        """The first that shows what is so from `time` on."""
        return int(np.searchsorted(times, time - 1e-6))

    try:
        # Of two that fall on one frame the later holds, and the first holds from the start.
        due = {frame(time): clean_subtask(text) for time, text in take.subtasks if frame(time) < len(times)}
    except AnswerError as error:
        raise SourceError(str(error)) from None
    stretches = [(kind, frame(start), frame(end)) for kind, start, end in take.stretches]
    return EpisodeInfo(
        task=task,
        seed=take.seed,
        instruction=instruction,
        labelled_by=take.labelled_by if due else "",
        period=take.period,
        frames=len(times),
        cameras=tuple(reading.album.sizes),
        image=take.profile.image if take.profile else None,
        joints=take.motion.names,
        units=take.motion.units,
        subtasks=tuple(Span(start=start if i else 0, subtask=text) for i, (start, text) in enumerate(due.items())),
        keyframes=tuple(sorted({min(frame(time), len(times) - 1) for time in take.keyframes})),
        stretches=tuple(Stretch(kind=kind, start=start, end=end) for kind, start, end in stretches if start < end),
    )
