"""A checkpoint names neither its joints nor its rate, so they come from the dataset that it was trained on."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from lerobot.utils.constants import HF_LEROBOT_HOME

_REMEDY = "name it with ?dataset= after the checkpoint, or with the server's --dataset; only its meta folder is read"


class TrainingData:
    """`given` is a folder or a hub name, in place of that in the checkpoint's `train_config.json`."""

    def __init__(self, checkpoint: Path, given: str = "") -> None:
        revision = None
        if not given:
            if not (path := checkpoint / "train_config.json").is_file():
                raise ValueError(f"it does not say which dataset it was trained on; {_REMEDY}")
            dataset = json.loads(path.read_bytes())["dataset"]
            given, revision = dataset.get("root") or dataset["repo_id"], dataset.get("revision")
            if dataset.get("root") and not Path(given).is_dir():
                raise ValueError(f"its dataset is no longer at {given}; {_REMEDY}")
        folder = next((each for each in (Path(given), HF_LEROBOT_HOME / given) if each.is_dir()), None)
        try:
            folder = folder or Path(
                snapshot_download(given, repo_type="dataset", revision=revision, allow_patterns="meta/*.json")
            )
            info = json.loads((folder / "meta/info.json").read_bytes())
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read its dataset {given} ({type(error).__name__}); {_REMEDY}") from None
        self.name, self.fps, self.robot_type = given, info["fps"], info.get("robot_type") or ""
        self.features: dict[str, dict[str, Any]] = info["features"]
        self.stats = json.loads(path.read_bytes()) if (path := folder / "meta/stats.json").is_file() else {}

    def names(self, key: str) -> list[str]:
        """They come as a list, as lists under keys such as "motors", or as keys with their columns."""
        names, (size,) = self.features[key].get("names") or [], self.features[key]["shape"]
        if isinstance(names, dict):
            numbered = all(isinstance(column, int) for column in names.values())
            names = sorted(names, key=names.get) if numbered else [name for own in names.values() for name in own]
        return names if len(names) == size else [f"unnamed_{column}" for column in range(size)]

    def size(self, camera: str) -> tuple[int, int]:
        """Its width and height."""
        shape = self.features[camera]["shape"]
        height, width = shape[1:] if shape[0] == 3 else shape[:2]
        return width, height


def statistics(stats: Mapping[str, Any]) -> dict[str, list[float]]:
    """Quantiles where there are any, since one bad reading says nothing of a unit."""
    rows = {"low": stats.get("q01", stats.get("min")), "high": stats.get("q99", stats.get("max"))}
    if any(row is None for row in rows.values()) or "mean" not in stats:
        raise ValueError("neither it nor its dataset has the statistics by which its units are checked")
    return {key: np.ravel(row).tolist() for key, row in (rows | {"mean": stats["mean"]}).items()}
