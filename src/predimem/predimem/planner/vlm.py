"""The learned planner in this process: a Qwen3-VL or a SmolVLM through our decoder, or any other VLM without."""

import contextlib
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from predimem.core.errors import AnswerError
from predimem.core.messages import DONE, WATCH, Frame
from predimem.core.notes import COUNTS, UNDER_WAY, Status, split_change
from predimem.core.protocols import Answer, Nomination, Query
from predimem.planner.answer import ANSWER_TOKENS, CLOSE, MIDDLE, allowed_subtasks, parse_reply, read_answer
from predimem.planner.checkpoint import Checkpoint, open_checkpoint
from predimem.planner.constrained_decoding import (
    Logits,
    SubtaskWriter,
    choose_status,
    choose_subtask,
    list_notes,
    list_positions,
)
from predimem.planner.instruction_reader import InstructionReader, find_reader
from predimem.planner.model_config import NATIVE
from predimem.planner.network import Network
from predimem.planner.note_format import NoteFormat
from predimem.planner.onednn_linear import short_products
from predimem.planner.prefix_cache import PrefixCache
from predimem.planner.processor import ChatProcessor, quiet
from predimem.planner.prompt import check_instruction
from predimem.planner.tokens import Token
from predimem.planner.vision_cache import VisionCache
from predimem.planner.weights import (
    OutOfMemoryError,
    explain_misfit,
    explain_out_of_memory,
    place,
    read_model,
    read_network,
)

KEPT_NOMINATIONS = 16
# An hour gives thousands of chances to spoil a note by mistake, and the planner gets a few to make a true change.
SURE = 0.9  # the least confidence with which a trained planner replaces or removes a note
OVER = 0.99  # and with which it leaves a movement, unless it has been unsure for about a window
THINKING_TOKENS = 4096  # for the thoughts and the answer of a model whose template has them


class VlmPlanner:
    """Encodes each frame once, keeps the prompt's prefix cached, and tries its last subtask as a draft."""

    def __init__(self, network: Network, reader: InstructionReader | None = None) -> None:
        self.spec, self.least_latency = network.manifest.spec, network.manifest.least_latency
        self._network, self._reader = network, reader
        self._device = network.model.device
        self._products = short_products(network.model)
        with explain_out_of_memory(self._device, "setting up"):
            self._vision = VisionCache(network)
            self._cache = PrefixCache(network)
        self.reset()

    @cached_property
    def _writer(self) -> SubtaskWriter:
        network = self._network
        return SubtaskWriter(network.tokenizer, network.layout, network.model.lm_head.out_features, self._device)

    def reset(self) -> None:
        self._cache.clear()
        self._vision.keep_only([])
        # Under vote clustering a nominated frame is out of view for a while before it enters the bank.
        self._nominated: deque[Frame] = deque(maxlen=KEPT_NOMINATIONS)
        self._draft = self._network.layout.open_ids()
        self._unsure_since: int | None = None  # the frame from which it has doubted that the last subtask is over

    @torch.inference_mode()
    def prepare(self, query: Query) -> None:
        with self._memory_guard(query), self._products():
            self._cache.read(self._prompt(self._as_taught(query), whole=False), self._vision.features)

    @torch.inference_mode()
    def plan(self, query: Query) -> Answer:
        layout, subtasks = self._network.layout, self._network.manifest.allowed
        query, notes = self._as_taught(query), self._network.manifest.note_format(query)
        self._vision.keep_only([*query.keyframes, *query.recent, *self._nominated])
        with self._memory_guard(query), self._products():
            prompt = self._prompt(query, whole=True)
            # One pass yields the logits after every token of the draft.
            asked = max(len(self._draft) - len(layout.open_ids()), 0) + 1
            self._cache.read(self._followed(prompt, self._draft), self._vision.features, asked)
            logits = partial(self._logits, prompt)
            if not subtasks:
                ids, certainty = self._writer.write_subtask(logits, query.excluded), 1.0
            else:
                ids, certainty = choose_subtask(logits, layout, [t for t in subtasks if t not in query.excluded])
            # After a new subtask, one more pass yields those along the text that always follows it.
            usual = layout.status_ids((), UNDER_WAY, more=False)[:-2] if notes else layout.list_ids((), closed=False)
            self._draft, asked = ids + usual, len(usual) if notes else min(len(usual), 2)
            self._cache.read(self._followed(prompt, self._draft), self._vision.features, asked)
            # A model that was trained elsewhere is decoded as it is there.
            greedy = not self._network.manifest.tasks
            confidence = list_positions(logits, layout, ids, len(query.recent), greedy=greedy, notes=bool(notes))
            status, changes = self._note(logits, ids, list(confidence), notes) if notes else (UNDER_WAY, {})
        self._nominated.extend(query.recent[position - 1] for position in confidence)
        text = self._network.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        subtask = parse_reply(text + MIDDLE + CLOSE, 0).subtask
        nominations = tuple(Nomination(query.recent[p - 1].number, sure) for p, sure in confidence.items())
        if notes and notes.changes:
            meant = {notes.meant(change, query.instruction): sure for change, sure in changes.items()}
            changes = {change: sure for change, sure in meant.items() if sure >= SURE or not _replaces(change, query)}
        return Answer(self._once_sure(subtask, certainty, query), nominations, status, tuple(changes))

    def _once_sure(self, subtask: str, certainty: float, query: Query) -> str:
        """A movement's last frames look much like its end. To cut it short spoils it, and to wait costs little."""
        last, newest, since = query.subtask, query.recent[-1].number, self._unsure_since
        self._unsure_since = None
        moving = last in self._network.manifest.allowed and last not in (WATCH, DONE, *query.excluded)
        if subtask == last or certainty >= OVER or not (moving and self._network.manifest.notes):
            return subtask
        if since is not None and newest - since >= self.spec.window - 1:
            return subtask
        self._unsure_since = newest if since is None else since
        return last

    def _as_taught(self, query: Query) -> Query:
        check_instruction(query.instruction)
        taught = self._reader.read(query.instruction) if self._reader else None
        return replace(query, instruction=taught) if taught else query

    def _note(
        self, logits: Logits, before: list[int], positions: list[int], notes: NoteFormat
    ) -> tuple[Status, dict[str, float]]:
        layout = self._network.layout
        status = choose_status(logits, layout, before, positions)
        source = self._writer if notes.changes is None else notes.changes
        return status, list_notes(logits, layout, before, partial(layout.status_ids, positions, status), source)

    def _prompt(self, query: Query, *, whole: bool) -> list[Token]:
        self._vision.add([*query.keyframes, *query.recent])
        images = self._vision.keys(query.keyframes), self._vision.keys(query.recent)
        notes = self._network.manifest.note_format(query)
        return self._network.layout.prompt(
            query.instruction, *images, whole=whole, notes=notes.pieces_of(query) if notes else ()
        )

    def _followed(self, prompt: list[Token], answer: list[int]) -> list[Token]:
        tokens = prompt.copy()
        self._network.layout.add_text(tokens, answer)
        return tokens

    def _logits(self, prompt: list[Token], answer: list[int]) -> Tensor:
        return self._cache.logits(self._followed(prompt, answer), self._vision.features)

    @contextlib.contextmanager
    def _memory_guard(self, query: Query) -> Iterator[None]:
        try:
            with explain_out_of_memory(self._device, f"reading {len(query.keyframes)} keyframes"):
                yield
        except OutOfMemoryError:
            # The policy may share the device, and the next call may find room.
            self._cache.release()
            self.reset()
            torch.cuda.empty_cache()
            raise


def _replaces(change: str, query: Query) -> bool:
    key, value = split_change(change)
    return value not in COUNTS and any(note.key == key and note.value != value for note in query.notes or ())


class GeneratePlanner:
    """Any other family, through transformers' `generate`. Each call reads the whole prompt, unconstrained."""

    def __init__(self, checkpoint: Checkpoint, model: Any) -> None:
        self.least_latency = checkpoint.manifest.least_latency
        self._manifest, self._model = checkpoint.manifest, model
        self._processor = ChatProcessor(checkpoint.companions, checkpoint.manifest)

    def reset(self) -> None:
        pass

    def plan(self, query: Query) -> Answer:
        allowed = allowed_subtasks(self._manifest.allowed, query)
        text = self.generate(query, THINKING_TOKENS if self._processor.may_think else ANSWER_TOKENS)
        return read_answer(text, query, allowed, lambda words: f"{words!r:.300}", self._manifest.note_format(query))

    @torch.inference_mode()
    def generate(self, query: Query, tokens: int) -> str:
        model = self._model
        with quiet(), explain_out_of_memory(model.device, f"reading {len(query.keyframes)} keyframes"):
            inputs = self._processor.encode(query).to(model.device, model.dtype)
            greedy = {"do_sample": False, "num_beams": 1, "return_dict_in_generate": False}
            (ids,) = model.generate(**inputs, **greedy, max_new_tokens=tokens)
        return self._processor.decode(ids if model.config.is_encoder_decoder else ids[inputs["input_ids"].shape[1] :])


def load_vlm_planner(
    folder: Path, device: str | None = None, subtasks: tuple[str, ...] = ()
) -> VlmPlanner | GeneratePlanner:
    """Loads a checkpoint and makes one call, so that the first real one is not slow."""
    checkpoint = open_checkpoint(folder)
    checkpoint = replace(checkpoint, manifest=(manifest := checkpoint.manifest.limited_to(subtasks)))
    where, dtype = place(checkpoint.parameters, device)
    blank = np.zeros((manifest.image.height, manifest.image.width, 3), np.uint8)
    query = Query("", [], [Frame("", 0, 0, dict.fromkeys(manifest.cameras, blank))])
    if checkpoint.family not in NATIVE:
        plain = GeneratePlanner(checkpoint, read_model(checkpoint, where, dtype))
        with explain_misfit(checkpoint):
            plain.generate(query, 1)
        return plain
    reader = None if manifest.own_words else find_reader(checkpoint)  # such a model may know what it was not taught
    planner = VlmPlanner(read_network(checkpoint, where, dtype), reader)
    # A model that answers in its own words may have none for a blank picture.
    with contextlib.suppress(*(() if manifest.allowed else (AnswerError,))):
        planner.plan(query)
    planner.reset()
    return planner
