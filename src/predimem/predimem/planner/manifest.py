"""`predimem.json`, which says how to prompt a model."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from predimem.core.config import Config
from predimem.core.errors import InputError, unknown
from predimem.core.images import resize
from predimem.core.messages import Frame
from predimem.core.profile import ImageSize
from predimem.core.protocols import Query
from predimem.core.seeds import TrainingSeeds, merge_seeds
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.core.units import Image
from predimem.planner.note_format import NoteFormat
from predimem.planner.prompt import PromptText


class Manifest(Config):
    """The defaults are for a model that was not trained as a planner."""

    version: Literal[1] = 1
    spec: MemorySpec = MemorySpec()
    cameras: tuple[str, ...] = Field(default=("cam_high",), min_length=1)
    image: ImageSize = ImageSize(width=256, height=256)
    prompt: PromptText = PromptText()
    subtasks: tuple[str, ...] = ()  # all that it may answer; with none, it answers in its own words
    own_words: bool = False  # it answers so although it has a list, which is then only what it was taught
    trained_with: MemoryKind = "keyframes"
    tasks: tuple[str, ...] = ()  # those of its training data
    seeds: TrainingSeeds = Field(default_factory=dict)  # those of that data
    follow: tuple[str, ...] = ()  # the arms' follow modes in that data, where it says
    least_latency: float = Field(default=0, ge=0, le=1)  # seconds: that of the quickest planner that drove that data
    notes: NoteFormat | None = None  # for one that was trained with notes, or that needs another wording of them

    @property
    def allowed(self) -> tuple[str, ...]:
        """The subtasks that it is held to, if any."""
        return () if self.own_words else self.subtasks

    @property
    def untrained(self) -> bool:
        """Nothing says that it has learned to plan, or to expect a certain prompt."""
        return not (self.tasks or self.model_fields_set & {"prompt", "trained_with"})

    def note_format(self, query: Query) -> NoteFormat | None:
        """None under a memory without notes."""
        return None if query.notes is None else self.require_notes()

    def require_notes(self) -> NoteFormat:
        if self.tasks and not self.notes:
            raise InputError(
                f"the planner was trained without notes; run it with --memory {self.trained_with}, "
                "or train one with --memory notes"
            )
        return self.notes or NoteFormat()

    def images_of(self, frame: Frame) -> list[Image]:
        """Its cameras' images, in its order and at its size."""
        if missing := [name for name in self.cameras if name not in frame.images]:
            raise InputError(f"the planner was trained on the camera {missing[0]!r}, which the frames lack")
        return [resize(frame.images[name], self.image.width, self.image.height) for name in self.cameras]

    def limited_to(self, subtasks: Sequence[str]) -> "Manifest":
        """With none, as it is. A planner that has a list cannot say what is not on it."""
        if self.allowed and (strange := [text for text in subtasks if text not in self.subtasks]):
            raise unknown("subtask for this planner", strange[0], self.subtasks)
        return self.model_copy(update={"subtasks": tuple(subtasks), "own_words": False}) if subtasks else self

    def trained_on_from(self, base: "Manifest") -> "Manifest":
        """With what the base's data gave it, since its weights have seen both."""
        both: dict[str, object] = {
            key: tuple(sorted({*getattr(self, key), *getattr(base, key)})) for key in ("subtasks", "tasks", "follow")
        }
        if "least_latency" in base.model_fields_set:
            both["least_latency"] = min(self.least_latency, base.least_latency)
        return self.model_copy(update=both | {"seeds": merge_seeds(self.seeds, base.seeds)})


class PlannerFile(Manifest):
    """A manifest that stands alone and names its model, for one whose folder is not the user's to write in."""

    model: str = Field(min_length=1)  # a folder, from this file's, or a hub name
    processor: str = ""  # the same, for the tokenizer and the image processor where the model lacks them

    def manifest(self) -> Manifest:
        return Manifest(**{key: getattr(self, key) for key in self.model_fields_set - {"model", "processor"}})
