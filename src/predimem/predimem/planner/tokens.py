"""A prompt as tokens, with the image behind each placeholder and Qwen3-VL's three rotary positions."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from predimem.errors import InputError
from predimem.planner import answer, prompt


class Token(NamedTuple):
    """Equal tokens after equal prefixes have equal hidden states, which is what a cache needs to know."""

    id: int
    position: tuple[int, int, int]  # time, row, column
    image: Hashable | None = None  # every placeholder has the same id, so this says which image it stands for
    patch: int = 0  # which of that image's tokens


Encode = Callable[[str, bool], list[int]]  # (text, whether control tokens in it are plain text)


class Layout:
    """Builds prompts and answers. The trainer and the planner share it, so they cannot differ.

    Args:
        grid: Rows and columns of an image's tokens.
    """

    def __init__(self, encode: Encode, text: prompt.PromptText, grid: tuple[int, int]) -> None:
        self._encode = lru_cache(maxsize=4096)(encode)
        self._text = text
        self._grid = grid

    def fixed(self, text: str) -> list[int]:
        return self._encode(text, False)

    def plain(self, text: str) -> list[int]:
        """For words from a user or a model, which must not be able to end a turn or open an image."""
        return self._encode(text, True)

    def head(self, instruction: str) -> list[Token]:
        """The prompt up to the first keyframe."""
        if len(instruction) > prompt.MAX_INSTRUCTION_LENGTH:
            raise InputError(f"the instruction is longer than the limit of {prompt.MAX_INSTRUCTION_LENGTH} characters")
        tokens: list[Token] = []
        self.add_text(
            tokens, self.fixed(self._text.opening) + self.plain(instruction) + self.fixed(self._text.keyframes)
        )
        return tokens

    def add_text(self, tokens: list[Token], ids: Iterable[int]) -> None:
        start = tokens[-1].position[0] + 1 if tokens else 0
        tokens += [Token(token, (at, at, at)) for at, token in enumerate(ids, start)]

    def add_images(self, tokens: list[Token], images: Iterable[Hashable]) -> None:
        rows, columns = self._grid
        (pad,), (end,) = self.fixed(prompt.IMAGE_PAD), self.fixed(prompt.IMAGE_END)
        for image in images:
            self.add_text(tokens, self.fixed(prompt.IMAGE_START))
            at = tokens[-1].position[0] + 1
            tokens += [
                Token(pad, (at, at + patch // columns, at + patch % columns), image, patch)
                for patch in range(rows * columns)
            ]
            at += max(rows, columns)
            tokens.append(Token(end, (at, at, at)))

    def add_window(self, tokens: list[Token], images: Iterable[Hashable]) -> None:
        """The prompt from the last keyframe on."""
        self.add_text(tokens, self.fixed(self._text.recent))
        self.add_images(tokens, images)
        self.add_text(tokens, self.fixed(self._text.closing))

    def subtask_ids(self, subtask: str) -> list[int]:
        """An answer up to its first position."""
        return self.fixed(answer.OPEN) + self.plain(answer.escape(subtask)) + self.fixed(answer.MIDDLE)

    def position_ids(self, position: int, *, first: bool) -> list[int]:
        return self.plain(f"{'' if first else answer.COMMA}{position}")

    def close_ids(self) -> list[int]:
        return self.fixed(answer.CLOSE) + self.fixed(prompt.TURN_END)

    def answer_ids(self, subtask: str, positions: Sequence[int]) -> list[int]:
        listed = [token for i, position in enumerate(positions) for token in self.position_ids(position, first=not i)]
        return self.subtask_ids(subtask) + listed + self.close_ids()
