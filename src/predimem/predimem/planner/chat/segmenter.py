"""Asks a chat server where the subtasks of a recording begin. With hindsight, one call covers half a minute."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from predimem.core.errors import AnswerError
from predimem.core.messages import DONE, WATCH, Frame, clean_subtask, same_words
from predimem.core.units import to_seconds
from predimem.planner.answer import read_object
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.briefing import camera_order, listing
from predimem.planner.chat.completions import Completions, Json, PromptTooLongError
from predimem.planner.chat.vision_chat import VisionChat, image_parts, object_schema
from predimem.planner.prompt import text_part

IMAGES = 32  # in a call, unless the server takes fewer
TOKENS = 1024
RECALLED = 30  # of the subtasks before a call's frames, and of the wordings in other episodes
SYSTEM = (
    "You label a recording of a robot. You see numbered frames, oldest first. List the subtasks that the robot does in "
    "them, in order, each with the frame at which it begins: the first in which the subtask before it is achieved. "
    "The first entry is for frame 1. "
    'Answer with one JSON object: {"subtasks": [{"frame": 1, "subtask": "..."}]}'
)
_MEANINGS = {
    WATCH: "\nThe subtask is watch while the robot keeps still to see what a person or a signal shows.",
    DONE: "\nThe subtask is done once the whole task is achieved.",
}


class Segmenter:
    """With no `subtasks` the model uses its own words, and is reminded of those that it has used."""

    def __init__(self, address: ChatAddress, timeout: float, subtasks: Sequence[str]) -> None:
        self._manifest, self._allowed = address.manifest(), tuple(subtasks)
        self._server = Completions(address, timeout, TOKENS)
        self._chat = VisionChat(address, self._server)
        self._size = max(2, IMAGES // len(self._manifest.cameras))  # frames in a call
        self._wordings: Counter[str] = Counter()

    def segment(self, instruction: str, frames: Iterable[Frame]) -> dict[int, str]:
        """By frame number, the subtask that begins there; it may repeat the one before. Raises `AnswerError`."""
        found: dict[int, str] = {}
        coming = iter(frames)
        waiting = list(islice(coming, self._size))
        while len(waiting) > bool(found):
            shown = waiting[: self._size]
            try:
                starts = self._ask(instruction, shown, list(found.values()))
            except PromptTooLongError:
                if len(shown) <= 2:
                    raise
                self._size = max(2, len(shown) // 2)
                continue
            found |= starts
            # Calls share a frame, so that a change between two of them is seen.
            waiting = waiting[len(shown) - 1 :]
            waiting += islice(coming, max(0, self._size - len(waiting)))
        self._wordings.update(set(found.values()))
        return found

    def _ask(self, instruction: str, frames: Sequence[Frame], before: Sequence[str]) -> dict[int, str]:
        meanings = "".join(text for word, text in _MEANINGS.items() if word in (self._allowed or _MEANINGS))
        opening = f"Task: {instruction}{listing(self._allowed)}{meanings}{camera_order(self._manifest.cameras)}"
        parts = [text_part(opening)]
        for number, frame in enumerate(frames, 1):
            label = text_part(f"\nFrame {number}, at {to_seconds(frame.stamp):.1f} s:")
            parts += [label, *image_parts(self._manifest, frame)]
        if steps := [text for text, last in zip(before, ["", *before], strict=False) if text != last][-RECALLED:]:
            parts.append(text_part(f"\nThe subtasks up to frame 1 were: {'; '.join(steps)}."))
        if not self._allowed and (used := sorted(text for text, _ in self._wordings.most_common(RECALLED))):
            parts.append(text_part(f"\nWhere they fit, use these words of other recordings: {'; '.join(used)}."))
        return self._read(self._chat.ask(SYSTEM, parts, self._schema(len(frames))), frames)

    def _schema(self, frames: int) -> Json:
        subtask = {"type": "string"} | ({"enum": list(self._allowed)} if self._allowed else {})
        start = object_schema({"frame": {"type": "integer", "enum": list(range(1, frames + 1))}, "subtask": subtask})
        return object_schema({"subtasks": {"type": "array", "items": start, "minItems": 1, "maxItems": frames}})

    def _read(self, text: str, frames: Sequence[Frame]) -> dict[int, str]:
        """Not every server enforces a schema."""
        entries, starts = (read_object(text) or {}).get("subtasks"), {}
        error = AnswerError(f"the model's output is not a list of subtasks: {self._server.client.quote(text)}")
        if not (entries and isinstance(entries, list)):
            raise error
        for entry in entries:
            if not (isinstance(entry, dict) and type(at := entry.get("frame")) is int and 1 <= at <= len(frames)):
                raise error
            try:
                said = clean_subtask(entry.get("subtask"))
            except AnswerError:
                raise error from None
            spelt = next((known for known in self._allowed or _MEANINGS if same_words(said, known)), "")
            if self._allowed and not spelt:
                raise AnswerError(f"the model may not answer {self._server.client.quote(said)}")
            starts[frames[at - 1].number] = spelt or said
        return dict(sorted(starts.items()))
