"""Builds a recipe from layers: the defaults, a trained planner's settings, recipes in their order, then options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from predimem.core.config import read_config, validate
from predimem.core.errors import InputError, unknown
from predimem.planner.checkpoint import MANIFEST
from predimem.planner.hub import fetch, is_hub_name
from predimem.planner.manifest import Manifest
from predimem.training.recipe import Recipe

SHIPPED = ("builtin", "paper", "memer", "24gb")
_FOLDER = Path(__file__).parent / "recipes"
_FROM_SCRATCH = ("width", "depth", "heads")


def choose_recipe(sources: Sequence[str], options: Mapping[str, Any], *, online: bool = False) -> Recipe:
    """With `online`, a model on the hub is asked for its settings too."""
    asked: dict[str, Any] = {}
    for layer in (*(_read(_find(source)) for source in sources), options):
        asked = overlay(asked, layer)
    if asked.get("model"):
        shapes = ["vision"] * ("vision" in asked) + [key for key in _FROM_SCRATCH if key in asked.get("language", ())]
        if shapes:
            raise InputError(f"the recipe sets {shapes[0]}, which a pretrained model brings with it; remove that key")
        defaults = _read(_FOLDER / "fine-tune.yaml")
        defaults = overlay(defaults, _settings_of(asked["model"], online))
        asked = overlay(overlay(defaults, _read(_FOLDER / "lora.yaml") if asked.get("lora") is not None else {}), asked)
    elif asked.get("lora") is not None:
        raise InputError("LoRA adapts a pretrained model; name one with --model")
    return validate(Recipe, asked, "the recipe")


def _settings_of(model: str, online: bool) -> dict[str, Any]:
    """A planner that trains on reads what it has read so far, unless it is told otherwise."""
    folder = Path(model).expanduser()
    if online and is_hub_name(model) and not folder.parent.exists():
        folder = fetch(model, weights=False)
    if not (path := folder / MANIFEST).is_file():
        return {}
    known = read_config(Manifest, path, "the checkpoint's file").model_dump(exclude_unset=True)
    keys = {"spec": "spec", "cameras": "cameras", "image": "image", "prompt": "prompt", "trained_with": "memory"}
    return {ours: known[key] for key, ours in keys.items() if key in known}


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
