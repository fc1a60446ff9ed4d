"""Asks a chat server for the planner's answer."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from predimem.core.errors import AnswerError
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame
from predimem.core.notes import MAX_CHANGES, STATUSES
from predimem.core.protocols import Answer, Query
from predimem.planner.answer import allowed_subtasks, read_answer
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.briefing import briefed_content
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.chat.vision_chat import VisionChat, image_parts, object_schema
from predimem.planner.note_format import NoteFormat
from predimem.planner.prompt import check_instruction, user_content

TIMEOUT = 10.0  # seconds


def describe_chat(address: ChatAddress) -> ModelInfo:
    manifest, model = address.manifest(), address.options.model
    name = f"{model} at {address.url}" if model else address.url
    if reasoning := address.options.reasoning:  # it is another method then, and no run of the first may be resumed
        name += f" with {json.dumps(reasoning, sort_keys=True)}"
    return ModelInfo(name=name, cameras=manifest.cameras, spec=manifest.spec, seeds=manifest.seeds)


class ChatPlanner:
    """Each request begins as the last one did, byte for byte, up to the newest keyframe, so a server's cache holds.

    Args:
        read: Gives the taught instruction that a text means, if any.
    """

    def __init__(
        self,
        address: ChatAddress,
        timeout: float = TIMEOUT,
        subtasks: tuple[str, ...] = (),
        read: Callable[[str], str | None] | None = None,
    ) -> None:
        self._manifest, self._read = address.manifest().limited_to(subtasks), read
        self.least_latency = self._manifest.least_latency
        server = Completions(address, timeout)
        self._chat, self._client = VisionChat(address, server), server.client
        self._fitted = 0  # the most keyframes that the server has taken
        self._pictures: dict[tuple[str, int], list[Json]] = {}  # by episode too: `swap` mixes them

    def reset(self) -> None:
        self._pictures = {}

    def plan(self, query: Query) -> Answer:
        manifest = self._manifest
        check_instruction(query.instruction)
        if self._read and (taught := self._read(query.instruction)):
            query = replace(query, instruction=taught)
        listed = manifest.subtasks or (query.subtasks if manifest.untrained else ())
        allowed, notes = allowed_subtasks(() if manifest.own_words else listed, query), manifest.note_format(query)
        schema = _schema(allowed, len(query.recent), notes)
        try:
            text = self._chat.ask(manifest.prompt.system, self._parts(query, listed), schema)
        except PromptTooLongError as error:
            raise self._too_long(query, str(error)) from None
        self._fitted = max(self._fitted, len(query.keyframes))
        try:
            return read_answer(text, query, allowed, self._client.quote, notes)  # not every server enforces a schema
        except AnswerError as error:
            error.output = self._client.hide_key(text)
            raise

    def _too_long(self, query: Query, problem: str) -> PromptTooLongError:
        images = (len(query.keyframes) + len(query.recent)) * len(self._manifest.cameras)
        fewer = f"run with --memory-capacity {self._fitted}" if self._fitted else "use fewer cameras or smaller images"
        return PromptTooLongError(f"{problem}; the prompt had {images} images, so let the server take more, or {fewer}")

    def _parts(self, query: Query, listed: Sequence[str]) -> list[Json]:
        manifest = self._manifest
        frames = {(frame.episode, frame.number): frame for frame in (*query.keyframes, *query.recent)}
        self._pictures = {key: self._pictures.get(key) or image_parts(manifest, frames[key]) for key in frames}

        def images(frame: Frame) -> list[Json]:
            return self._pictures[frame.episode, frame.number]

        if manifest.untrained:
            return briefed_content(manifest, query, listed, images)
        return user_content(manifest.prompt, query, len(manifest.cameras), images, manifest.note_format(query))


def _schema(allowed: list[str], window: int, notes: NoteFormat | None) -> Json:
    positions = {"type": "integer", "enum": list(range(1, window + 1))}
    properties: Json = {
        "current_primitive": {"type": "string"} | ({"enum": allowed} if allowed else {}),
        "keyframe_positions": {"type": "array", "items": positions, "maxItems": window},
    }
    if notes:
        change = {"type": "string"} | ({"enum": list(notes.changes)} if notes.changes else {})
        properties["status"] = {"type": "string", "enum": list(STATUSES)}
        properties["notes"] = {"type": "array", "items": change, "maxItems": MAX_CHANGES * (notes.changes != ())}
    return object_schema(properties)
