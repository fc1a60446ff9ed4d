"""A learned policy's folder: `model.safetensors`, and `policy.json`, which says what it reads and gives."""

import hashlib
import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors
from pydantic import Field, model_validator

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.firmware import Firmware, unstated_firmware
from predimem.core.identity import ModelInfo
from predimem.core.profile import ImageSize, Profile
from predimem.core.seeds import TrainingSeeds
from predimem.core.units import Array

Chunking = Literal["rtc", "blending", "blocking", "regression"]

BUILTIN = Path(__file__).parent / "builtin"
MANIFEST, WEIGHTS = "policy.json", "model.safetensors"
STRIDE = 16  # pixels along the side of a cell of the encoder's last map
LOOK_BACK, _GAP = 0.25, 0.75  # seconds
REMEDY = "copy the whole checkpoint again, or train it again"


class Senses(Config):
    """What goes into a policy and what comes out."""

    cameras: tuple[str, ...] = Field(default=("cam_high", "cam_left_wrist", "cam_right_wrist"), max_length=8)
    image: ImageSize = ImageSize(width=64, height=48)
    velocity: bool = True  # the joints' too, from two observations; one picture cannot say which way a hand goes
    sweep: bool = True  # each joint's range since the subtask began, which tells its end from its start
    rows: int = Field(default=13, ge=2, le=200)  # in a chunk
    period: float = Field(default=0.1, ge=0.005, le=1)  # seconds between them

    @model_validator(mode="after")
    def _fits_the_encoder(self) -> "Senses":
        if self.image.width % STRIDE or self.image.height % STRIDE:
            raise ValueError(f"the image's width and height must be multiples of {STRIDE}")
        return self

    @property
    def times(self) -> Array:
        """Of the rows, in seconds after the observation."""
        return np.arange(self.rows, dtype=np.float64) * self.period


class Shape(Config):
    channels: int = Field(default=32, ge=4, le=512)  # of the encoder's first layer
    width: int = Field(default=256, ge=8, le=4096)
    depth: int = Field(default=2, ge=1, le=32)  # blocks that read the observation
    flow_depth: int = Field(default=1, ge=1, le=32)  # blocks that each step of the sampler runs
    # What the policy keeps of the past: nothing; the last moments' motion, as HiF-VLA; or tokens, as MemoryVLA.
    recall: Literal["none", "motion", "tokens"] = "none"

    @model_validator(mode="after")
    def _heads_divide(self) -> "Shape":
        if self.width % 8:
            raise ValueError("width must be a multiple of 8")
        return self


class PolicyManifest(Config):
    """`policy.json`."""

    version: Literal[1, 2] = 2
    senses: Senses
    shape: Shape
    joints: tuple[str, ...] = Field(min_length=1, max_length=64)
    grippers: tuple[str, ...]  # their targets are absolute, and the other joints' relative to the state
    deltas: tuple[str, ...] = Field(default=(), max_length=64)  # a chunk's columns, from -1 to 1, in place of targets
    prompt: Literal["subtask", "instruction"] = "subtask"
    texts: tuple[str, ...] = Field(min_length=1, max_length=10_000)  # all that it was trained on
    seeds: TrainingSeeds = Field(default_factory=dict)
    follow: tuple[str, ...] = ()  # the follow modes of the arms on CAN that its data was recorded on
    firmware: tuple[Firmware, ...] = ()  # each arm's, whose zeros its joints have; empty if its data does not tell
    simulated: bool = False  # all its data came from a simulator's own arms

    @model_validator(mode="after")
    def _migrate_version_1(self) -> "PolicyManifest":
        if self.version == 1:
            object.__setattr__(self, "senses", self.senses.model_copy(update={"velocity": False, "sweep": False}))
        if self.version == 1 and self.seeds and not self.follow:
            object.__setattr__(self, "firmware", unstated_firmware(self.joints))
            object.__setattr__(self, "simulated", True)
        return self

    @property
    def vocabulary(self) -> list[str]:
        return sorted({term for text in self.texts for term in terms(text)})

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(word for text in self.texts for word in words(text))

    def strange_words(self, text: str) -> list[str]:
        """Those that it was never trained on."""
        return [word for word in words(text) if word not in self._words]

    def can_read(self, text: str) -> bool:
        return bool(words(text)) and not self.strange_words(text)

    def check(self, profile: Profile, name: str) -> None:
        profile.require_cameras(self.senses.cameras, f"the policy {name}")
        # A suite that takes deltas fixes its state's values, and leaves their names free.
        if profile.joint_names != self.joints and not self.deltas:
            raise InputError(
                f"the policy {name} moves {', '.join(self.joints)}, and the profile {profile.name} has "
                f"{', '.join(profile.joint_names)}; train a policy on this robot's demonstrations"
            )


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def terms(text: str) -> list[str]:
    """Words, and pairs of neighbours, which tell "left to right" from "right to left"."""
    return [*words(text), *(" ".join(pair) for pair in pairwise(words(text)))]


def velocity_at(times: Array, joints: Array) -> Array:
    """At the last of some observations, since the one nearest to `LOOK_BACK` before it. Zero after a gap."""
    ages = times[-1] - times
    at = np.where(ages > 0, np.abs(ages - LOOK_BACK), np.inf).argmin()
    return np.asarray((joints[-1] - joints[at]) / (ages[at] if 0 < ages[at] <= _GAP else np.inf))


def rows_at(rows: Array, times: Array, wanted: Array) -> Array:
    """Interpolated. Outside `times` the first or the last row holds."""
    return np.stack([np.interp(wanted, times, column) for column in rows.T], axis=-1)


def read_manifest(folder: Path) -> PolicyManifest:
    for name in (MANIFEST, WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(f"{folder} is no policy's checkpoint, since it lacks {name}; {REMEDY}")
    try:
        with safetensors.safe_open(folder / WEIGHTS, "numpy"):
            pass
    except (safetensors.SafetensorError, OSError):
        raise InputError(f"{folder / WEIGHTS} is truncated or damaged; {REMEDY}") from None
    return read_json(PolicyManifest, folder / MANIFEST, "the checkpoint's file", 16 << 20)


def describe_checkpoint(folder: Path, name: str, profile: Profile) -> ModelInfo:
    """Without loading torch."""
    manifest = read_manifest(folder)
    manifest.check(profile, name)
    digest = hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()
    return ModelInfo(name=name, sha256=digest, cameras=manifest.senses.cameras, seeds=manifest.seeds)
