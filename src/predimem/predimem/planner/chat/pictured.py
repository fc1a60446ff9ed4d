"""A chat request with pictures, which the server must read whole."""

import base64
from collections.abc import Callable

from predimem.core.images import encode_png
from predimem.core.messages import Frame
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.manifest import Manifest

SLACK = 2  # tokens by which a count may be off, for a separator


def image_parts(manifest: Manifest, frame: Frame) -> list[Json]:
    files = map(encode_png, manifest.images_of(frame))
    urls = (f"data:image/png;base64,{base64.b64encode(file).decode()}" for file in files)
    return [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def messages(system: str, parts: list[Json]) -> list[Json]:
    return [*[{"role": "system", "content": system}] * bool(system), {"role": "user", "content": parts}]


def object_schema(properties: Json) -> Json:
    """As OpenAI's strict mode wants it."""
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


class PicturedChat:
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
        # Notes and ages come and go. No token is shorter than a character, so those that went bound the loss.
        slack = SLACK + max(0, self._last[1] - characters)
        return tokens >= self._last[3] + (images - self._last[2]) * self._per_image - slack
