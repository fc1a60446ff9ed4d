"""Asks a chat server for the planner's answer."""

import base64
import json
from collections.abc import Callable

from predimem.core.errors import AnswerError
from predimem.core.identity import ModelInfo
from predimem.core.images import encode_png
from predimem.core.messages import Frame
from predimem.core.notes import MAX_CHANGES, STATUSES
from predimem.core.protocols import Answer, Query
from predimem.planner.answer import allowed_subtasks, read_answer
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.note_format import NoteFormat
from predimem.planner.prompt import user_content

TIMEOUT = 10.0  # seconds
SLACK = 2  # tokens by which a count may be off, for a separator


def describe_chat(address: ChatAddress) -> ModelInfo:
    manifest, model = address.manifest(), address.options.model
    name = f"{model} at {address.url}" if model else address.url
    if reasoning := address.options.reasoning:  # it is another method then, and no run of the first may be resumed
        name += f" with {json.dumps(reasoning, sort_keys=True)}"
    return ModelInfo(name=name, cameras=manifest.cameras, spec=manifest.spec, seeds=manifest.seeds)


class ChatPlanner:
    """Each request begins as the last one did, byte for byte, up to the newest keyframe, so a server's cache holds."""

    def __init__(self, address: ChatAddress, timeout: float = TIMEOUT, subtasks: tuple[str, ...] = ()) -> None:
        self._options = address.options
        self._manifest = address.manifest().limited_to(subtasks)
        self.least_latency = self._manifest.least_latency
        self._server = Completions(address, timeout)
        self._client = self._server.client
        self._truncation = TruncationCheck()
        self._fitted = 0  # the most keyframes that the server has taken
        self._pictures: dict[tuple[str, int], list[Json]] = {}  # by episode too: `swap` mixes them

    def reset(self) -> None:
        self._pictures = {}

    def plan(self, query: Query) -> Answer:
        allowed = allowed_subtasks(self._manifest.allowed, query)
        notes = self._manifest.note_format(query)
        text = self._ask(query, self._format(allowed, len(query.recent), notes))
        try:
            return read_answer(text, query, allowed, self._client.quote, notes)  # not every server enforces a schema
        except AnswerError as error:
            error.output = self._client.hide_key(text)
            raise

    def _ask(self, query: Query, answer_format: Json) -> str:
        system, parts = self._manifest.prompt.system, self._parts(query)

        def request(content: list[Json]) -> Json:
            messages = [{"role": "system", "content": system}] if system else []
            return {"messages": [*messages, {"role": "user", "content": content}], **answer_format}

        try:
            text, tokens = self._server.complete(request(parts))
        except PromptTooLongError as error:
            raise self._too_long(query, str(error)) from None
        if tokens and self._truncation.is_truncated(parts, tokens, lambda some: self._server.count(request(some))):
            raise self._too_long(
                query,
                "the planner's server drops the start of the prompt, and the instruction with it, as Ollama does "
                "beyond its context (OLLAMA_CONTEXT_LENGTH)",
            )
        self._fitted = max(self._fitted, len(query.keyframes))
        return text

    def _too_long(self, query: Query, problem: str) -> PromptTooLongError:
        images = (len(query.keyframes) + len(query.recent)) * len(self._manifest.cameras)
        fewer = f"run with --memory-capacity {self._fitted}" if self._fitted else "use fewer cameras or smaller images"
        return PromptTooLongError(f"{problem}; the prompt had {images} images, so let the server take more, or {fewer}")

    def _parts(self, query: Query) -> list[Json]:
        frames = {(frame.episode, frame.number): frame for frame in (*query.keyframes, *query.recent)}
        self._pictures = pictures = {key: self._pictures.get(key) or self._encode(frames[key]) for key in frames}
        words, cameras = self._manifest.prompt, len(self._manifest.cameras)
        notes = self._manifest.note_format(query)
        return user_content(words, query, cameras, lambda frame: pictures[frame.episode, frame.number], notes)

    def _encode(self, frame: Frame) -> list[Json]:
        files = map(encode_png, self._manifest.images_of(frame))
        urls = (f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files)
        return [{"type": "image_url", "image_url": {"url": url}} for url in urls]

    def _format(self, allowed: list[str], window: int, notes: NoteFormat | None) -> Json:
        if self._options.format != "schema":
            return {"response_format": {"type": "json_object"}} if self._options.format == "json" else {}
        positions = {"type": "integer", "enum": list(range(1, window + 1))}
        properties: Json = {
            "current_primitive": {"type": "string"} | ({"enum": allowed} if allowed else {}),
            "keyframe_positions": {"type": "array", "items": positions, "maxItems": window},
        }
        if notes:
            change = {"type": "string"} | ({"enum": list(notes.changes)} if notes.changes else {})
            properties["status"] = {"type": "string", "enum": list(STATUSES)}
            properties["notes"] = {"type": "array", "items": change, "maxItems": MAX_CHANGES * (notes.changes != ())}
        schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
        named = {"name": "answer", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}


class TruncationCheck:
    """Finds out whether a server reads a prompt from its start.

    Ollama makes a message of each part, and drops the first ones until the rest fit. The answer is then well formed,
    and only the count of tokens shows it. A count that is lower than the earlier ones predict is put to a test, which
    costs one more request.
    """

    def __init__(self) -> None:
        self._per_image: float | None = None  # tokens
        self._most = 0  # images in a prompt that was read whole
        self._last: tuple[Json, int, int, int] | None = (
            None  # such a prompt's first part, its characters, its images and its tokens
        )

    def is_truncated(self, parts: list[Json], tokens: int, count: Callable[[list[Json]], int | None]) -> bool:
        """`tokens` is what the server read of `parts`, and `count` asks it the same of others."""
        words = [part for part in parts if part["type"] == "text"]
        images = len(parts) - len(words)
        if self._per_image is None:
            self._per_image = (tokens - (count(words) or tokens)) / images
        if not self._per_image:  # the server's counts say nothing
            return False
        prompt = parts[0], sum(len(part["text"]) for part in words), images, tokens
        if images >= self._most and not self._as_predicted(*prompt) and count(parts[1:]) == tokens:
            return True
        self._most, self._last = max(self._most, images), prompt
        return False

    def _as_predicted(self, first: Json, characters: int, images: int, tokens: int) -> bool:
        if self._last is None or self._last[0] != first or not self._per_image:
            return False
        # Notes and ages come and go. No token is shorter than a character, so those bound what they change.
        slack = SLACK + abs(characters - self._last[1])
        return abs(tokens - self._last[3] - (images - self._last[2]) * self._per_image) <= slack
