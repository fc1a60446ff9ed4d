"""Turns `--planner` and `--policy` into models. Describing one is quick; only loading imports torch or MuJoCo."""

from predimem.core.errors import InputError, unknown
from predimem.core.identity import ModelInfo
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy
from predimem.core.urls import is_address
from predimem.motion.workspace_guard import Guard
from predimem.planner import loading
from predimem.planner.none import NoPlanner
from predimem.policy import loading as policies
from predimem.policy.address import parse_address
from predimem.policy.checkpoint import read_manifest
from predimem.policy.idle import IdlePolicy
from predimem.policy.remote import RemotePolicy, describe_remote

SCRIPTED = ("skills", "idle")


def _name(spec: str) -> str:
    return spec.strip().lower()


def _required(profile: Profile | None) -> Profile:
    if profile is None:
        raise InputError("a learned policy's numbers have no meaning without a robot profile; give one")
    return profile


def describe_planner(spec: str) -> ModelInfo:
    if _name(spec) in ("oracle", "none"):
        return ModelInfo(name=_name(spec), reads_state=_name(spec) == "oracle")
    return loading.describe_learned(spec)


def is_learned_policy(spec: str) -> bool:
    """One that runs in this process."""
    return _name(spec) not in SCRIPTED and not is_address(spec) and policies.is_learned(spec)


def describe_policy(spec: str, profile: Profile | None = None) -> ModelInfo:
    if is_address(spec):
        return describe_remote(spec, _required(profile))
    if is_learned_policy(spec):
        return policies.describe_learned(spec, _required(profile))
    if _name(spec) not in SCRIPTED:
        # What follows a question mark could be a key.
        raise unknown("policy", spec.partition("?")[0], (*SCRIPTED, "builtin", "a model's folder", "ws://host:port"))
    return ModelInfo(name=_name(spec), reads_state=_name(spec) == "skills")


def load_planner(spec: str) -> Planner:
    if _name(spec) == "none":
        return NoPlanner()
    if _name(spec) == "oracle":
        from predimem_arena.experts.oracle import OraclePlanner

        return OraclePlanner()
    return loading.load_learned(spec)


def knows_arena_angles(spec: str) -> bool:
    """Whether a policy has its joint angles from the arena's own arms. Of a server's, nothing is known."""
    if not is_learned_policy(spec):
        return _name(spec) == "skills"
    manifest = read_manifest(policies.choose(spec).folder)
    return bool(manifest.seeds) and not manifest.follow


def load_policy(spec: str, profile: Profile | None = None) -> Policy:
    describe_policy(spec, profile)
    if is_learned_policy(spec):
        return policies.load_learned(spec, _required(profile))
    if _name(spec) == "idle":
        return IdlePolicy()
    if is_address(spec):
        return RemotePolicy(parse_address(spec), _required(profile))
    from predimem_arena.experts.skills.policy import SkillsPolicy

    return SkillsPolicy(Guard(profile.simulated().arms, profile.workspace) if profile and profile.workspace else None)
