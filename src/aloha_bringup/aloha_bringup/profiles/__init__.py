"""The robot profiles that ship with PrediMem."""

import os
from pathlib import Path

from predimem.core.errors import unknown
from predimem.core.profile import Profile, load_profile

DEFAULT = "cobot_magic_sim"


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}


def profile_path(name_or_path: str | Path) -> Path:
    """A shipped profile's name wins over a file of that name, which `./name` reaches."""
    text, known = str(name_or_path), shipped()
    if text in known:
        return known[text]
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - pathlib raises for an unknown user
    if "/" in text or path.suffix or os.path.isfile(path):  # noqa: PTH113 - pathlib raises for an overlong name
        return path.absolute()
    raise unknown("profile", text, known)


def find_profile(name_or_path: str | Path) -> Profile:
    return load_profile(profile_path(name_or_path))
