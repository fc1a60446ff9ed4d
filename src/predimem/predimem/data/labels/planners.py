"""Loads `--planner` to read recorded episodes, where nothing waits for it."""

from dataclasses import dataclass

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Planner
from predimem.core.urls import is_address
from predimem.planner.chat.address import parse_address
from predimem.planner.chat.planner import ChatPlanner
from predimem.planner.checkpoint import open_checkpoint
from predimem.planner.loading import describe_learned, find_planner
from predimem.planner.manifest import Manifest

SERVER_TIMEOUT = 120.0  # seconds


@dataclass(frozen=True)
class Reader:
    """Known without loading it, so that bad input is refused at once."""

    spec: str
    info: ModelInfo
    manifest: Manifest

    def load(self, subtasks: tuple[str, ...] = ()) -> Planner:
        if is_address(self.spec):
            return ChatPlanner(parse_address(self.spec), SERVER_TIMEOUT, subtasks)
        from predimem.planner.vlm import load_vlm_planner

        return load_vlm_planner(find_planner(self.spec)[0], subtasks=subtasks)


def find_reader(spec: str) -> Reader:
    if (name := spec.strip().lower()) in ("oracle", "none"):
        raise InputError(f"the planner {name} reads no pictures; give builtin, a model's folder, a hub name or a URL")
    manifest = parse_address(spec).manifest() if is_address(spec) else open_checkpoint(find_planner(spec)[0]).manifest
    return Reader(spec, describe_learned(spec), manifest)
