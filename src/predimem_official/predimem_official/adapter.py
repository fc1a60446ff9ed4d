"""PrediMem under RoboMemArena's own evaluator, which takes this file as `--adapter-spec`.

It runs in the evaluator's Python, which may be 3.8 with NumPy 1, so it imports nothing of PrediMem. The models run in
`predimem official pilot`, which gets each step's two pictures and the hand's state, and answers with its action.
"""

from __future__ import annotations

import base64
import contextlib
import inspect
import json
import logging
import re
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable, NoReturn  # noqa: UP035 - Python 3.8

import numpy as np

IMAGES, STATE = ("observation/image", "observation/wrist_image"), "observation/state"
PATIENCE = 3600  # seconds for a reply; the first may wait for a download
# The evaluator of May 2026 asks whether a picture is true, which NumPy refuses to say.
_ASKS_A_PICTURE = re.compile(r"""agentview_image["']\)\s+or\s""")

_log = logging.getLogger("predimem")


def build_adapter(predimem: str = "predimem", **options: Any) -> Any:
    """`predimem` is the command. The pilot checks the other options."""
    interface = sys.modules.get("policy_adapter")
    if interface is None:
        _stop("this file is for RoboMemArena's evaluator; give it to one of its scripts as --adapter-spec", 2)
    scripts = Path(str(interface.__file__)).resolve().parent
    kind = type("PrediMemAdapter", (Adapter, interface.BasePolicyAdapter), {})
    adapter = kind(predimem, scripts, options)
    if any(_ASKS_A_PICTURE.search(file.read_text("utf-8", "replace")) for file in scripts.glob("eval_*.py")):
        _log.warning(
            "this evaluator fails at its first step with any adapter, and reports 0 %. Its pictures are now of a "
            "kind that it accepts; their pixels, the actions and the scoring are unchanged"
        )
        _make_pictures_true(sys.modules["eval_common"]._get_env_class())
    return adapter


class Adapter:
    """Gives one action at a time, so that the memory sees every step under any version of the evaluator.

    The evaluator scores an `Exception` as a failed episode and goes on. So every failure here is a `SystemExit`.
    """

    def __init__(self, command: str, scripts: Path, options: dict[str, Any]) -> None:
        self._scripts = scripts
        self._convert: Callable[..., dict[str, Any]] | None = None
        self._begun = False
        self._swallowed = ""
        if not (program := shutil.which(command)):
            _stop(f'cannot find the command {command}; add "predimem": "/path/to/predimem" to --adapter-kwargs', 2)
        self._socket, theirs = socket.socketpair()
        with theirs:
            # It ends when its socket does, so it cannot outlive the evaluator.
            arguments = [program, "official", "pilot", str(theirs.fileno())]
            self._pilot = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])  # noqa: S603
        self._socket.settimeout(PATIENCE)
        self._replies = self._socket.makefile("rb")
        self._ask({"root": str(scripts.parents[1]), "options": options})
        logging.getLogger().addFilter(self._notice)

    def reset(self) -> None:
        self._refuse_swallowed()
        self._begun = False

    def infer_actions(self, obs: dict[str, Any], prompt: str, resize_size: int) -> np.ndarray[Any, Any]:
        try:
            seen = self._prepare(obs, resize_size)
            step = {"images": [_pack(seen[key]) for key in IMAGES], "state": np.asarray(seen[STATE]).tolist()}
            if not self._begun:
                step["begin"] = {"prompt": prompt, **_evaluators("task_id", "current_seed", "replan_steps")}
                self._begun = True
            return np.array([self._ask(step)["action"]], np.float32)
        except Exception as error:  # noqa: BLE001 - the evaluator would swallow it
            _log.exception("the adapter failed")
            self._fail(f"the adapter failed with {error!r:.300}; this checkout's evaluator may be too new for it", 1)

    def close(self) -> None:
        self._hang_up()
        self._refuse_swallowed()

    def _prepare(self, obs: dict[str, Any], size: int) -> dict[str, Any]:
        """Later evaluators do this themselves. Either way it is upstream's own code."""
        if IMAGES[0] in obs:
            return obs
        if self._convert is None:
            file = self._scripts.parent / "openpi_minimal_runtime" / "robocerebra_adapter.py"
            self._convert = runpy.run_path(str(file))["obs_to_pi_element"]
        return self._convert(obs, size)

    def _ask(self, message: dict[str, Any]) -> dict[str, Any]:
        try:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            reply: dict[str, Any] = json.loads(self._replies.readline())
        except socket.timeout:  # noqa: UP041 - not TimeoutError before Python 3.10
            self._fail(f"PrediMem's process gave no answer in {PATIENCE} s; check the planner", 1)
        except (OSError, ValueError):
            self._fail("PrediMem's process has ended; the cause is above, or else it ran out of memory", 1)
        if "error" in reply:
            self._fail(reply["error"], reply["status"])
        for level, line in reply["log"]:
            _log.log(level, "%s", line)
        return reply

    def _notice(self, record: logging.LogRecord) -> bool:
        """The evaluator's own failures show only in its log."""
        if record.exc_info and record.levelno >= logging.ERROR:
            self._swallowed = repr(record.exc_info[1])
        return True

    def _refuse_swallowed(self) -> None:
        cause, self._swallowed = self._swallowed, ""
        if cause:
            self._fail(f"the evaluator scored a crash as a failed episode: {cause:.300}; mend that, and run again", 1)

    def _fail(self, message: str, status: int) -> NoReturn:
        self._hang_up()
        _stop(message, status)

    def _hang_up(self) -> None:
        logging.getLogger().removeFilter(self._notice)
        self._replies.close()
        self._socket.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._pilot.wait(10)
        self._pilot.kill()
        self._pilot.wait()


def _stop(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr, flush=True)
    raise SystemExit(status)


def _pack(image: Any) -> dict[str, Any]:
    pixels = np.asarray(image).astype(np.uint8, casting="no")
    return {"shape": pixels.shape, "data": base64.b64encode(pixels.tobytes()).decode()}


def _evaluators(*names: str) -> dict[str, int]:
    """The interface tells neither the task, the seed nor --replan-steps, so they are read from the callers."""
    found: dict[str, int] = {}
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        for name in names:
            if isinstance(value := frame.f_locals.get(name), int):
                found.setdefault(name, value)
    return found


class _TruePicture(np.ndarray):
    def __bool__(self) -> bool:
        return True


def _make_pictures_true(environment: Any) -> None:
    def wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            result = method(*arguments, **named)
            obs = result[0] if isinstance(result, tuple) else result
            obs.update({key: value.view(_TruePicture) for key, value in obs.items() if key.endswith("_image")})
            return result

        return call

    environment.reset, environment.step = wrapped(environment.reset), wrapped(environment.step)
