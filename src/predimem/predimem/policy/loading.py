"""Turns `--policy` into a learned policy. Describing one is quick; only loading imports torch."""

from pathlib import Path
from typing import NamedTuple, get_args

from predimem.core.errors import InputError, unknown
from predimem.core.identity import ModelInfo
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.policy.checkpoint import BUILTIN, Chunking, describe_checkpoint, read_manifest

_OPTION = "?chunking="


class Choice(NamedTuple):
    folder: Path
    chunking: Chunking = "rtc"

    def spelt(self, name: str) -> str:
        return name if self.chunking == "rtc" else f"{name}{_OPTION}{self.chunking}"

    @property
    def portable(self) -> str:
        """For a worker, which may have another home and working directory."""
        return self.spelt("builtin" if self.folder == BUILTIN else str(self.folder.absolute()))

    @property
    def name(self) -> str:
        """In results."""
        return self.spelt("builtin" if self.folder == BUILTIN else self.folder.resolve().name)


def is_learned(spec: str) -> bool:
    """Of what is no server's address and no other policy's name."""
    name = spec.partition("?")[0]
    return name.strip().lower() == "builtin" or (
        bool(name) and "://" not in name and ("/" in name or Path(name).is_dir())
    )


def choose(spec: str) -> Choice:
    """`builtin` or a folder, and after it perhaps `?chunking=`."""
    name, mark, asked = spec.partition("?")
    folder = BUILTIN if name.strip().lower() == "builtin" else Path(name).expanduser()
    if not folder.is_dir():
        raise InputError(
            f"no policy checkpoint at {folder}; give builtin, or a folder that `predimem train policy` made"
        )
    if not mark:
        return Choice(folder)
    if not (mark + asked).startswith(_OPTION):
        raise InputError(f"a learned policy has one option, as in {name}{_OPTION}blending")
    way = (mark + asked).removeprefix(_OPTION).strip().lower()
    for chunking in get_args(Chunking):
        if way == chunking:
            return Choice(folder, chunking)
    raise unknown("chunking", way, get_args(Chunking))


def describe_learned(spec: str, profile: Profile) -> ModelInfo:
    choice = choose(spec)
    return describe_checkpoint(choice.folder, choice.name, profile)


def load_learned(spec: str, profile: Profile) -> Policy:
    import torch

    from predimem.policy.learned import LearnedPolicy
    from predimem.policy.network import load_network

    choice = choose(spec)
    read_manifest(choice.folder).check(profile, choice.name)
    torch.set_num_threads(1)  # more are no faster at this size, and would change the last digits
    return LearnedPolicy(load_network(choice.folder), profile, choice.chunking)
