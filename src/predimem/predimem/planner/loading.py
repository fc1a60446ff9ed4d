"""The library's own kinds of `--planner`. Describing one is quick; only loading imports torch."""

import abc
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from predimem.core.identity import ModelInfo
from predimem.core.messages import MAX_SUBTASK_LENGTH
from predimem.core.protocols import Answer, Planner, Query
from predimem.core.settings import MemoryKind
from predimem.core.source import ModelSource
from predimem.planner.calibration import read_calibration
from predimem.planner.checkpoint import BUILTIN, READER, Checkpoint, describe_checkpoint, open_checkpoint
from predimem.planner.doubt import with_doubts
from predimem.planner.hub import fetch, is_hub_name
from predimem.planner.manifest import Manifest


@dataclass(frozen=True)
class PlannerSource(ModelSource):
    """What an entry point of the group `predimem.planners` names."""

    subtasks: tuple[str, ...] = field(default=(), kw_only=True)  # if any, the only ones that it may answer

    @abc.abstractmethod
    def load(self) -> Planner: ...

    @property
    def checkpoint(self) -> Checkpoint | None:
        """Its weights, if they are on this machine."""
        return None

    @property
    def briefed(self) -> bool:
        """Whether it is told in its prompt what a trained planner has learned, such as the task's subtasks."""
        return False

    @cached_property
    def manifest(self) -> Manifest:
        return self.checkpoint.manifest if self.checkpoint else Manifest(cameras=self.info.cameras, spec=self.info.spec)

    def memory(self, asked: MemoryKind | None) -> MemoryKind:
        """The kind that it runs with. Raises `InputError` for one that it cannot use."""
        if not self.info.cameras:  # one that sees nothing has no manifest
            return asked or "keyframes"
        if asked == "notes":
            self.manifest.require_notes()
        return asked or ("notes" if self.briefed or self.manifest.trained_with == "notes" else "keyframes")


class NoPlanner:
    """Hands the whole instruction to the policy, and keeps nothing."""

    def reset(self) -> None:
        pass

    def plan(self, query: Query) -> Answer:
        return Answer(query.instruction[:MAX_SUBTASK_LENGTH])


class NoPlannerSource(PlannerSource):
    def describe(self) -> ModelInfo:
        return ModelInfo(name="none")

    def load(self) -> Planner:
        return NoPlanner()


class ChatSource(PlannerSource):
    """A server's URL."""

    takes_argument = True

    def describe(self) -> ModelInfo:
        from predimem.planner.chat.address import parse_address
        from predimem.planner.chat.planner import describe_chat

        return describe_chat(parse_address(self.spec))

    def load(self) -> Planner:
        from predimem.planner.chat.address import parse_address
        from predimem.planner.chat.planner import TIMEOUT, ChatPlanner

        address, manifest, read = parse_address(self.spec), self.manifest, None
        if (folder := address.folder) and (folder / READER).is_file():
            from predimem.planner.instruction_reader import InstructionReader

            read = InstructionReader.load(folder / READER).read
        as_taught = None if manifest.limited_to(self.subtasks).own_words else read
        planner = ChatPlanner(address, max(TIMEOUT, self.timeout or 0), self.subtasks, as_taught)
        return with_doubts(planner, manifest, read_calibration(folder) if folder else None, read)

    @property
    def briefed(self) -> bool:
        return self.manifest.untrained

    @cached_property
    def manifest(self) -> Manifest:
        from predimem.planner.chat.address import parse_address

        return parse_address(self.spec).manifest()


class VlmSource(PlannerSource):
    """`builtin`, a folder, a planner's file or a hub name."""

    takes_argument = True
    shipped: ClassVar[tuple[Path, str]] = BUILTIN, "builtin"  # the folder that a name stands for

    def locate(self) -> tuple[Path, str]:
        """Its folder, and its name in results."""
        if self._is_shipped:
            return self.shipped
        folder = Path(self.spec).expanduser()
        # `runs/plannr` is a slip, and nothing to download from a stranger.
        if is_hub_name(self.spec) and not folder.parent.exists():
            return fetch(self.spec), self.spec
        return folder, "builtin" if folder == BUILTIN else folder.resolve().name

    def describe(self) -> ModelInfo:
        return describe_checkpoint(*self.locate())

    def load(self) -> Planner:
        folder, _ = self.locate()
        from predimem.planner.instruction_reader import find_reader
        from predimem.planner.vlm import load_vlm_planner

        calibration = read_calibration(self.checkpoint.adapter or self.checkpoint.model)
        planner = load_vlm_planner(folder, subtasks=self.subtasks)
        reader = find_reader(self.checkpoint) if calibration else None
        return with_doubts(planner, self.manifest, calibration, reader.read if reader else None)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return open_checkpoint(self.locate()[0])

    def portable(self) -> Self:
        folder = Path(self.spec).expanduser()
        return replace(self, spec=str(folder.absolute()) if folder.exists() and not self._is_shipped else self.spec)

    @property
    def _is_shipped(self) -> bool:
        return self.spec.strip().lower() == self.shipped[1]
