"""The library's own kinds of `--policy`. Describing one is quick; only loading imports torch."""

import abc
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, get_args

import numpy as np

from predimem.core.errors import InputError, unknown
from predimem.core.identity import ModelInfo
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.source import HAND_DELTAS, JOINT_TARGETS, ModelSource
from predimem.core.units import Array, to_ns
from predimem.monitor.vocabulary import Vocabulary
from predimem.policy.checkpoint import BUILTIN, Chunking, PolicyManifest, describe_checkpoint, read_manifest
from predimem.policy.zero_offsets import ConvertedPolicy

IDLE_HORIZON = to_ns(2.0)
_OPTION = "?chunking="


@dataclass(frozen=True)
class PolicySource(ModelSource):
    """What an entry point of the group `predimem.policies` names."""

    profile: Profile

    actions: ClassVar[str] = JOINT_TARGETS  # the name of its action space

    @abc.abstractmethod
    def load(self) -> Policy: ...

    @property
    def simulated(self) -> bool:
        """Whether it is known to have seen nothing but a simulator."""
        return False

    def vocabulary(self, task: str) -> Vocabulary:
        """The subtasks that it can read, known without loading it."""
        return Vocabulary()

    def strange_words(self, text: str) -> list[str]:
        """Those that it was never trained on, and holds on."""
        return []


class IdlePolicy:
    """Stays where it began: the floor of every score."""

    def __init__(self) -> None:
        self._pose: Array | None = None

    def reset(self) -> None:
        self._pose = None

    def act(self, request: PolicyRequest) -> Array:
        if self._pose is None:
            self._pose = request.observation.joints
        return np.tile(self._pose, (IDLE_HORIZON // request.period + 1, 1))


class IdleSource(PolicySource):
    def describe(self) -> ModelInfo:
        return ModelInfo(name="idle")

    def load(self) -> Policy:
        return IdlePolicy()


class OpenpiSource(PolicySource):
    """A server's URL."""

    takes_argument = True

    def describe(self) -> ModelInfo:
        from predimem.policy.remote import describe_remote

        return describe_remote(self.spec, self.profile)

    def load(self) -> Policy:
        from predimem.policy.address import parse_address
        from predimem.policy.openpi_client import TIMEOUT
        from predimem.policy.remote import RemotePolicy

        self.describe()
        return RemotePolicy(parse_address(self.spec), self.profile, max(TIMEOUT, self.timeout or 0))


class LearnedSource(PolicySource):
    """`builtin` or a folder, and after it perhaps `?chunking=`."""

    takes_argument = True
    shipped: ClassVar[tuple[Path, str]] = BUILTIN, "builtin"  # the folder that a name stands for

    def locate(self) -> tuple[Path, str]:
        """Its folder, and its name in results."""
        given, (shipped, name) = self.spec.partition("?")[0], self.shipped
        folder = shipped if given.strip().lower() == name else Path(given).expanduser()
        if not folder.is_dir():
            raise InputError(
                f"no policy checkpoint at {folder}; give builtin, or a folder that `predimem train policy` made"
            )
        return folder, name if folder == shipped else folder.resolve().name

    @property
    def actions(self) -> str:  # type: ignore[override]
        return HAND_DELTAS if self.manifest.deltas else JOINT_TARGETS

    def describe(self) -> ModelInfo:
        folder, name = self.locate()
        return describe_checkpoint(folder, self._spelt(name), self.profile)

    def load(self) -> Policy:
        folder, name = self.locate()
        chunking = self._chunking()
        read_manifest(folder).check(self.profile, self._spelt(name))
        import torch

        from predimem.policy.learned import policy_of
        from predimem.policy.network import load_network

        torch.set_num_threads(1)  # more are no faster at this size, and would change the last digits
        policy = policy_of(load_network(folder), self.profile, chunking)
        return ConvertedPolicy(policy, self.manifest.firmware, self.profile) if self.manifest.firmware else policy

    def portable(self) -> Self:
        folder, name = self.locate()
        return replace(self, spec=self._spelt(name if folder == self.shipped[0] else str(folder.absolute())))

    @property
    def simulated(self) -> bool:
        return self.manifest.simulated

    def vocabulary(self, task: str) -> Vocabulary:
        return Vocabulary(self.manifest.texts, self.manifest.can_read)

    def strange_words(self, text: str) -> list[str]:
        return self.manifest.strange_words(text)

    @cached_property
    def manifest(self) -> PolicyManifest:
        return read_manifest(self.locate()[0])

    def _spelt(self, name: str) -> str:
        return name if self._chunking() == "rtc" else f"{name}{_OPTION}{self._chunking()}"

    def _chunking(self) -> Chunking:
        name, mark, asked = self.spec.partition("?")
        if not mark:
            return "rtc"
        if self.manifest.deltas:
            raise InputError(f"the policy {name} gives {HAND_DELTAS}, and has no option; take ?{asked} off its name")
        if not (mark + asked).startswith(_OPTION):
            raise InputError(f"a learned policy has one option, as in {name}{_OPTION}blending")
        way = (mark + asked).removeprefix(_OPTION).strip().lower()
        ways: tuple[Chunking, ...] = get_args(Chunking)
        if way not in ways:
            raise unknown("chunking", way, ways)
        return ways[ways.index(way)]
