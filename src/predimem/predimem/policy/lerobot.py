"""`--policy lerobot:CHECKPOINT`: starts the add-on's server in LeRobot's environment, and asks it as any other."""

import hashlib
import os
import select
import shutil
import subprocess
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, urlencode

from predimem.core.children import ChildProcess, describe_exit
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Policy
from predimem.policy.address import parse_address
from predimem.policy.loading import PolicySource

PYTHON_VARIABLE = "PREDIMEM_LEROBOT_PYTHON"
_LOOPBACK = "ws://127.0.0.1"


class LeRobotSource(PolicySource):
    """After a `?` it takes the options of a policy server's URL, and `dataset`."""

    takes_argument = True

    def describe(self) -> ModelInfo:
        from predimem.policy.remote import describe_remote

        _python()
        folder, digest = Path(self._checkpoint), hashlib.sha256()
        for path in (weights := sorted(folder.glob("*.safetensors"))):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        cameras = describe_remote(f"{_LOOPBACK}?{self._query}", self.profile).cameras
        return ModelInfo(name=self.portable().spec, sha256=digest.hexdigest() if weights else "", cameras=cameras)

    def load(self) -> Policy:
        from predimem.policy.openpi_client import TIMEOUT
        from predimem.policy.remote import RemotePolicy

        server, url = self._start(parse_address(f"{_LOOPBACK}?{self._query}").options.warmup)
        policy = RemotePolicy(parse_address(f"{url}?{self._query}"), self.profile, max(TIMEOUT, self.timeout or 0))
        weakref.finalize(policy, server.end)
        return policy

    def portable(self) -> Self:
        query = urlencode([(k, _absolute(v) if k == "dataset" else v) for k, v in self._options], safe=",/")
        return replace(self, spec=f"lerobot:{self._checkpoint}{'?' if query else ''}{query}")

    @property
    def _checkpoint(self) -> str:
        """A folder or a hub name."""
        given = self.spec.partition("?")[0].partition(":")[2].strip()
        folder = Path(_absolute(given))
        on_hub = not folder.is_absolute() and len(folder.parts) == 2 and not Path(folder.parts[0]).exists()
        if not (on_hub or (given and (folder / "config.json").is_file())):
            raise InputError(
                f"no LeRobot checkpoint at {given!r:.200}; give a hub name or the folder with its config.json, as in "
                "lerobot:outputs/train/act/checkpoints/last/pretrained_model"
            )
        return str(folder)

    @property
    def _options(self) -> list[tuple[str, str]]:
        return parse_qsl(self.spec.partition("?")[2].strip(), keep_blank_values=True)

    @property
    def _query(self) -> str:
        return urlencode([pair for pair in self._options if pair[0] != "dataset"])

    def _start(self, patience: float) -> tuple[ChildProcess, str]:
        # -E, since ROS's PYTHONPATH has packages for another Python.
        command = [_python(), "-E", "-P", "-m", "predimem_lerobot", "--port=0"]
        command += [f"--dataset={_absolute(value)}" for key, value in self._options if key == "dataset"]
        with tempfile.TemporaryFile() as log:
            server = ChildProcess([*command, "--", self._checkpoint], stdout=subprocess.PIPE, stderr=log)
            answered = server.stdout and select.select([server.stdout], [], [], patience)[0]
            line = server.stdout.readline().decode(errors="replace") if server.stdout and answered else ""
            if line.startswith(f"serving on {_LOOPBACK}:"):
                return server, line.split()[2]
            server.end(patience=10 if answered else 0)
            log.seek(0)
            last = log.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("error: ")
        if not answered:
            raise InputError(f"LeRobot did not load {self._checkpoint} in {patience:g} s; add ?warmup=SECONDS to it")
        if "No module named predimem_lerobot" in last:
            raise InputError(f"{command[0]} lacks the add-on; run its pip install on PrediMem's folder lerobot_addon")
        cause = "".join(filter(str.isprintable, last[:600])) or f"it {describe_exit(server.returncode)}"
        raise InputError(f"LeRobot cannot serve {self._checkpoint}: {cause}")


def _absolute(name: str) -> str:
    """A hub name stays as it is."""
    path = Path(name).expanduser()
    return str(path.absolute()) if name and path.exists() else name


def _python() -> str:
    if not (python := shutil.which(Path(os.environ.get(PYTHON_VARIABLE, "")).expanduser())):
        raise InputError(f"a LeRobot policy runs in LeRobot's environment; set {PYTHON_VARIABLE} to its python")
    return python
