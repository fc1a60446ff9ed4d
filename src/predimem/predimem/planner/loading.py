"""Turns `--planner` into a learned planner. Describing one is quick; only loading imports torch."""

from pathlib import Path

from predimem.core.errors import unknown
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Planner
from predimem.core.urls import is_address
from predimem.planner.chat.address import parse_address
from predimem.planner.chat.planner import ChatPlanner, describe_chat
from predimem.planner.checkpoint import BUILTIN, describe_checkpoint
from predimem.planner.hub import fetch, is_hub_name

CHOICES = ("builtin", "oracle", "none", "a checkpoint's folder", "a hub name", "a server's URL")


def find_planner(spec: str) -> tuple[Path, str]:
    """Its folder, and its name in results."""
    if spec.strip().lower() == "builtin":
        return BUILTIN, "builtin"
    folder = Path(spec).expanduser()
    if "/" not in spec and not folder.exists():
        raise unknown("planner", spec, CHOICES)
    # `runs/plannr` is a slip, and nothing to download from a stranger.
    if is_hub_name(spec) and not folder.parent.exists():
        return fetch(spec), spec
    return folder, "builtin" if folder == BUILTIN else folder.resolve().name


def describe_learned(spec: str) -> ModelInfo:
    if is_address(spec):
        return describe_chat(parse_address(spec))
    return describe_checkpoint(*find_planner(spec))


def load_learned(spec: str) -> Planner:
    if is_address(spec):
        return ChatPlanner(parse_address(spec))
    folder, _ = find_planner(spec)
    from predimem.planner.vlm import load_vlm_planner

    return load_vlm_planner(folder)
