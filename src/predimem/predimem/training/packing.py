"""Puts many calls of one episode into one sequence.

A bank mostly grows, so every call's prompt starts with a part of the last call's. That part is laid down once,
and a mask lets each call see just its own share of it. The result equals running the calls one by one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from predimem.planner.note_format import NoteFormat
from predimem.planner.tokens import PromptLayout, Token
from predimem.training.calls import TrainingCall
from predimem.training.corpus import UNTAUGHT, CorpusEpisode

IGNORE = -100


@dataclass
class Packed:
    """An image's key is (the frame in its clip, the camera's index)."""

    clip: CorpusEpisode
    tokens: list[Token]
    shared: int  # the length of the common part
    branches: list[tuple[TrainingCall, int, int]] = field(
        default_factory=list
    )  # call, common tokens that it sees, start
    targets: list[int] = field(default_factory=list)  # the next token, within answers

    def rows(self) -> tuple[int, int, int, int]:
        """What each loss is a mean over: the answers' tokens; and the image tokens with a next frame, with a subtask,
        and in a window."""
        frames = np.array([token.image[0] for token in self.tokens if isinstance(token.image, tuple)])
        calls = [call for call, _, _ in self.branches]
        recent = sum(len(call.recent) for call in calls)
        shown = recent + sum(len(call.others) for call in calls) + max(call.known for call in calls)
        return (
            len(self.targets) - self.targets.count(IGNORE),
            int(np.sum(frames + 1 < len(self.clip))),
            int(np.sum(self.clip.subtasks[frames] != UNTAUGHT)),
            len(frames) // shown * recent,
        )


@dataclass(frozen=True)
class Packer:
    layout: PromptLayout
    subtasks: Sequence[str]
    cameras: int
    steady: bool = True  # if not, the text before the bank depends on the bank, and calls share nothing
    notes: NoteFormat | None = None

    def pack(self, clip: CorpusEpisode, bank: Sequence[int], calls: Iterable[TrainingCall], budget: int) -> Packed:
        """Takes calls until the next would pass `budget` tokens, and at least one."""
        first = next(calls := iter(calls))
        common = self.layout.head(first.instruction or clip.instruction) if self.steady else []
        cuts = [len(common)]
        for frame in bank if self.steady else ():
            self.layout.add_images(common, self._images([frame]))
            cuts.append(len(common))
        chosen: list[tuple[TrainingCall, list[Token], list[int]]] = []
        shared = own = 0
        for drawn in chain([first], calls):
            call = drawn if self.steady else replace(drawn, known=0, others=(*bank[: drawn.known], *drawn.others))
            cut = cuts[call.known]
            answer = self.layout.answer_ids(self.subtasks[call.subtask], call.positions, call.status, call.changes)
            branch = self._branch(clip, call, common[cut - 1 : cut], answer[:-1])
            if chosen and max(shared, cut) + own + len(branch) > budget:
                break
            chosen.append((call, branch, answer))
            shared, own = max(shared, cut), own + len(branch)
        packed = Packed(clip, common[:shared], shared, targets=[IGNORE] * shared)
        for call, branch, answer in chosen:
            packed.branches.append((call, cuts[call.known], len(packed.tokens)))
            packed.tokens += branch
            packed.targets += [IGNORE] * (len(branch) - len(answer)) + answer
        return packed

    def _branch(self, clip: CorpusEpisode, call: TrainingCall, last: list[Token], answer: list[int]) -> list[Token]:
        """A call's own tokens, whose positions go on from the `last` that it shares."""
        others, recent = self._images(call.others), self._images(call.recent)
        notes = self.notes.pieces(call.notes, call.ages, "") if self.notes and call.status else ()
        if last:
            self.layout.add_images(tokens := last.copy(), others)
            self.layout.add_window(tokens, recent, notes=notes)
        else:
            tokens = self.layout.prompt(call.instruction or clip.instruction, others, recent, notes=notes)
        self.layout.add_text(tokens, answer)
        return tokens[len(last) :]

    def _images(self, frames: Iterable[int]) -> list[tuple[int, int]]:
        return [(frame, camera) for frame in frames for camera in range(self.cameras)]


@dataclass(frozen=True, eq=False)
class Batch:
    ids: Tensor  # (batch, length)
    positions: Tensor  # (batch, length, 3)
    mask: Tensor  # (batch, 1, length, length)
    targets: Tensor  # (batch, length)
    branch: Tensor  # (batch, length): which call of the batch a token belongs to, or -1
    # The rest has a row for each image token, in order.
    where: Tensor  # (3, rows): the frame in the corpus, the camera, the patch
    left: Tensor  # how many later frames its episode has
    subtask: Tensor  # the one due at that frame
    following: Tensor  # the one after that
    listed: Tensor  # its position in the window if the answer lists it, 0 if not, IGNORE in the bank
    noted: Tensor  # as `CorpusEpisode.noted`

    @property
    def has_next(self) -> Tensor:
        return self.left > 0


def collate(sequences: Sequence[Packed], pad: int, device: torch.device, multiple: int = 1) -> Batch:
    shape = (len(sequences), -(-max(len(packed.tokens) for packed in sequences) // multiple) * multiple)
    ids, targets, branch = np.full(shape, pad), np.full(shape, IGNORE), np.full(shape, -1)
    positions = np.zeros((*shape, 3), np.int64)
    mask = np.repeat(np.triu(np.full((1, 1, shape[1], shape[1]), -np.inf, np.float32), 1), shape[0], 0)
    images = []
    calls: list[TrainingCall] = []
    for row, packed in enumerate(sequences):
        clip, length = packed.clip, len(packed.tokens)
        ids[row, :length] = [token.id for token in packed.tokens]
        positions[row, :length] = [token.position for token in packed.tokens]
        targets[row, :length] = packed.targets
        for call, cut, start in packed.branches:
            mask[row, 0, start:, packed.shared : start] = -np.inf
            mask[row, 0, start:, : packed.shared] = np.where(np.arange(packed.shared) < cut, 0, -np.inf)
            branch[row, start:length] = len(calls)
            calls.append(call)
        for token, owner in zip(packed.tokens, branch[row], strict=False):
            if isinstance(token.image, tuple):
                frame, camera = token.image
                listed = IGNORE
                if owner >= 0 and frame in calls[owner].recent:
                    position = frame - calls[owner].recent.start + 1
                    listed = position if position in calls[owner].positions else 0
                told = (owner >= 0 and calls[owner].labels) or clip
                noted = IGNORE if told.noted is None or told.subtasks[frame] == UNTAUGHT else told.noted[frame]
                labels = (told.subtasks[frame], told.following[frame], listed, noted)
                images.append((clip.first + frame, camera, token.patch, len(clip) - 1 - frame, *labels))
    table = torch.tensor(np.array(images, np.int64).T, device=device)
    tensors = [torch.from_numpy(array).to(device) for array in (ids, positions, mask, targets, branch)]
    return Batch(*[*tensors, table[:3], *table[3:]])
