"""What a result needs to say about a model, known without loading it, and about the software."""

import platform
from importlib import metadata

from pydantic import Field

from predimem.core.config import Config
from predimem.core.seeds import TrainingSeeds
from predimem.core.settings import MemorySpec


class ModelInfo(Config):
    name: str
    sha256: str = ""  # of the weights, for a learned model
    reads_state: bool = False  # a reference or a teacher, not a method
    cameras: tuple[str, ...] = ()
    spec: MemorySpec = MemorySpec()
    seeds: TrainingSeeds = Field(default_factory=dict)  # those of its training data, if it says

    def __str__(self) -> str:
        note = "reads simulator state" if self.reads_state else self.sha256[:12]
        return f"{self.name} ({note})" if note else self.name


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "machine": platform.machine()}
    for package in ("predimem", "mujoco", "numpy", "torch", "transformers"):
        try:
            found[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            found[package] = "absent"
    return found
