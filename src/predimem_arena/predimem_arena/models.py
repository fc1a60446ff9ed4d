"""Turns `--planner` and `--policy` into models. Describing one is quick; only loading imports torch or MuJoCo."""

from pathlib import Path

from predimem.errors import unknown
from predimem.identity import ModelInfo
from predimem.planner.checkpoint import BUILTIN, describe_checkpoint
from predimem.planner.none import NoPlanner
from predimem.policy.idle import IdlePolicy
from predimem.protocols import Planner, Policy

PLANNERS = ("builtin", "oracle", "none")
POLICIES = ("skills", "idle")


def _name(spec: str) -> str:
    return spec.strip().lower()


def _folder(spec: str) -> Path:
    if _name(spec) == "builtin":
        return BUILTIN
    folder = Path(spec).expanduser()
    if "/" not in spec and not folder.exists():
        raise unknown("planner", spec, (*PLANNERS, "a checkpoint's folder"))
    return folder


def describe_planner(spec: str) -> ModelInfo:
    if _name(spec) in ("oracle", "none"):
        return ModelInfo(name=_name(spec), reads_state=_name(spec) == "oracle")
    folder = _folder(spec)
    return describe_checkpoint(folder, "builtin" if folder == BUILTIN else folder.resolve().name)


def describe_policy(spec: str) -> ModelInfo:
    if _name(spec) not in POLICIES:
        raise unknown("policy", spec, POLICIES)
    return ModelInfo(name=_name(spec), reads_state=_name(spec) == "skills")


def load_planner(spec: str) -> Planner:
    if _name(spec) == "none":
        return NoPlanner()
    if _name(spec) == "oracle":
        from predimem_arena.oracle import OraclePlanner

        return OraclePlanner()
    folder = _folder(spec)
    from predimem.planner.vlm import load_vlm_planner

    return load_vlm_planner(folder)


def load_policy(spec: str) -> Policy:
    if describe_policy(spec).name == "idle":
        return IdlePolicy()
    from predimem_arena.skills.policy import SkillsPolicy

    return SkillsPolicy()
