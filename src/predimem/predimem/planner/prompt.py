"""The planner's prompt, in Qwen's chat format.

What changes least comes first: the rules, the instruction, the bank (which only grows), then the recent window.
No heading states a count, since that would change the text before the bank whenever the bank grows.
"""

from predimem.config import Config

TURN_START = "<|im_start|>"
TURN_END = "<|im_end|>"
IMAGE_START = "<|vision_start|>"
IMAGE_PAD = "<|image_pad|>"
IMAGE_END = "<|vision_end|>"
MAX_INSTRUCTION_LENGTH = 2000


class PromptText(Config, str_strip_whitespace=False):
    """The fixed wording. A checkpoint keeps the wording that it was trained on."""

    system: str = (
        "You direct a robot. You see keyframes that you chose to keep earlier, then the newest frames, "
        "each oldest first. Name the next subtask that is not yet achieved: watch to keep still, done when "
        "nothing is left. List the positions, from 1, of the newest frames that you will need later. "
        "Answer with one JSON object with the keys current_primitive and keyframe_positions."
    )
    task: str = "Task: "
    keyframes: str = "\nKeyframes:"
    recent: str = "\nNewest frames:"

    @property
    def opening(self) -> str:
        """All that comes before the instruction."""
        return f"{TURN_START}system\n{self.system}{TURN_END}\n{TURN_START}user\n{self.task}"

    @property
    def closing(self) -> str:
        """All that comes between the last image and the answer."""
        return f"{TURN_END}\n{TURN_START}assistant\n"
