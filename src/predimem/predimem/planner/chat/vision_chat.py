"""A chat request with pictures, which the server must read whole."""

import base64

from predimem.core.images import encode_png
from predimem.core.messages import Frame
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.chat.truncation import TruncationCheck
from predimem.planner.manifest import Manifest


def image_parts(manifest: Manifest, frame: Frame) -> list[Json]:
    files = map(encode_png, manifest.images_of(frame))
    urls = (f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files)
    return [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def messages(system: str, parts: list[Json]) -> list[Json]:
    return [*[{"role": "system", "content": system}] * bool(system), {"role": "user", "content": parts}]


def object_schema(properties: Json) -> Json:
    """As OpenAI's strict mode wants it."""
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


class VisionChat:
    def __init__(self, address: ChatAddress, server: Completions) -> None:
        self._format, self._server = address.options.format, server
        self._truncation = TruncationCheck()

    def ask(self, system: str, parts: list[Json], schema: Json) -> str:
        """Raises `PromptTooLongError` whether the server refuses the prompt or silently shortens it."""
        formats = {
            "schema": {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}},
            "json": {"type": "json_object"},
        }
        wanted = {"response_format": formats[self._format]} if self._format in formats else {}

        def request(content: list[Json]) -> Json:
            return {"messages": messages(system, content), **wanted}

        text, tokens = self._server.complete(request(parts))
        if tokens and self._truncation.is_truncated(parts, tokens, lambda some: self._server.count(request(some))):
            raise PromptTooLongError(
                "the planner's server drops the start of the prompt, and the instruction with it, as Ollama does "
                "beyond its context (OLLAMA_CONTEXT_LENGTH)"
            )
        return text
