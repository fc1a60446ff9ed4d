"""The user's copy of RoboMemArena, and the Python that runs it."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from predimem.core.errors import InputError
from predimem_official import tasks
from predimem_official.protocols import LEADERBOARD, PAPER, ScoringProtocol, get_protocol

ROOT_VARIABLE, PYTHON_VARIABLE = "PREDIMEM_OFFICIAL_ROOT", "PREDIMEM_OFFICIAL_PYTHON"
ASSETS = "evaluation_benchmark/libero_fork/libero/assets"
UNKNOWN = "unknown"
_CLONE = "`git clone https://github.com/OpenHelix-Team/RoboMemArena`"
_NAME_ROOT = f"name the folder that {_CLONE} makes, in {ROOT_VARIABLE} or with --official-root"
_NAME_PYTHON = f"name one that has robosuite, in {PYTHON_VARIABLE} or with --official-python (docs/official.md)"


@dataclass(frozen=True)
class Checkout:
    root: Path

    @staticmethod
    def find(given: Path | str | None = None) -> "Checkout":
        if not (root := _path(given, ROOT_VARIABLE)):
            raise InputError(f"the official suite needs the authors' repository; {_NAME_ROOT}")
        if not os.path.isdir(root):  # noqa: PTH112 - pathlib raises for an overlong name
            raise InputError(f"there is no folder {root}; {_NAME_ROOT}")
        for part in ("evaluation_benchmark/libero_fork", tasks.FILE):
            if not os.path.exists(Path(root, part)):  # noqa: PTH110
                raise InputError(f"{root} is no checkout of RoboMemArena, since it lacks {part}; {_NAME_ROOT}")
        return Checkout(Path(root).resolve())

    def protocol(self, asked: str | None = None) -> ScoringProtocol:
        """By default, the one whose scorer it has. The later scorer replaced the paper's, under the same file names."""
        own = LEADERBOARD if (self.root / LEADERBOARD.scorer[0]).exists() else PAPER
        wanted = get_protocol(asked) if asked else own
        remedy = f"run `git checkout {wanted.commit}` there"
        if wanted is not own:
            raise InputError(
                f"{self.root} lacks the scorer of the protocol {wanted.name}; {remedy}, or use --protocol {own.name}"
            )
        if missing := [part for part in wanted.scorer if not (self.root / part).exists()]:
            raise InputError(f"{self.root} lacks {missing[0]}, which the protocol {wanted.name} scores with; {remedy}")
        return wanted

    def commit(self) -> str:
        """With `-modified` if the benchmark's files differ from it."""
        commit = self._git("rev-parse", "HEAD")
        changes = self._git("status", "--porcelain", "--untracked-files=no", "--", "evaluation_benchmark", "bddl")
        return f"{commit[0]}{'-modified' * bool(changes)}" if commit else UNKNOWN

    def digest(self, protocol: ScoringProtocol) -> str:
        """Of the scorer, the scenes and the instructions. It tells two copies apart where git cannot."""
        digest = hashlib.sha256()
        for part in (*protocol.scorer, tasks.FILE):
            path = self.root / part
            for file in sorted(path.glob("*.bddl")) if path.is_dir() else [path]:
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
        return digest.hexdigest()[:12]

    def missing_assets(self) -> list[str]:
        """As far as git knows. The scenes' own files name some that upstream never had."""
        return self._git("ls-files", "--deleted", "--", ASSETS)

    def _git(self, *arguments: str) -> list[str]:
        # Without .git of its own, it would be taken for a part of whatever repository lies around it.
        if not (self.root / ".git").exists() or not (git := shutil.which("git")):
            return []
        clean = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        command = [git, "--no-optional-locks", "-C", str(self.root), *arguments]
        try:
            done = subprocess.run(command, capture_output=True, env=clean, timeout=120, check=False)  # noqa: S603
        except subprocess.TimeoutExpired:
            raise InputError(f"git took over 120 s to read {self.root}; move it to a faster disk") from None
        return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()


def find_python(given: Path | str | None = None) -> Path:
    """A program, or a virtual environment's folder. Links are kept: one that is followed leaves the environment."""
    if not (name := _path(given, PYTHON_VARIABLE)):
        raise InputError(f"the official suite runs under a Python of its own; {_NAME_PYTHON}")
    if not (found := shutil.which(name) or shutil.which(f"{name}/bin/python")):
        raise InputError(f"there is no Python at {name}; {_NAME_PYTHON}")
    return Path(found).absolute()


def _path(given: Path | str | None, variable: str) -> str:
    return os.path.expanduser(str(given or os.environ.get(variable, "")).strip())  # noqa: PTH111 - it never raises
