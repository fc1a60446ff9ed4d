"""The authors' environment, in a process of its own: its MuJoCo and NumPy cannot share one with ours."""

import contextlib
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from predimem.core.children import ChildProcess
from predimem.core.errors import InputError
from predimem.core.jobs.worker import CrashError
from predimem.core.profile import ImageSize
from predimem.core.units import Array, Image
from predimem_official import inside
from predimem_official.checkout import PYTHON_VARIABLE, Checkout, find_python
from predimem_official.inside import host
from predimem_official.inside.evaluators import SETTLING
from predimem_official.inside.line import Line
from predimem_official.protocols import PROTOCOLS, ScoringProtocol
from predimem_official.snapshot import BODIES, STATE_VALUES

CAMERAS = tuple(host.CAMERAS)
SIDE = host.SIDE
ACTION_VALUES = 7
SLOW_DEADLINE, DEADLINE = 600.0, 120.0  # seconds: to start or to reset, and for anything else

# Loads the package by its path. With its parent folder on sys.path, that Python could import our NumPy.
_START = """
import sys
if sys.version_info < (3, 8):
    sys.exit("it is older than Python 3.8")
import importlib.util
spec = importlib.util.spec_from_file_location("predimem_inside", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
importlib.import_module("predimem_inside.host").main(*sys.argv[2:])
"""


@dataclass(frozen=True, eq=False)
class Standing:
    """After a step. Whether the episode is a success is known only when it is over."""

    state: Array  # the hand's position and rotation vector, and both fingers
    finished: int  # stages
    over: bool = False
    success: bool = False
    violation: str = ""
    bodies: Array = field(default_factory=lambda: np.empty(0))  # for the expert, never for a learned model
    configuration: Array = field(default_factory=lambda: np.empty(0))  # to `draw` it from

    @property
    def values(self) -> Array:
        """Those of a `Snapshot`."""
        return np.append(self.state, self.bodies)


class Environment:
    """After a failure it is closed, and each call raises again."""

    def __init__(self, root: Path, python: Path, protocol: str) -> None:
        self.stages: tuple[str, ...] = ()
        self.prompt = ""  # for a policy with no planner, where the protocol has one of its own
        self.cpu = 0.0  # seconds that the process has used
        self.closed = False
        self._python = python
        with contextlib.ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="predimem-", ignore_cleanup_errors=True))
            self._log = stack.enter_context(tempfile.TemporaryFile())
            ours, theirs = socket.socketpair()
            self._line = stack.enter_context(contextlib.closing(Line(ours)))
            with theirs:
                arguments = [inside.__file__, str(theirs.fileno()), str(root), protocol]
                self._process = stack.enter_context(self._start(arguments, scratch, theirs.fileno()))
            self._open = stack
            try:
                self.versions: dict[str, str] = self._hear(SLOW_DEADLINE)[0]["versions"]
            except CrashError as crash:
                remedy = f"check that {PYTHON_VARIABLE} names a Python that can import robosuite"
                raise InputError(f"{python} did not start: {str(crash).rpartition('; ')[0]}; {remedy}") from None
            self._open = stack.pop_all()

    def close(self) -> None:
        self.closed = True
        self._open.close()

    def reset(self, task: int, seed: int, steps: int, *, fast: bool = False) -> Standing:
        """Seeds, resets and settles the scene, for an episode of at most `steps`.

        `fast` is for training data: nothing can be rendered, and the arm moves nearly, not exactly, as upstream's.
        """
        episode = {"task": task, "seed": seed, "steps": steps, "bodies": list(BODIES.values()), "fast": fast}
        fields, data = self._ask({"op": "reset", **episode}, SLOW_DEADLINE)
        self.stages, self.prompt = tuple(fields.pop("stages")), fields.pop("prompt")
        return self._standing(fields, data)

    def step(self, action: Array) -> Standing:
        return self._standing(*self._ask({"op": "step", "actions": [action.tolist()]}))

    def render(self, camera: str) -> Image:
        return np.frombuffer(self._ask({"op": "render", "camera": camera})[1], np.uint8).reshape(SIDE, SIDE, 3)

    def draw(self, task: int, configuration: Array, camera: str, size: ImageSize) -> Image:
        """A cheap picture of a state, for training. A process that draws these must `render` nothing."""
        request = {"op": "draw", "task": task, "camera": camera, "size": (size.width, size.height)}
        _, data = self._ask(request, SLOW_DEADLINE, np.asarray(configuration, np.float64).tobytes())
        if not data:
            raise InputError(f"a stored state does not fit the checkout's scene of task {task}; generate it again")
        return np.frombuffer(data, np.uint8).reshape(size.height, size.width, 3)

    def locate(self, body: str) -> Array:
        """For scripts, never for a model."""
        return np.array(self._ask({"op": "locate", "body": body})[0]["position"])

    def run_as_upstream(
        self, task: int, seed: int, steps: int, chunk: int, act: Callable[[Array, dict[str, Image]], Array]
    ) -> tuple[Standing, int]:
        """An episode that nothing of ours takes part in but `act`. Returns its end, and the steps that it took."""
        request = {"op": "compare", "task": task, "seed": seed, "steps": steps, "chunk": chunk}
        fields, data = self._ask(request, SLOW_DEADLINE)
        while data:
            images = np.frombuffer(data, np.uint8).reshape(len(CAMERAS), SIDE, SIDE, 3)
            actions = act(np.array(fields["state"]), dict(zip(CAMERAS, images, strict=True)))
            fields, data = self._ask({"op": "chunk", "actions": actions.tolist()})
        taken = fields.pop("steps") - SETTLING
        return Standing(np.empty(0), **fields), taken

    def _start(self, arguments: list[str], scratch: str, descriptor: int) -> ChildProcess:
        # A sourced ROS workspace puts packages for another Python on this path.
        variables = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
        variables["MUJOCO_GL"] = backend = variables.get("MUJOCO_GL", "").strip().lower() or "egl"
        if backend in ("egl", "osmesa"):
            variables["PYOPENGL_PLATFORM"] = backend
        try:
            return ChildProcess(
                [str(self._python), "-B", "-u", "-c", _START, *arguments],
                stdout=self._log,
                stderr=self._log,
                cwd=scratch,
                env=variables,
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        except OSError as error:
            raise InputError(
                f"cannot run {self._python}: {error.strerror}; name a Python in {PYTHON_VARIABLE}"
            ) from None

    def _standing(self, fields: dict[str, Any], data: bytes) -> Standing:
        state = np.array(fields.pop("state"), np.float64)
        if state.shape != (STATE_VALUES,) or not np.isfinite(state).all():
            raise self._crash(f"gave the state {state.tolist()}")
        bodies, configuration = np.split(np.frombuffer(data), [fields.pop("bodies")])
        return Standing(state, **fields, bodies=bodies, configuration=configuration)

    def _ask(
        self, request: dict[str, Any], deadline: float | None = None, data: bytes = b""
    ) -> tuple[dict[str, Any], bytes]:
        if self.closed:
            raise self._crash("has ended")
        with contextlib.suppress(OSError):  # the answer says how it died
            self._line.send(request, data)
        return self._hear(deadline or DEADLINE)

    def _hear(self, deadline: float) -> tuple[dict[str, Any], bytes]:
        try:
            fields, data = self._line.receive(deadline)
        except TimeoutError:
            raise self._crash(f"did not answer in {deadline:g} s") from None
        except (EOFError, OSError, ValueError):
            raise self._crash(self._end()) from None
        if "refusal" in fields:
            self.close()
            raise InputError(fields["refusal"])
        if "error" in fields:
            raise self._crash(f"failed with {fields['error']}")
        self.cpu = fields.pop("cpu", 0.0)
        return fields, data

    def _end(self) -> str:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "stopped making sense"
        if status < 0:
            return f"was killed by signal {-status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2][-300:]
        return f"exited with status {status}" + f" ({words})" * bool(words)

    def _crash(self, what: str) -> CrashError:
        self.close()
        return CrashError(
            f"the environment's process {' '.join(what.split())}; "
            "see that memory is free (signal 9), and run `predimem doctor --suite official`"
        )


@dataclass(frozen=True)
class Benchmark:
    """A checkout, its Python and a protocol: all that an episode is played under."""

    checkout: Checkout
    python: Path
    protocol_name: str
    steps: int

    @staticmethod
    def find(
        root: Path | str | None = None,
        python: Path | str | None = None,
        protocol: str | None = None,
        steps: int = 0,
    ) -> "Benchmark":
        """What is not given comes from the environment's variables, the checkout and the protocol."""
        checkout = Checkout.find(root)
        chosen = checkout.protocol(protocol)
        return Benchmark(checkout, find_python(python), chosen.name, steps or chosen.steps)

    @property
    def protocol(self) -> ScoringProtocol:
        return PROTOCOLS[self.protocol_name]

    def start(self) -> Environment:
        return Environment(self.checkout.root, self.python, self.protocol_name)
