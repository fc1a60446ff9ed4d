"""Checks what a planner is shown against what it was taught, and says when its answer would be a guess."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

from predimem.core.messages import WATCH, Frame
from predimem.core.protocols import Answer, Doubt, Planner, Preparer, Query
from predimem.planner.calibration import Calibration, Floats, brightness, change, describe, detail, thumbnail
from predimem.planner.manifest import Manifest

QUOTED = 150  # characters of an instruction
LATER = 1.25  # times a scene's limit once the episode is under way: an hour has thousands of calls, and none may fail

Reader = Callable[[str], str | None]  # the taught instruction that a text means, if any
Thumbnails = Callable[[Frame], dict[str, Floats]]  # by camera


class DoubtingPlanner:
    """It keeps nothing between calls, so it survives a restart, and episodes may share it.

    Args:
        read: Without one, only the very words that were taught are known. With `own_words`, any are.
    """

    def __init__(
        self, planner: Planner, manifest: Manifest, calibration: Calibration, read: Reader | None = None
    ) -> None:
        self.spec, self.least_latency = manifest.spec, manifest.least_latency
        self._planner, self._manifest, self._calibration = planner, manifest, calibration
        self._taught = sorted({text for scene in calibration.scenes for text in scene.instructions})
        self._reader = read
        listed = calibration.complete and all(scene.instructions for scene in calibration.scenes)
        self._knows_any = manifest.own_words or not (read or listed)

    def reset(self) -> None:
        self._planner.reset()

    def plan(self, query: Query) -> Answer:
        thumbnails, taught = cache(self._thumbnails), self._read(query.instruction)
        instruction = taught or query.instruction
        strange = self._strange_cameras(instruction, query.recent[-1], thumbnails)
        faults = {frame: self._fault(frame, thumbnails(frame), strange) for frame in query.recent}
        usable = [frame for frame, fault in faults.items() if not fault]
        # The model reads on, since a cue may pass while the operator is asked. A warm-up's blank frames reach it too.
        answer = self._planner.plan(replace(query, recent=usable or query.recent))
        answer = answer if usable else Answer(WATCH)

        def doubts() -> Iterator[Doubt]:
            yield from (Doubt("camera", text) for f, text in faults.items() if text and f.number > query.answered)
            if taught is None:
                yield self._untaught(query.instruction)
            if not faults[query.recent[-1]]:
                yield from map(_unlike, strange)

        if doubt := next((doubt for doubt in doubts() if not query.waives(doubt)), None):
            return replace(answer, doubt=doubt)
        return self._after_cue(answer, query, instruction, usable, thumbnails) if usable else answer

    def _read(self, text: str) -> str | None:
        if text in self._taught:
            return text
        return (self._reader and self._reader(text)) or (text if self._knows_any else None)

    def _thumbnails(self, frame: Frame) -> dict[str, Floats]:
        return dict(zip(self._manifest.cameras, map(thumbnail, self._manifest.images_of(frame)), strict=True))

    def _fault(self, frame: Frame, thumbnails: dict[str, Floats], strange: Sequence[str]) -> str:
        for name, thumb in thumbnails.items():
            if (camera := self._calibration.cameras.get(name)) is None:
                continue
            if brightness(thumb) < camera.brightness:
                return f"the camera {name} went black, and the planner may have missed something"
            if detail(thumb) < camera.detail:
                return f"the camera {name} was covered, and the planner may have missed something"
            # Another scene may be a simulator's, which has no noise.
            if name in frame.frozen or (name in frame.unchanged and camera.noisy and name not in strange):
                return f"the camera {name} froze, and the planner may have missed something"
        return ""

    def _strange_cameras(self, instruction: str, frame: Frame, thumbnails: Thumbnails) -> list[str]:
        scenes, strange = self._calibration.scenes_of(instruction), []
        slack = LATER if frame.number > self.spec.window else 1
        for name, thumb in thumbnails(frame).items():
            views, descriptor = [scene.views[name] for scene in scenes if name in scene.views], describe(thumb)
            if views and not any(view.distance(descriptor) <= slack * view.limit for view in views):
                strange.append(name)
        return strange

    def _untaught(self, instruction: str) -> Doubt:
        near = difflib.get_close_matches(instruction[: 2 * QUOTED].capitalize(), self._taught, 1)
        hint = f"; the nearest that it knows is {_quoted(near[0])}" if near else ""
        return Doubt("instruction", f"the planner was not taught the instruction {_quoted(instruction)}{hint}")

    def _after_cue(
        self, answer: Answer, query: Query, instruction: str, usable: Sequence[Frame], thumbnails: Thumbnails
    ) -> Answer:
        """Until something has happened, a task that begins with a cue has no right answer but `watch`."""
        doubt = _no_cue(query.instruction)
        if (cue := self._calibration.cues.get(instruction)) is None or query.waives(doubt):
            return answer
        newest, shown = thumbnails(usable[-1]), [*query.keyframes, *usable]
        if any(change(thumb, newest[name]) > cue.change for f in shown for name, thumb in thumbnails(f).items()):
            return answer
        began = 0 if query.notes is None else shown[0].number  # with notes, each instruction has a bank of its own
        waited = (query.recent[-1].number - began) * self.spec.period
        if waited < (cue.late if answer.subtask == WATCH else cue.early):
            return replace(answer, subtask=WATCH)
        return replace(answer, doubt=doubt)


class _PreparingPlanner(DoubtingPlanner):
    def prepare(self, query: Query) -> None:
        cast("Preparer", self._planner).prepare(query)


def with_doubts(
    planner: Planner, manifest: Manifest, calibration: Calibration | None, read: Reader | None = None
) -> Planner:
    """Without a calibration, the planner as it is."""
    if calibration is None:
        return planner
    return (_PreparingPlanner if isinstance(planner, Preparer) else DoubtingPlanner)(
        planner, manifest, calibration, read
    )


def _unlike(camera: str) -> Doubt:
    causes = "it may be another scene, or the camera may have moved or be partly covered"
    return Doubt("scene", f"the scene in {camera} is unlike those in which the planner learned this task: {causes}")


def _no_cue(instruction: str) -> Doubt:
    causes = "it may be over already or yet to come, or a camera may be frozen"
    return Doubt("cue", f"the planner has not seen the cue that it needs for {_quoted(instruction)}: {causes}")


def _quoted(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in text[:QUOTED])
    return f"“{line}{'…' * (len(text) > QUOTED)}”"
