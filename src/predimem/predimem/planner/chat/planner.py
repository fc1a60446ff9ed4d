"""Asks a chat server for the planner's answer."""

import base64
import json

from predimem.core.errors import AnswerError, InputError
from predimem.core.identity import ModelInfo
from predimem.core.images import encode_png, resize
from predimem.core.messages import Frame
from predimem.core.protocols import Answer, Nomination, Query
from predimem.planner.answer import parse_reply
from predimem.planner.chat.address import Address
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.chat.truncation import TruncationCheck
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH

TIMEOUT = 10.0  # seconds


def describe_chat(address: Address) -> ModelInfo:
    manifest, model = address.manifest(), address.options.model
    name = f"{model} at {address.url}" if model else address.url
    if reasoning := address.options.reasoning:  # it is another method then, and no run of the first may be resumed
        name += f" with {json.dumps(reasoning, sort_keys=True)}"
    return ModelInfo(name=name, cameras=manifest.cameras, spec=manifest.spec, seeds=manifest.seeds)


class ChatPlanner:
    """Each request begins as the last one did, byte for byte, up to the newest keyframe, so a server's cache holds."""

    def __init__(self, address: Address, timeout: float = TIMEOUT, subtasks: tuple[str, ...] = ()) -> None:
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
        if len(query.instruction) > MAX_INSTRUCTION_LENGTH:
            raise InputError(f"the instruction is longer than the limit of {MAX_INSTRUCTION_LENGTH} characters")
        allowed = [text for text in self._manifest.subtasks if text not in query.excluded]
        if self._manifest.subtasks and not allowed:
            raise AnswerError("every subtask that the planner knows is excluded")
        text = self._ask(query, self._format(allowed, len(query.recent)))
        said = self._client.hide_key(text)
        try:
            reply = parse_reply(text, len(query.recent))
        except AnswerError:
            raise AnswerError(f"the planner's output is not an answer: {self._client.quote(text)}", said) from None
        # Not every server enforces a schema.
        if reply.subtask in query.excluded or (allowed and reply.subtask not in allowed):
            raise AnswerError(f"the planner may not answer {self._client.quote(reply.subtask)}", said)
        return Answer(reply.subtask, tuple(Nomination(query.recent[at - 1].number) for at in reply.positions))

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
        words, frames = self._manifest.prompt, [*query.keyframes, *query.recent]
        self._pictures = {
            (f.episode, f.number): self._pictures.get((f.episode, f.number)) or self._encode(f) for f in frames
        }
        cameras, instruction = len(self._manifest.cameras), words.brief(query.instruction)
        return [
            {"type": "text", "text": words.task + instruction + words.before_bank(len(query.keyframes), cameras)},
            *(part for frame in query.keyframes for part in self._pictures[frame.episode, frame.number]),
            {"type": "text", "text": words.before_window(len(query.recent), cameras)},
            *(part for frame in query.recent for part in self._pictures[frame.episode, frame.number]),
            *([{"type": "text", "text": words.closing}] if words.closing else []),
        ]

    def _encode(self, frame: Frame) -> list[Json]:
        size = self._manifest.image
        files = (encode_png(resize(frame.images[name], size.width, size.height)) for name in self._manifest.cameras)
        urls = (f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files)
        return [{"type": "image_url", "image_url": {"url": url}} for url in urls]

    def _format(self, allowed: list[str], window: int) -> Json:
        if self._options.format != "schema":
            return {"response_format": {"type": "json_object"}} if self._options.format == "json" else {}
        positions = {"type": "integer", "enum": list(range(1, window + 1))}
        properties = {
            "current_primitive": {"type": "string"} | ({"enum": allowed} if allowed else {}),
            "keyframe_positions": {"type": "array", "items": positions, "maxItems": window},
        }
        schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
        named = {"name": "answer", "strict": True, "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
