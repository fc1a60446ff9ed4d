"""Finds out whether a server reads a prompt from its start.

Ollama makes a message of each part, and drops the first ones until the rest fit. The answer is then well formed, and
the model has never seen the instruction. Only the count of tokens shows it.
"""

from collections.abc import Callable

from predimem.planner.chat.completions import Json

SLACK = 2  # tokens, for a separator


class TruncationCheck:
    """A count that is lower than the earlier ones predict is put to a test, which costs one more request."""

    def __init__(self) -> None:
        self._per_image: float | None = None  # tokens
        self._most = 0  # images in a prompt that was read whole
        self._last: tuple[Json, int, int] | None = None  # such a prompt's first part, its images and its tokens

    def is_truncated(self, parts: list[Json], tokens: int, count: Callable[[list[Json]], int | None]) -> bool:
        """`tokens` is what the server read of `parts`, and `count` asks it the same of others."""
        words = [part for part in parts if part["type"] == "text"]
        images = len(parts) - len(words)
        if self._per_image is None:
            self._per_image = (tokens - (count(words) or tokens)) / images
        if not self._per_image:  # the server's counts say nothing
            return False
        if images >= self._most and not self._as_predicted(parts[0], images, tokens) and count(parts[1:]) == tokens:
            return True
        self._most, self._last = max(self._most, images), (parts[0], images, tokens)
        return False

    def _as_predicted(self, first: Json, images: int, tokens: int) -> bool:
        if self._last is None or self._last[0] != first or not self._per_image:
            return False
        return abs(tokens - self._last[2] - (images - self._last[1]) * self._per_image) <= SLACK
