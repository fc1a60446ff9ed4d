"""Loads the checkout's LIBERO and builds its scenes, and says what to do when that fails."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import traceback
from importlib import metadata
from pathlib import Path
from typing import Any

RENDER = {"width": 640, "height": 480}
ATTEMPTS = 30  # a scene is first built without a seed, and its objects may not fit
INSTALL = (
    "pip install robosuite==1.4.1 mujoco==2.3.7 'numpy<2' bddl==1.0.1 gym==0.25.2 easydict cloudpickle future "
    "matplotlib imageio tqdm pyyaml termcolor"
)
# From the first version up to, and not including, the second.
_FITTING = {"mujoco": ((2, 3), (4, 0)), "robosuite": ((1, 4), (1, 5))}
_ASSET = re.compile(r"""[^\s'"]+\.(?:png|jpe?g|obj|msh|stl|xml)\b""", re.IGNORECASE)


class RefusalError(Exception):
    """The checkout or its Python cannot do this. The message has the remedy."""


def mend() -> str:
    return f"run `{sys.executable} -m {INSTALL}`"


def versions() -> dict[str, str]:
    """Raises for those that are known not to work."""
    found = {"python": ".".join(map(str, sys.version_info[:3]))}
    for name in ("mujoco", "robosuite", "numpy"):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            raise RefusalError(f"{sys.executable} lacks {name}; {mend()}") from None
        number = tuple(map(int, re.findall(r"[0-9]+", found[name])[:2]))
        if name in _FITTING and not _FITTING[name][0] <= number < _FITTING[name][1]:
            raise RefusalError(
                f"{sys.executable} has {name} {found[name]}, on which the benchmark does not run; "
                f"give it an environment of its own, and there run `{INSTALL}`"
            )
    return found


def import_libero(root: Path) -> Any:
    """Returns the class of its environments. The working folder must be a scratch one."""
    fork = root / "evaluation_benchmark" / "libero_fork"
    package = fork / "libero"
    # Without this file LIBERO asks a question on the terminal, and writes to the user's home.
    paths = dict.fromkeys(("benchmark_root", "bddl_files", "init_states", "datasets"), str(package))
    Path("config.yaml").write_text(json.dumps({**paths, "assets": str(package / "assets")}), encoding="ascii")
    os.environ["LIBERO_CONFIG_PATH"] = str(Path.cwd())
    sys.path.insert(0, str(fork))
    if (package / "libero" / "envs").is_file():
        raise RefusalError(f"{package}/libero/envs should be a link; clone {root} again, where git can make links")
    try:
        return importlib.import_module("libero.libero.envs").OffScreenRenderEnv
    except Exception as error:
        raise explain(error, "load the checkout's LIBERO") from error


def build(kind: Any, scene: Path, *, cameras: bool, **options: Any) -> Any:
    """With upstream's settings. Without `cameras` it draws only when it is asked to."""
    attempt = 1
    while True:
        try:
            return kind(
                bddl_file_name=str(scene),
                camera_heights=RENDER["height"],
                camera_widths=RENDER["width"],
                ignore_done=True,
                reward_shaping=True,
                control_freq=20,
                initialization_noise=None,
                use_camera_obs=cameras,
                **options,
            )
        except Exception as error:
            if type(error).__name__ != "RandomizationError" or attempt == ATTEMPTS:
                raise explain(error, f"build the scene {scene.name}") from error
            attempt += 1


def explain(error: Exception, doing: str) -> Exception:
    if isinstance(error, MemoryError):
        return error
    cause = " ".join(f"{type(error).__name__}: {error}".replace(";", ",").split())[:400]
    where = " ".join(frame.filename for frame in traceback.extract_tb(error.__traceback__))
    if isinstance(error, ModuleNotFoundError):
        remedy = mend()
    elif asset := _ASSET.search(str(error)):
        cause = f"the asset {os.path.normpath(asset[0])} is missing or damaged"
        remedy = "run `git checkout -- evaluation_benchmark/libero_fork` in the checkout, or clone it again whole"
    elif re.search("opengl|egl|osmesa|glfw", f"{cause} {where}", re.IGNORECASE):
        remedy = (
            "OpenGL did not start: run `sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri`, and unset MUJOCO_GL"
        )
    else:
        remedy = f"see that the checkout is whole, and {mend()}"
    return RefusalError(f"cannot {doing} ({cause}); {remedy}")
