"""Finds out whether a chat server reads a prompt from its start.

Ollama makes a message of each part, and drops the first ones until the rest fit. The answer is then well formed, and
only the count of tokens shows it. A count that is lower than the earlier ones predict is put to a test, which costs one
more request.
"""

from collections.abc import Callable

from predimem.planner.chat.completions import Json

SLACK = 2  # tokens by which a count may be off, for a separator


class TruncationCheck:
    def __init__(self) -> None:
        self._per_image: float | None = None  # tokens
        self._most = 0  # images in a prompt that was read whole
        self._last: tuple[Json, int, int, int] | None = None  # such a one's first part, characters, images and tokens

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
