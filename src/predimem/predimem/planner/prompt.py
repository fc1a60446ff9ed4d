"""The planner's prompt, in the model's chat format.

What changes least comes first: the rules, the instruction, the bank (which only grows), any notes, and the window.
Our headings state no count, since that would change the text before the bank whenever the bank grows. A user's may.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Query
from predimem.planner.note_format import NoteFormat

TURN_START = "<|im_start|>"
TURN_END = "<|im_end|>"
IMAGE_START = "<|vision_start|>"
IMAGE_PAD = "<|image_pad|>"
IMAGE_END = "<|vision_end|>"
MAX_INSTRUCTION_LENGTH = 2000

Part = dict[str, Any]  # of a chat message's content


class PromptText(Config, str_strip_whitespace=False):
    """The fixed wording. A checkpoint keeps the wording that it was trained on."""

    system: str = (
        "You direct a robot. You see keyframes that you chose to keep earlier, then the newest frames, "
        "each oldest first. Name the next subtask that is not yet achieved: watch to keep still, done when "
        "nothing is left. List the positions, from 1, of the newest frames that you will need later. "
        "Answer with one JSON object with the keys current_primitive and keyframe_positions."
    )
    task: str = "Task: "
    after_task: str = ""
    # In these two, {frames} and {images} stand for the numbers that follow.
    keyframes: str = "\nKeyframes:"
    recent: str = "\nNewest frames:"
    no_keyframes: str | None = None  # stands in for `keyframes` while the bank is empty
    closing: str = ""  # after the last image
    # What stands in place of an instruction, for a model that was trained on a longer account of each task.
    briefs: dict[str, Annotated[str, Field(max_length=MAX_INSTRUCTION_LENGTH)]] = Field(default_factory=dict)

    def brief(self, instruction: str) -> str:
        return self.briefs.get(instruction, instruction)

    @property
    def steady(self) -> bool:
        """Whether the text before the bank is the same for any bank."""
        return self.no_keyframes is None and self.before_bank(1, 1) == self.after_task + self.keyframes

    def before_bank(self, frames: int, cameras: int) -> str:
        """All that follows the instruction."""
        empty = None if frames else self.no_keyframes
        return self.after_task + (_counted(self.keyframes, frames, cameras) if empty is None else empty)

    def before_window(self, frames: int, cameras: int) -> str:
        return _counted(self.recent, frames, cameras)


def _counted(heading: str, frames: int, cameras: int) -> str:
    return heading.replace("{frames}", str(frames)).replace("{images}", str(frames * cameras))


def check_instruction(instruction: str) -> None:
    if len(instruction) > MAX_INSTRUCTION_LENGTH:
        raise InputError(f"the instruction is longer than the limit of {MAX_INSTRUCTION_LENGTH} characters")


def text_part(text: str) -> Part:
    return {"type": "text", "text": text}


def user_content(
    words: PromptText,
    query: Query,
    cameras: int,
    images: Callable[[Frame], list[Part]],
    notes: NoteFormat | None = None,
) -> list[Part]:
    """The user's turn, for a chat server or a chat template. `images` gives a frame's parts."""
    check_instruction(query.instruction)
    noted = "".join(text for text, _ in notes.pieces_of(query)) if notes else ""
    return [
        text_part(words.task + words.brief(query.instruction) + words.before_bank(len(query.keyframes), cameras)),
        *(part for frame in query.keyframes for part in images(frame)),
        text_part(noted + words.before_window(len(query.recent), cameras)),
        *(part for frame in query.recent for part in images(frame)),
        *([text_part(words.closing)] if words.closing else []),
    ]


@dataclass(frozen=True)
class Dialect:
    """A model family's chat format."""

    turns: str  # up to the last control token before the user's text
    user: str  # from there to the user's text
    closing: str  # all that comes between the last image and the answer
    answer_start: str  # what the format puts before an answer, and the tokenizer joins to it
    turn_end: str
    image_start: str
    image_pad: str
    image_end: str
    planar: bool  # an image's tokens are placed by row and column, not one after another
    no_system: str = ""  # stands in for `turns` when the system text is empty, as in Qwen's own fine-tuning

    def before_user(self, text: PromptText) -> str:
        return self.no_system if self.no_system and not text.system else self.turns.format(system=text.system)

    def opening(self, text: PromptText) -> str:
        """All that comes before the instruction."""
        return self.before_user(text) + self.user + text.task


QWEN = Dialect(
    turns=f"{TURN_START}system\n{{system}}{TURN_END}\n{TURN_START}",
    user="user\n",
    closing=f"{TURN_END}\n{TURN_START}assistant\n",
    answer_start="",
    turn_end=TURN_END,
    image_start=IMAGE_START,
    image_pad=IMAGE_PAD,
    image_end=IMAGE_END,
    planar=True,
    no_system=TURN_START,
)
SMOL = Dialect(
    turns="<|im_start|>System: {system}<end_of_utterance>",
    user="\nUser: ",
    closing="<end_of_utterance>\nAssistant:",
    answer_start=" ",
    turn_end="<end_of_utterance>",
    image_start="<fake_token_around_image><global-img>",
    image_pad="<image>",
    image_end="<fake_token_around_image>",
    planar=False,
)
