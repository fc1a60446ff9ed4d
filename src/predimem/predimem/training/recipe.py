"""Every choice that training makes. The defaults suit a few tasks and a laptop."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from predimem.core.config import Config
from predimem.core.profile import ImageSize
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.planner.prompt import PromptText


class Stage(Config):
    """One transformer, and how long and how fast it is trained."""

    width: PositiveInt
    depth: PositiveInt
    heads: PositiveInt
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    warmup: PositiveInt  # the step at which the learning rate is reached
    weight_decay: NonNegativeFloat = 0.05

    @model_validator(mode="after")
    def _heads_divide(self) -> "Stage":
        if self.width % (4 * self.heads):
            raise ValueError(f"width must be a multiple of 4 times heads, which is {4 * self.heads}")
        return self


class Vision(Stage):
    width: PositiveInt = 32
    depth: PositiveInt = 2
    heads: PositiveInt = 2
    steps: PositiveInt = 4000
    batch: PositiveInt = 64  # images
    learning_rate: PositiveFloat = 2e-3
    warmup: PositiveInt = 121
    patch: PositiveInt = 16  # pixels
    merge: PositiveInt = 6  # patches along each side of a token
    shift: int = Field(default=3, ge=0)  # pixels that an image is moved by, at most
    keyframe_share: float = Field(default=0, ge=0, le=1)  # of a batch, drawn from keyframes: they show what is rare
    # A frame alone may not tell the subtask, so a long training learns each episode's by heart from its layout. The
    # language model then leans on that and not on its bank. Use 0 where the episodes have facts.
    subtask_weight: NonNegativeFloat = 1


class Language(Stage):
    width: PositiveInt = 128
    depth: PositiveInt = 4
    heads: PositiveInt = 4
    steps: PositiveInt = 1400
    batch: PositiveInt = 4  # sequences
    learning_rate: PositiveFloat = 2e-3
    warmup: PositiveInt = 61
    tokens: PositiveInt = 320  # a sequence takes calls from one episode until it is this long
    predictive_weight: NonNegativeFloat = 0.1
    predict_frames: int = Field(default=1, ge=1, le=32)  # the predictive head's targets, from the next frame on
    frame_weight: NonNegativeFloat = 0.3  # of the loss on each frame's own labels
    following_weight: NonNegativeFloat = 0  # of the loss on the subtask that follows each frame's own
    unit_targets: bool = False  # each predicted feature is scaled to an RMS of 1
    epochs: PositiveFloat | None = None  # instead of steps
    optimizer: Literal["muon", "adamw"] = "muon"
    schedule: Literal["plateau", "cosine"] = "plateau"
    validations: PositiveInt = 5  # the last is at the end


class Lora(Config):
    rank: int = Field(default=16, ge=1, le=1024)
    alpha: PositiveInt | None = None  # by default, twice the rank


class BankNoise(Config):
    """How the banks shown in training differ from the labels, as a running planner's will."""

    jitter: float = Field(default=0.4, ge=0, le=1)  # the chance that a keyframe is one frame early or late
    drop: float = Field(default=0.04, ge=0, le=1)  # that a keyframe is missing
    add: float = Field(default=0.01, ge=0, le=1)  # that any other frame is kept
    # Noise on the tower's output, as a share of its RMS. It hides the details by which an episode could be recognised.
    features: float = Field(default=0, ge=0, le=2)


class Recipe(Config):
    version: Literal[1] = 1
    model: str | None = Field(default=None, min_length=1)  # a pretrained one's folder or hub name
    lora: Lora | None = None
    seed: int = Field(default=0, ge=0)
    memory: MemoryKind = "keyframes"
    spec: MemorySpec = MemorySpec()
    cameras: tuple[str, ...] = Field(default=("cam_high",), min_length=1)
    image: ImageSize = ImageSize(width=96, height=96)
    perturb: float = Field(default=0, ge=0, le=1)  # the share of generated episodes drawn as under --perturb
    emphasis: dict[str, PositiveFloat] = Field(default_factory=dict)  # by task: times as often as its length calls for
    prompt: PromptText = PromptText()
    held_out: float = Field(default=0.05, ge=0, lt=1)  # the share of each source's episodes that only validates
    lead: int = Field(default=0, ge=0, le=100)  # the answer is the subtask that is due this many frames later
    vision: Vision = Vision()
    language: Language = Language()
    noise: BankNoise = BankNoise()
