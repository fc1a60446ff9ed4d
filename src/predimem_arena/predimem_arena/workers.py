"""The jobs that `eval` and `swap` hand to worker processes. Each process keeps its world and models."""

import hashlib
import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from predimem.core.config import read_text
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy
from predimem.core.settings import MemorySpec
from predimem.core.urls import is_address
from predimem.evaluation.diagnosis.tracing import run_traced
from predimem.evaluation.done_guard import DoneGuard
from predimem.evaluation.results import Method, TaskInfo
from predimem.evaluation.suite import Played, Suite
from predimem.evaluation.swap import SwapTrial, try_swap
from predimem.planner.chat import address as chat_address
from predimem.planner.chat.planner import ChatPlanner
from predimem.policy import loading as policies
from predimem.policy.address import parse_address
from predimem.policy.remote import RemotePolicy
from predimem_arena import certificate, models
from predimem_arena.experts.shadow_oracle import OracleWitness
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim import rendering
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_arena.world import ArenaWorld

_world = cache(ArenaWorld)

SERVER_TIMEOUT = 120.0  # seconds: the world waits, and every worker queues for one server


@cache
def _planner(spec: str) -> Planner:
    if is_address(spec):
        return ChatPlanner(chat_address.parse_address(spec), SERVER_TIMEOUT)
    return models.load_planner(spec)


@cache
def _policy(spec: str, profile: Profile) -> Policy:
    if is_address(spec):
        return RemotePolicy(parse_address(spec), profile, SERVER_TIMEOUT)
    return models.load_policy(spec, profile)


@cache
def _require_planner(spec: str, identity: str) -> None:
    """A node may lack the folder or have another under its name, and a training may have overwritten it."""
    info = ModelInfo.model_validate_json(identity)
    if not info.sha256:
        return
    remedy = "every worker needs the same folder at that path: copy it there, or serve it and give its URL"
    try:
        found = models.describe_planner(spec)
    except InputError as error:
        raise InputError(f"{str(error).partition(';')[0]}; {remedy}") from None
    if found.model_copy(update={"name": info.name}) != info:
        raise InputError(f"the planner {spec} is not the one that this run began with; {remedy}")


@cache
def _require_policy(spec: str, sha256: str, profile: Profile) -> None:
    if sha256 and models.is_learned_policy(spec) and models.describe_policy(spec, profile).sha256 != sha256:
        raise InputError(f"the policy {spec} is not the one that this run began with; copy its folder to every worker")


def portable_policy(policy: str) -> str:
    return policies.choose(policy).portable if models.is_learned_policy(policy) else policy


def portable(planner: str) -> str:
    """A folder's name for a worker, which may have another home and working directory."""
    if is_address(planner) or planner.strip().lower() in ("builtin", "oracle", "none"):
        return planner
    folder = Path(planner).expanduser()
    return str(folder.absolute()) if folder.exists() else planner


@dataclass(frozen=True)
class ArenaSuite:
    """A `Suite` of the shipped tasks and of users' own."""

    def facts(self) -> dict[str, str]:
        return {}

    def describe(self, task: str) -> TaskInfo:
        files = map(Path, filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep)))
        own = next((path for path in files if get_task(str(path)).name == task), None)
        digest = hashlib.sha256("\n".join(read_text(own, "the task").splitlines()).encode()).hexdigest() if own else ""
        return TaskInfo(category=get_task(task).category, sha256=digest)

    def check(self, method: Method) -> None:
        if method.planner.cameras or method.policy.cameras:
            rendering.check_opengl()

    def play(self, trial: Trial, planner: Planner, policy: Policy, method: Method, profile: Profile) -> Played:
        self.check(method)
        size = profile.image.width, profile.image.height
        result, trace = run_traced(
            _world(*size, perturb=True) if method.perturb else _world(*size),
            planner if method.early_done else DoneGuard(planner, ArenaReferee),
            policy,
            ArenaReferee(),
            witness=OracleWitness(),
            replayable=method.policy.reads_state,
            profile=profile,
            task=trial[0],
            seed=trial[1],
            settings=method.settings,
            planner_cameras=method.planner.cameras,
            policy_cameras=method.policy.cameras,
        )
        return Played(result, trace.pack())


@dataclass(frozen=True)
class Evaluate:
    planner: str
    policy: str
    method: Method
    profile: Profile
    suite: Suite = field(default_factory=ArenaSuite)

    def load(self) -> tuple[Planner, Policy]:
        """Once in a process."""
        _require_planner(self.planner, self.method.planner.model_dump_json())
        _require_policy(self.policy, self.method.policy.sha256, self.profile)
        return _planner(self.planner), _policy(self.policy, self.profile)

    def __call__(self, trial: Trial) -> Played:
        return self.suite.play(trial, *self.load(), self.method, self.profile)


@dataclass(frozen=True)
class Swap:
    planner: str
    cameras: tuple[str, ...]
    spec: MemorySpec
    profile: Profile

    def __call__(self, trial: Trial) -> tuple[Trial, list[SwapTrial]]:
        pairs = certificate.certified_pairs(trial[0])
        moments = {moment for pair in pairs for moment in pair}
        recorded = certificate.record_moments(self.profile, *trial, moments, self.cameras)
        return trial, try_swap(_planner(self.planner), self.spec, [(recorded[a], recorded[b]) for a, b in pairs])
