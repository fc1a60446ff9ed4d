"""A planner's folder: a transformers checkpoint, and `predimem.json`, which says how to prompt it."""

import hashlib
import json
from pathlib import Path
from typing import Literal

import safetensors
from pydantic import Field

from predimem.config import Config, read_config, read_text
from predimem.errors import InputError
from predimem.identity import ModelInfo
from predimem.planner.prompt import PromptText
from predimem.profile import ImageSize
from predimem.settings import MemorySpec

BUILTIN = Path(__file__).parent / "builtin"
MANIFEST = "predimem.json"
_REMEDY = "copy the whole checkpoint again, or train it again"
_MAX_JSON_BYTES = 64 << 20


class Manifest(Config):
    version: Literal[1] = 1
    spec: MemorySpec
    cameras: tuple[str, ...] = Field(min_length=1)
    image: ImageSize
    prompt: PromptText
    subtasks: tuple[str, ...] = Field(min_length=1)  # all that it may answer
    trained_with: Literal["keyframes", "recent"]
    tasks: tuple[str, ...] = ()  # those of its training data


def read_manifest(folder: Path) -> Manifest:
    """Checks, without loading torch, that the folder is a whole checkpoint."""
    if not folder.is_dir():
        raise InputError(f"no planner checkpoint at {folder}; give builtin, oracle, none or a `predimem train` folder")
    for name in (MANIFEST, "config.json", "tokenizer.json", "tokenizer_config.json", "preprocessor_config.json"):
        if not (folder / name).is_file():
            raise InputError(f"the checkpoint {folder} lacks {name}; {_REMEDY}")
        try:
            json.loads(read_text(folder / name, "the checkpoint's file", _MAX_JSON_BYTES))
        except ValueError:
            raise InputError(f"{folder / name} is truncated or damaged; {_REMEDY}") from None
    weights = weight_files(folder)
    if not weights:
        raise InputError(
            f"the checkpoint {folder} has no model.safetensors (pickled weights are never loaded); {_REMEDY}"
        )
    for path in weights:
        try:
            with safetensors.safe_open(path, "numpy"):
                pass
        except (safetensors.SafetensorError, OSError):
            raise InputError(f"{path} is truncated or damaged; {_REMEDY}") from None
    return read_config(Manifest, folder / MANIFEST, "the checkpoint's file")


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors"))


def describe_checkpoint(folder: Path, name: str) -> ModelInfo:
    manifest = read_manifest(folder)
    digest = hashlib.sha256()
    for path in weight_files(folder):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return ModelInfo(name=name, sha256=digest.hexdigest(), cameras=manifest.cameras, spec=manifest.spec)
