"""Every choice that training makes. The defaults suit a few tasks and a laptop."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from predimem.core.config import Config, read_bytes, read_config, read_json, validate
from predimem.core.errors import InputError, unknown
from predimem.core.profile import ImageSize
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.data.robot_task import Paraphrased
from predimem.planner.checkpoint import BUILTIN, MANIFEST
from predimem.planner.hub import fetch, is_hub_name
from predimem.planner.manifest import Manifest
from predimem.planner.prompt import QWEN, PromptText


class StageRecipe(Config):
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
    def _heads_divide(self) -> "StageRecipe":
        if self.width % (4 * self.heads):
            raise ValueError(f"width must be a multiple of 4 times heads, which is {4 * self.heads}")
        return self


class Vision(StageRecipe):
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


class Language(StageRecipe):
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
    # With notes, `jitter` and `drop` apply to them too.
    late_note: float = Field(default=0.2, ge=0, le=1)  # the chance that a note is still unwritten after its call
    wrong_note: float = Field(default=0.1, ge=0, le=1)  # that a new note has a wrong value
    other_notes: float = Field(default=0.5, ge=0, le=1)  # that there are old notes which do not matter
    forget: float = Field(default=0.3, ge=0, le=1)  # that keyframes from before a note have left the bank


NO_NOISE = BankNoise(**dict.fromkeys(BankNoise.model_fields, 0))


class NoteRecipe(Config):
    max_age: PositiveFloat = 10  # seconds, from which all ages read alike
    max_count: int = Field(default=5, ge=2)  # from which all values of a countdown do
    without: float = Field(default=0.15, ge=0, lt=1)  # the share of sequences that are as under `--memory keyframes`


class Recipe(Config):
    version: Literal[1] = 1
    model: str | None = Field(default=None, min_length=1)  # a pretrained one's folder or hub name, or builtin
    lora: Lora | None = None
    seed: int = Field(default=0, ge=0)
    memory: MemoryKind = "keyframes"
    spec: MemorySpec = MemorySpec()
    cameras: tuple[str, ...] = Field(default=("cam_high",), min_length=1)
    image: ImageSize = ImageSize(width=96, height=96)
    perturb: float = Field(default=0, ge=0, le=1)  # the share of generated episodes drawn as under --perturb
    looks: int = Field(default=4, ge=1, le=64)  # in which each picture is seen: its own, and the rest augmented
    emphasis: dict[str, PositiveFloat] = Field(default_factory=dict)  # by task: times as often as its length calls for
    prompt: PromptText = PromptText()
    paraphrases: dict[str, Paraphrased] = Field(default_factory=dict)  # by instruction, the user's own
    retold: dict[str, str] = Field(default_factory=dict)  # by task: the instruction to teach in place of the data's
    reword: float = Field(default=0, ge=0, le=1)  # the share of the language model's sequences in other words
    own_words: bool = False  # the planner is not held to its list of subtasks
    held_out: float = Field(default=0.05, ge=0, lt=1)  # the share of each source's episodes that only validates
    lead: int = Field(default=0, ge=0, le=100)  # the answer is the subtask that is due this many frames later
    vision: Vision = Vision()
    language: Language = Language()
    noise: BankNoise = BankNoise()
    notes: NoteRecipe = NoteRecipe()


# One that was stored without `looks` is from before there was augmentation.
StoredRecipe = Annotated[Recipe, BeforeValidator(lambda kept: {"looks": 1} | kept if isinstance(kept, dict) else kept)]

SHIPPED = ("builtin", "builtin-second", "builtin-third", "builtin-panda", "paper", "memer", "24gb")
_FOLDER = Path(__file__).parent / "recipes"
_KEPT = {"noise", "notes", "lead", "perturb"}  # of a small planner's recipe, when it trains on
_FROM_SCRATCH = ("width", "depth", "heads")


def choose_recipe(sources: Sequence[str], options: Mapping[str, Any], *, online: bool = False) -> Recipe:
    """In layers: the defaults, a trained planner's settings, recipes in their order, then options.

    With `online`, a model on the hub is asked for its settings too.
    """
    asked: dict[str, Any] = {}
    for layer in (*(_read(_find(source)) for source in sources), options):
        asked = overlay(asked, layer)
    if asked.get("model"):
        shapes = ["vision"] * ("vision" in asked) + [key for key in _FROM_SCRATCH if key in asked.get("language", ())]
        if shapes:
            raise InputError(f"the recipe sets {shapes[0]}, which a pretrained model brings with it; remove that key")
        defaults = _settings_of(asked["model"], online)
        asked = overlay(overlay(defaults, _read(_FOLDER / "lora.yaml") if asked.get("lora") is not None else {}), asked)
    elif asked.get("lora") is not None:
        raise InputError("LoRA adapts a pretrained model; name one with --model")
    return validate(Recipe, asked, "the recipe")


def model_folder(model: str) -> Path:
    """Unless it is a hub name."""
    return BUILTIN if model.lower() == "builtin" else Path(model).expanduser()


def is_small_planner(folder: Path) -> bool:
    """Whether it began as our random weights, whose tokenizer has one token for the prompt's opening."""
    if not all((folder / name).is_file() for name in (MANIFEST, "tokenizer.json")):
        return False
    manifest = read_json(Manifest, folder / MANIFEST, "the checkpoint's file")
    token = json.dumps(QWEN.opening(manifest.prompt), ensure_ascii=False).encode()
    return bool(manifest.tasks) and token in read_bytes(folder / "tokenizer.json", "the checkpoint's file", 1 << 28)


class _Job(Config, extra="ignore"):
    recipe: Recipe


def _settings_of(model: str, online: bool) -> dict[str, Any]:
    """A planner that trains on reads what it has read so far, unless it is told otherwise."""
    folder = model_folder(model)
    if online and is_hub_name(model) and not folder.parent.exists():
        folder = fetch(model, weights=False)
    small = is_small_planner(folder)
    settings = _read(_FOLDER / ("continue.yaml" if small else "fine-tune.yaml"))
    if small and (path := folder / "training.json").is_file():
        settings |= read_json(_Job, path, "the checkpoint's file").recipe.model_dump(include=_KEPT)
    if not (path := folder / MANIFEST).is_file():
        return settings
    known = read_json(Manifest, path, "the checkpoint's file").model_dump(exclude_unset=True)
    keys = {key: key for key in ("spec", "cameras", "image", "prompt", "own_words")} | {"trained_with": "memory"}
    ages = {"notes": {"max_age": notes["max_age"]}} if "max_age" in (notes := known.get("notes") or {}) else {}
    return overlay(settings, {ours: known[key] for key, ours in keys.items() if key in known} | ages)


def _find(source: str) -> Path:
    if source in SHIPPED:
        return _FOLDER / f"{source}.yaml"
    path = Path(source).expanduser()
    if source.isalnum() and not path.exists():
        raise unknown("recipe", source, (*SHIPPED, "a YAML file"))
    return path


def _read(path: Path) -> dict[str, Any]:
    return read_config(Recipe, path, "the recipe").model_dump(exclude_unset=True)


def overlay(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in under.items() if not (key == "epochs" and "steps" in over)}
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = overlay(merged[key], value) if both else value
    return merged
