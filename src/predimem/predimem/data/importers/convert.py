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
from predimem.data.episode import writing_episode
from predimem.data.episode_info import EpisodeInfo, Intervention, NoteLabel, Origin, Signals, Span
from predimem.data.importers.frame_writer import THREADS, FrameWriter
from predimem.data.importers.rows import with_next_states
from predimem.data.importers.source import ImportOptions, ReadContext, Source, SourceEpisode, SourceError, printable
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
            frames = FrameWriter(writer, self._options, pool)
            reading = ReadContext(self._options, self._shipped, frames, self._scratch)
            episode = source.read(reading)
            frames.close()
            if frames.problem:
                reading.warn(f"{frames.given - len(frames.kept)} unreadable frames are left out: {frames.problem}")
            motion, count = in_si(episode.motion, episode.profile, reading, source.format), len(frames.kept)
            if self._options.next_state and motion.names:
                motion = with_next_states(motion)
            warn_of_units(motion, episode.profile, reading, source.format)
            signals = Signals(
                times=motion.times,
                joints=motion.joints,
                commands=motion.commands,
                frame_times=episode.frame_times[frames.kept],
                facts=np.zeros((count, 0)),
                states=np.zeros((count, 0)) if episode.states is None else episode.states[frames.kept],
                camera_times=np.zeros((0, 0)) if episode.camera_times is None else episode.camera_times[frames.kept],
            )
            info = _describe(source, episode, signals.frame_times, reading)
            known = {
                "robot": episode.profile.name if episode.profile else "",
                "follow": episode.follow,
                "rollout": episode.rollout,
            }
            origin = origin.model_copy(update=known)
            if fault := command_fault(info.model_copy(update={"origin": origin}), signals):
                reading.warn(fault)
            said = {"warnings": tuple(reading.warnings), "assumed": tuple(reading.assumed)}
            keyframes = info.keyframes or label_keyframes(info, signals, writer.pictures)
            info = info.model_copy(update={"keyframes": keyframes, "origin": origin.model_copy(update=said)})
            writer.finish(info, signals)
        return info


def _describe(source: Source, episode: SourceEpisode, times: Array, reading: ReadContext) -> EpisodeInfo:
    options = reading.options
    task = options.task or episode.task or printable(source.home.name) or "imported"
    instruction = " ".join((options.instruction or episode.instruction).split())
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
        due = {frame(time): clean_subtask(text) for time, text in episode.subtasks if frame(time) < len(times)}
    except AnswerError as error:
        raise SourceError(str(error)) from None
    interventions = [(kind, frame(start), frame(end)) for kind, start, end in episode.interventions]
    return EpisodeInfo(
        task=task,
        seed=episode.seed,
        instruction=instruction,
        labelled_by=episode.labelled_by if due else "",
        period=episode.period,
        frames=len(times),
        cameras=tuple(reading.frame_writer.sizes),
        image=episode.profile.image if episode.profile else None,
        joints=episode.motion.names,
        units=episode.motion.units,
        firmware=episode.firmware,
        subtasks=tuple(Span(start=start if i else 0, subtask=text) for i, (start, text) in enumerate(due.items())),
        keyframes=tuple(sorted({min(frame(time), len(times) - 1) for time in episode.keyframes})),
        failures=tuple(sorted({min(frame(time), len(times) - 1) for time in episode.failures})),
        notes=tuple(
            NoteLabel(frame=None if time is None else min(frame(time), len(times) - 1), text=text)
            for time, text in episode.notes
        ),
        stretches=tuple(
            Intervention(kind=kind, start=start, end=end) for kind, start, end in interventions if start < end
        ),
    )
