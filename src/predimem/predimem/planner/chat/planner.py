"""Asks a chat server for the planner's answer."""

import base64
import time
from typing import Any

from predimem.errors import InputError
from predimem.identity import ModelInfo
from predimem.messages import Frame
from predimem.observation.images import encode_png, resize
from predimem.planner.answer import AnswerError, parse_reply
from predimem.planner.chat.address import Address
from predimem.planner.chat.client import ChatServerError, Client
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH
from predimem.protocols import Answer, Nomination, Query

TIMEOUT = 10.0  # seconds
# Hosted reasoning models refuse these by name, and are then asked again with what follows each.
_FALLBACKS = {"temperature": None, "max_tokens": "max_completion_tokens"}

Part = dict[str, Any]


def describe_chat(address: Address) -> ModelInfo:
    manifest, model = address.manifest(), address.options.model
    name = f"{model} at {address.url}" if model else address.url
    return ModelInfo(name=name, cameras=manifest.cameras, spec=manifest.spec, seeds=manifest.seeds)


class ChatPlanner:
    """Each request begins as the last one did, byte for byte, up to the newest keyframe, so a server's cache holds."""

    def __init__(self, address: Address, timeout: float = TIMEOUT, subtasks: tuple[str, ...] = ()) -> None:
        self._options = options = address.options
        self._manifest = address.manifest().limited_to(subtasks)
        self.least_latency = self._manifest.least_latency
        self._client = Client(address)
        self._timeout = options.timeout or timeout
        self._patience = max(options.warmup, self._timeout)  # until the server has answered once
        self._settings: dict[str, object] = {"model": options.model, "temperature": 0, "max_tokens": options.tokens}
        self._pictures: dict[int, list[Part]] = {}

    def reset(self) -> None:
        self._pictures = {}

    def plan(self, query: Query) -> Answer:
        if len(query.instruction) > MAX_INSTRUCTION_LENGTH:
            raise InputError(f"the instruction is longer than the limit of {MAX_INSTRUCTION_LENGTH} characters")
        allowed = [text for text in self._manifest.subtasks if text not in query.excluded]
        if self._manifest.subtasks and not allowed:
            raise AnswerError("every subtask that the planner knows is excluded")
        text = self._complete({"messages": self._messages(query), **self._format(allowed, len(query.recent))})
        said = self._client.hide_key(text)
        try:
            reply = parse_reply(text, len(query.recent))
        except AnswerError:
            raise AnswerError(f"the planner's output is not an answer: {self._client.quote(text)}", said) from None
        # Not every server enforces a schema.
        if reply.subtask in query.excluded or (allowed and reply.subtask not in allowed):
            raise AnswerError(f"the planner may not answer {self._client.quote(reply.subtask)}", said)
        return Answer(reply.subtask, tuple(Nomination(query.recent[at - 1].number) for at in reply.positions))

    def _messages(self, query: Query) -> list[Part]:
        words, frames = self._manifest.prompt, [*query.keyframes, *query.recent]
        self._pictures = {frame.number: self._pictures.get(frame.number) or self._encode(frame) for frame in frames}
        cameras, instruction = len(self._manifest.cameras), words.brief(query.instruction)
        content = [
            {"type": "text", "text": words.task + instruction + words.before_bank(len(query.keyframes), cameras)},
            *(part for frame in query.keyframes for part in self._pictures[frame.number]),
            {"type": "text", "text": words.before_window(len(query.recent), cameras)},
            *(part for frame in query.recent for part in self._pictures[frame.number]),
            *([{"type": "text", "text": words.closing}] if words.closing else []),
        ]
        system = [{"role": "system", "content": words.system}] if words.system else []
        return [*system, {"role": "user", "content": content}]

    def _encode(self, frame: Frame) -> list[Part]:
        size = self._manifest.image
        files = (encode_png(resize(frame.images[name], size.width, size.height)) for name in self._manifest.cameras)
        urls = (f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files)
        return [{"type": "image_url", "image_url": {"url": url}} for url in urls]

    def _format(self, allowed: list[str], window: int) -> Part:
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

    def _complete(self, request: Part) -> str:
        deadline, settings = time.monotonic() + self._patience, self._settings
        settings["model"] = settings["model"] or self._only_model(deadline)
        while True:
            try:
                reply = self._client.request("/chat/completions", settings | request, deadline)
                break
            except ChatServerError as error:
                if error.parameter not in _FALLBACKS.keys() & settings.keys():
                    raise
                value = settings.pop(error.parameter)
                if successor := _FALLBACKS[error.parameter]:
                    settings[successor] = value
        self._patience = self._timeout
        try:
            choice = reply["choices"][0]
            text, cut = choice["message"]["content"] or "", choice.get("finish_reason") == "length"
        except (LookupError, TypeError, AttributeError):
            raise ChatServerError(f"the planner's server sent {self._client.quote(reply)}, and no completion") from None
        if cut:
            problem = f"the planner's answer does not end within {self._options.tokens} tokens; raise tokens="
            raise AnswerError(problem, self._client.hide_key(text))
        return str(text)

    def _only_model(self, deadline: float) -> str:
        listed = self._client.request("/models", None, deadline).get("data")
        names = (
            [str(model.get("id")) for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []
        )
        if len(names) != 1:
            raise InputError(
                f"the planner's server has the models {self._client.quote(names)}; choose one with ?model="
            )
        return names[0]
