"""A prompt as tokens, with the image behind each placeholder and each token's rotary position."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from predimem.core.errors import InputError
from predimem.core.notes import Status
from predimem.planner import answer, prompt
from predimem.planner.manifest import Manifest
from predimem.planner.note_format import Piece


class Token(NamedTuple):
    """Equal tokens after equal prefixes have equal hidden states, which is what a cache needs to know."""

    id: int
    position: tuple[int, int, int]  # time, row, column
    image: Hashable | None = None  # every placeholder has the same id, so this says which image it stands for
    patch: int = 0  # which of that image's tokens


Encode = Callable[[str, bool], list[int]]  # (text, whether control tokens in it are plain text)


class PromptLayout:
    """Builds prompts and answers. The trainer and the planner share it, so they cannot differ.

    Args:
        grid: Rows and columns of an image's tokens.
    """

    def __init__(self, encode: Encode, manifest: Manifest, dialect: prompt.Dialect, grid: tuple[int, int]) -> None:
        self._encode = lru_cache(maxsize=4096)(encode)
        # Making a large bank's tokens anew would take as long as a GPU's whole call.
        self._image = lru_cache(maxsize=2048)(self._lay_image)
        self._text, self._cameras, self._window = manifest.prompt, len(manifest.cameras), manifest.spec.window
        self._dialect = dialect
        self._grid = grid

    def fixed(self, text: str) -> list[int]:
        return self._encode(text, False)

    def plain(self, text: str) -> list[int]:
        """For words from a user or a model, which must not be able to end a turn or open an image."""
        return self._encode(text, True)

    def prompt(
        self,
        instruction: str,
        keyframes: Sequence[Hashable],
        recent: Sequence[Hashable],
        *,
        whole: bool = True,
        notes: Sequence[Piece] = (),
    ) -> list[Token]:
        """Each sequence has a key for each image. Unless the window is whole, it is left open for more."""
        heading = self._text.before_bank(len(keyframes) // self._cameras, self._cameras)
        if keyframes or notes or self._text.steady:
            tokens = self._head(instruction, heading)
            self.add_images(tokens, keyframes)
            self.add_window(tokens, recent, whole=whole, notes=notes)
        else:
            # No image parts the two headings, so a token may span them.
            tokens = self._head(instruction, heading + self._before_window(recent, whole))
            self._end(tokens, recent, whole)
        return tokens

    def head(self, instruction: str) -> list[Token]:
        """The prompt up to the first keyframe, for calls that share it."""
        if not self._text.steady:
            raise InputError("calls cannot share a prompt whose `keyframes` has a count, or that has `no_keyframes`")
        return self._head(instruction, self._text.before_bank(1, self._cameras))

    def _head(self, instruction: str, heading: str) -> list[Token]:
        prompt.check_instruction(instruction)
        dialect, text, instruction = self._dialect, self._text, self._text.brief(instruction)
        # A tokenizer that our training made has one token for each fixed piece. Any other has only seen whole texts.
        if len(opening := self.fixed(dialect.opening(text))) == 1:
            return _text(opening + self.plain(instruction) + self.fixed(heading), 0)
        turns = self.fixed(dialect.before_user(text))
        return _text(turns + self.plain(dialect.user + text.task + instruction + heading), 0)

    def add_text(self, tokens: list[Token], ids: Iterable[int]) -> None:
        tokens += _text(ids, _next_position(tokens))

    def add_images(self, tokens: list[Token], images: Iterable[Hashable]) -> None:
        for image in images:
            tokens += self._image(image, _next_position(tokens))

    def _lay_image(self, image: Hashable, start: int) -> list[Token]:
        (rows, columns), dialect = self._grid, self._dialect
        tokens = _text(self.fixed(dialect.image_start), start)
        at, (pad,), patches = _next_position(tokens), self.fixed(dialect.image_pad), range(rows * columns)
        if dialect.planar:
            tokens += [Token(pad, (at, at + patch // columns, at + patch % columns), image, patch) for patch in patches]
        else:
            tokens += [Token(pad, (at + patch, at + patch, at + patch), image, patch) for patch in patches]
        return tokens + _text(self.fixed(dialect.image_end), max(tokens[-1].position) + 1)

    def add_window(
        self, tokens: list[Token], images: Iterable[Hashable], *, whole: bool = True, notes: Sequence[Piece] = ()
    ) -> None:
        """The prompt from the last keyframe on."""
        images = list(images)
        heading = self._before_window(images, whole)
        if notes and len(self.fixed(notes[0][0])) > 1:  # as in `_head`
            self.add_text(tokens, self.plain("".join(text for text, _ in notes) + heading))
        else:
            self.add_text(tokens, [token for piece in (*notes, (heading, False)) for token in self._encode(*piece)])
        self._end(tokens, images, whole)

    def _before_window(self, images: Sequence[Hashable], whole: bool) -> str:
        return self._text.before_window(len(images) // self._cameras if whole else self._window, self._cameras)

    def _end(self, tokens: list[Token], images: Iterable[Hashable], whole: bool) -> None:
        self.add_images(tokens, images)
        if whole:
            self.add_text(tokens, self.fixed(self._text.closing + self._dialect.closing))

    def open_ids(self) -> list[int]:
        """An answer up to its subtask."""
        return self.fixed(self._dialect.answer_start + answer.OPEN)

    def subtask_ids(self, subtask: str) -> list[int]:
        """An answer up to the end of its subtask."""
        return self.open_ids() + self.plain(answer.escape(subtask))

    def list_ids(self, positions: Iterable[int], *, closed: bool) -> list[int]:
        """What follows the subtask. It is encoded as a whole, since a pretrained tokenizer has one token for `[]`."""
        text = answer.MIDDLE + answer.COMMA.join(map(str, positions))
        return self.fixed(text + answer.CLOSE + self._dialect.turn_end if closed else text)

    def status_ids(self, positions: Iterable[int], status: Status, *, more: bool) -> list[int]:
        """What follows the subtask in an answer with notes: up to the first of them if there is one, or to the end."""
        text = answer.MIDDLE + answer.COMMA.join(map(str, positions)) + answer.STATUS + status + answer.NOTES
        return self.fixed(text + ('"' if more else answer.CLOSE + self._dialect.turn_end))

    def after_note_ids(self, *, more: bool) -> list[int]:
        return self.fixed(answer.NEXT_NOTE if more else answer.LAST_NOTE + self._dialect.turn_end)

    def note_ids(self, change: str, *, more: bool) -> list[int]:
        return self.plain(answer.escape(change)) + self.after_note_ids(more=more)

    def answer_ids(
        self, subtask: str, positions: Sequence[int], status: Status | None = None, notes: Sequence[str] = ()
    ) -> list[int]:
        """An answer has notes only if it has a status."""
        if status is None:
            return self.subtask_ids(subtask) + self.list_ids(positions, closed=True)
        noted = (token for at, change in enumerate(notes, 1) for token in self.note_ids(change, more=at < len(notes)))
        return [*self.subtask_ids(subtask), *self.status_ids(positions, status, more=bool(notes)), *noted]


def _next_position(tokens: Sequence[Token]) -> int:
    return tokens[-1].position[0] + 1 if tokens else 0


def _text(ids: Iterable[int], start: int) -> list[Token]:
    return [Token(token, (at, at, at)) for at, token in enumerate(ids, start)]
