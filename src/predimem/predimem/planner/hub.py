"""Models named as on the Hugging Face Hub."""

import contextlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from predimem.core.errors import DISK_FULL, InputError
from predimem.planner.model_config import family_of

# No pickles and no code, and nothing from subfolders, where repositories keep other formats.
_TEXTS = ["*.json", "*.jinja", "*.txt"]
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
IMAGE_PROCESSORS = ("processor_config.json", "preprocessor_config.json")  # transformers 5 writes only the first
# The paper's release keeps its planners in these folders, beside the policy's: for all tasks, and for the first.
RELEASED_PLANNERS = ("vlm_tasks1to26_ckpt74500", "vlm_task1")


def is_hub_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9][\w.-]*/\w[\w.-]*", name, re.ASCII) is not None


def planner_in(folder: Path) -> Path:
    """The folder itself, unless it is the top of the paper's release."""
    if any((folder / file).exists() for file in ("config.json", "adapter_config.json")):
        return folder
    return next((folder / name for name in RELEASED_PLANNERS if (folder / name).is_dir()), folder)


def fetch(name: str, *, weights: bool = True, native: bool = False) -> Path:
    """The model's folder in the hub's cache. A copy that is there is used as it is, so a robot needs no network.

    `native` is as for `family_of`.
    """
    cached = None
    with contextlib.suppress(OSError, ValueError):
        folder = _snapshot(name, [""], _TEXTS, cached=True)
        cached = folder if _is_whole(folder, weights) else None
    # The release's planner for the first task is no copy of the one for all.
    if cached and planner_in(cached).name != RELEASED_PLANNERS[-1]:
        return cached
    try:
        return _download(name, weights, native)
    except (OSError, ValueError) as error:
        if cached:
            return cached
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        cause = " ".join(str(error).split())
        raise InputError(
            f"no planner checkpoint at {name}, and the Hugging Face Hub did not give a model of that name "
            f"({cause:.160}); check the name, the network and `hf auth login`"
        ) from error


def _download(name: str, weights: bool, native: bool) -> Path:
    """The texts come first, so that a model that cannot run is refused before its weights are fetched."""
    folder = _snapshot(name, [""], _TEXTS)
    if not any((folder / file).exists() for file in ("config.json", "adapter_config.json")):
        _snapshot(name, [f"{inner}/" for inner in RELEASED_PLANNERS], _TEXTS)
    if weights:
        model = planner_in(folder)
        if not (model / "adapter_config.json").exists():
            config = json.loads((model / "config.json").read_bytes())
            family_of(config if isinstance(config, dict) else {}, name, native=native)
        _snapshot(
            name, ["" if model == folder else f"{model.name}/"], ["*.safetensors", "instructions.sft", "rehearsal.npz"]
        )
    return folder


def _snapshot(name: str, folders: list[str], patterns: Iterable[str], *, cached: bool = False) -> Path:
    import huggingface_hub

    wanted = [folder + pattern for pattern in patterns for folder in folders]
    deeper = "*/*/*" if any(folders) else "*/*"
    return Path(
        huggingface_hub.snapshot_download(
            name, allow_patterns=wanted, ignore_patterns=[deeper], local_files_only=cached
        )
    )


def _is_whole(folder: Path, weights: bool) -> bool:
    """A download that was cut short leaves only the files that it finished."""
    model = planner_in(folder)
    names = {path.name for path in model.iterdir()}
    companions = names.issuperset(TOKENIZER) and not names.isdisjoint(IMAGE_PROCESSORS)
    if not weights:
        return companions
    if {"adapter_config.json", "adapter_model.safetensors"} <= names:
        return True
    shards = [int(match[1]) for name in names if (match := re.fullmatch(r"model-\d+-of-(\d+)\.safetensors", name))]
    whole = "model.safetensors" in names or ("model.safetensors.index.json" in names and len(shards) in shards)
    return whole and "config.json" in names and (companions or model != folder)  # the release may have none
