"""An episode cut at each change of subtask."""

from dataclasses import dataclass

from predimem.core.messages import DONE
from predimem.data.episode import EpisodeInfo


@dataclass(frozen=True)
class Clip:
    subtask: str
    frames: range  # from when it is due until its effect shows
    keyframes: tuple[int, ...]
    retries: int


def clips_of(info: EpisodeInfo) -> list[Clip]:
    clips = []
    for span, end in zip(info.subtasks, [*(span.start for span in info.subtasks[1:]), info.frames], strict=False):
        frames = range(span.start, end)
        keyframes = tuple(frame for frame in info.keyframes if frame in frames)
        clips.append(Clip(span.subtask, frames, keyframes, sum(retry.start in frames for retry in info.retries)))
    return [clip for clip in clips if clip.subtask != DONE]
