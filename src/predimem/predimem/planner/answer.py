"""The planner's answer as text: writing it for training, and reading it from a model."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from predimem.core.errors import AnswerError
from predimem.core.messages import clean_subtask
from predimem.core.notes import UNDER_WAY, Status, clean_answer
from predimem.core.protocols import Answer, Nomination, Query
from predimem.planner.note_format import NoteFormat

MAX_ANSWER_LENGTH = 20_000
ANSWER_TOKENS = 256  # enough for any answer without thoughts, and it soon stops a model that repeats itself

# The fixed pieces of an answer, around the subtask and the positions.
OPEN = '{"current_primitive": "'
MIDDLE = '", "keyframe_positions": ['
COMMA = ", "
CLOSE = "]}"
# With notes, these follow the positions.
STATUS = '], "status": "'
NOTES = '", "notes": ['
NEXT_NOTE = '", "'
LAST_NOTE = '"]}'


@dataclass(frozen=True)
class ParsedAnswer:
    subtask: str
    positions: tuple[int, ...]  # in the recent window, from 1
    status: Status = UNDER_WAY
    notes: tuple[str, ...] = ()


def escape(subtask: str) -> str:
    return json.dumps(subtask, ensure_ascii=False)[1:-1]


def format_reply(
    subtask: str, positions: Sequence[int], status: Status | None = None, notes: Sequence[str] = ()
) -> str:
    """An answer has notes only if it has a status."""
    listed = OPEN + escape(subtask) + MIDDLE + COMMA.join(map(str, positions))
    noted = f'"{NEXT_NOTE.join(map(escape, notes))}{LAST_NOTE}' if notes else CLOSE
    return listed + STATUS + status + NOTES + noted if status else listed + CLOSE


def read_object(text: str) -> dict[str, object] | None:
    """The JSON object that is all of a model's output, past a thinking block and a code fence."""
    body = re.sub(r"^```\w*|```$", "", text.rpartition("</think>")[2].strip())
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None


def parse_reply(text: str, window: int, *, notes: bool = False) -> ParsedAnswer:
    """Reads a model's output. Positions outside the window are ignored."""
    if len(text.rpartition("</think>")[2]) > MAX_ANSWER_LENGTH:
        raise AnswerError(f"the planner's output is longer than the limit of {MAX_ANSWER_LENGTH:,} characters", text)
    if (fields := read_object(text)) is None:
        raise AnswerError(f"the planner's output is not a JSON object: {text!r:.80}", text)
    subtask = clean_subtask(fields.get("current_primitive", fields.get("current_subtask")))
    positions = fields.get("keyframe_positions", [])
    if not isinstance(positions, list) or any(type(position) is not int for position in positions):
        raise AnswerError(f"keyframe_positions must be a list of integers, and is {positions!r:.80}", text)
    inside = tuple(sorted({position for position in positions if 1 <= position <= window}))
    if not notes:
        return ParsedAnswer(subtask, inside)
    return ParsedAnswer(subtask, inside, *clean_answer(fields.get("status") or UNDER_WAY, fields.get("notes") or ()))


def allowed_subtasks(known: Sequence[str], query: Query) -> list[str]:
    """Empty for a planner that answers in its own words."""
    allowed = [text for text in known if text not in query.excluded]
    if known and not allowed:
        raise AnswerError("every subtask that the planner knows is excluded")
    return allowed


def read_answer(
    text: str, query: Query, allowed: Sequence[str], quote: Callable[[str], str], notes: NoteFormat | None = None
) -> Answer:
    """For a model that nothing has held to the schema, or to its subtasks. `quote` puts its words into an error."""
    try:
        reply = parse_reply(text, len(query.recent), notes=notes is not None)
    except AnswerError:
        raise AnswerError(f"the planner's output is not an answer: {quote(text)}", text) from None
    if reply.subtask in query.excluded or (allowed and reply.subtask not in allowed):
        raise AnswerError(f"the planner may not answer {quote(reply.subtask)}", text)
    if notes and notes.changes is not None and (strange := [c for c in reply.notes if c not in notes.changes]):
        raise AnswerError(f"the planner may not write {quote(strange[0])}", text)
    nominations = tuple(Nomination(query.recent[at - 1].number) for at in reply.positions)
    changes = tuple(notes.meant(change, query.instruction) for change in reply.notes) if notes else ()
    return Answer(reply.subtask, nominations, reply.status, changes)
