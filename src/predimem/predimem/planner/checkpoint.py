"""A planner's folder: a transformers checkpoint or a LoRA adapter, and `predimem.json`, which says how to prompt it."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors

from predimem.core.config import read_bytes, read_config, read_json
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.planner.hub import IMAGE_PROCESSORS, RELEASED_PLANNERS, TOKENIZER, fetch, is_hub_name, planner_in
from predimem.planner.manifest import Manifest, PlannerFile
from predimem.planner.model_config import NATIVE, ModelSizes, family_of

BUILTIN = Path(__file__).parent / "builtin"
MANIFEST = "predimem.json"
READER = "instructions.sft"  # safetensors; with that suffix a model server would load it as a shard
ADAPTER = "adapter_config.json"
_REMEDY = "copy the whole checkpoint again, or train it again"
_MAX_JSON_BYTES = 64 << 20


@dataclass(frozen=True)
class Checkpoint:
    model: Path
    adapter: Path | None
    companions: Path  # the folder of its tokenizer and image processor
    shape: ModelSizes
    family: str
    manifest: Manifest
    weights: tuple[Path, ...]
    parameters: int
    reader: Path | None = None  # the file of its instruction reader


def open_checkpoint(path: Path, *, native: bool = False) -> Checkpoint:
    """Checks that a whole checkpoint is there: in a folder, or named by a manifest. `native` is as for `family_of`.

    It reads no weights, and for a native family it does not import torch.
    """
    pointer = None
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml", ".json") and path.name != MANIFEST:
        pointer = read_config(PlannerFile, path, "the planner's file")
    folder = _named(pointer.model, path, "model") if pointer else path
    if not folder.is_dir():
        raise InputError(
            f"no planner checkpoint at {folder}; give builtin, oracle, none, a model's folder or a hub name"
        )
    folder = planner_in(folder)
    adapter = folder if (folder / ADAPTER).is_file() else None
    model = _base_of(folder) if adapter else folder
    config = _read_json(model, "config.json")
    family = family_of(config, model, native=native)
    companions = _named(pointer.processor, path, "processor") if pointer and pointer.processor else model
    nested, plain = IMAGE_PROCESSORS
    is_nested = (companions / nested).is_file() and "image_processor" in _read_json(companions, nested)
    for name in (*TOKENIZER, nested if is_nested else plain):
        _read_json(companions, name, f"{_REMEDY}, or name a folder that has it as `processor` (docs/models.md)")
    weights = _weight_files(model, "model") + (_weight_files(adapter, "adapter_model") if adapter else [])
    manifest = pointer.manifest() if pointer else _read_manifest(folder, model)
    parameters = sum(map(_count_parameters, weights))
    shape = ModelSizes.of(config) if family in NATIVE else _measure(model, companions, manifest)
    reader = folder / READER if (folder / READER).is_file() else None
    return Checkpoint(model, adapter, companions, shape, family, manifest, tuple(weights), parameters, reader)


def describe_checkpoint(folder: Path, name: str) -> ModelInfo:
    checkpoint = open_checkpoint(folder)
    digest = hashlib.sha256()
    for path in filter(None, (*checkpoint.weights, checkpoint.reader)):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    if checkpoint.model.name in RELEASED_PLANNERS and checkpoint.model.name not in name:
        name = f"{name}/{checkpoint.model.name}"  # the release has two
    manifest = checkpoint.manifest
    spec = manifest.spec.capped(checkpoint.shape.capacity(manifest))
    return ModelInfo(name=name, sha256=digest.hexdigest(), cameras=manifest.cameras, spec=spec, seeds=manifest.seeds)


def _measure(model: Path, companions: Path, manifest: Manifest) -> ModelSizes:
    """Each family has its own defaults and its own way of cutting up an image, so transformers is asked."""
    from predimem.planner.processor import ChatProcessor, text_sizes

    return ModelSizes.of({"text_config": text_sizes(model)}, ChatProcessor(companions, manifest).image_tokens)


def _read_manifest(*folders: Path) -> Manifest:
    for folder in folders:
        # Our own training writes the manifest last, so there its absence is damage.
        if (folder / MANIFEST).exists() or (folder / "training.json").exists():
            _read_json(folder, MANIFEST)
            return read_json(Manifest, folder / MANIFEST, "the checkpoint's file")
    return Manifest()


def _base_of(adapter: Path) -> Path:
    config = _read_json(adapter, ADAPTER)
    if config.get("peft_type") != "LORA":
        raise InputError(f"{adapter} holds an adapter of the type {config.get('peft_type')!r:.40}; give a LoRA adapter")
    return _named(config.get("base_model_name_or_path"), adapter / ADAPTER, "base_model_name_or_path")


def _named(name: object, file: Path, key: str) -> Path:
    """The folder or the hub's model that `file` names."""
    if name and isinstance(name, str):
        for folder in (file.parent / Path(name).expanduser(), Path(name)):
            if folder.is_dir():
                return folder
        if is_hub_name(name):
            return planner_in(fetch(name, weights=key != "processor"))
    raise InputError(f"there is no model at {name!r:.200}; set {key} in {file} to a folder or a hub name")


def _read_json(folder: Path, name: str, remedy: str = _REMEDY) -> dict[str, Any]:
    if not (folder / name).is_file():
        raise InputError(f"the checkpoint {folder} lacks {name}; {remedy}")
    try:
        content = json.loads(read_bytes(folder / name, "the checkpoint's file", _MAX_JSON_BYTES))
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{folder / name} is truncated or damaged; {_REMEDY}")
    return content


def _weight_files(folder: Path, stem: str) -> list[Path]:
    if not (files := sorted(folder.glob(f"{stem}*.safetensors"))):
        raise InputError(
            f"the checkpoint {folder} has no {stem}.safetensors (pickled weights are never loaded); {_REMEDY}"
        )
    return files


def _count_parameters(path: Path) -> int:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return sum(math.prod(file.get_slice(key).get_shape()) for key in file.keys())  # noqa: SIM118 - not a dict
    except (safetensors.SafetensorError, OSError):
        raise InputError(f"{path} is truncated or damaged; {_REMEDY}") from None
