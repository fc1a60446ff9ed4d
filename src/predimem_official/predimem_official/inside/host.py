"""Answers requests for one environment.

Upstream's loop runs the episode, and takes us for a policy whose chunks have one action. So it has judged a step when
it asks for the next. It is shown blank images, and real ones are drawn only on request.
"""

from __future__ import annotations

import dataclasses
import functools
import logging
import os
import shutil
import signal
import socket
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from . import scenes
from .bodies import BodyReader
from .evaluators import EVALUATORS, Run, Verdict
from .line import Line
from .scenes import RefusalError

SIDE = 256
BLANK_SIDE = 8
PAINTERS = 4  # scenes kept ready to draw
# By our name: the simulator's, and the key in a policy's request.
CAMERAS = {
    "agentview": ("agentview", "observation/image"),
    "eye_in_hand": ("robot0_eye_in_hand", "observation/wrist_image"),
}
STATE = "observation/state"


class _Abandoned(BaseException):
    """Carries a request out of upstream's loop, which would catch an `Exception` and score the episode."""


class _Swallowed(logging.Handler):
    """Upstream's loop logs an error and goes on to give a score. That would count a crash as a failed episode."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            raise _Broken from record.exc_info[1]


class _Broken(BaseException):
    pass


class _Blind:
    """An environment without cameras, as upstream's loop expects it."""

    def __init__(self, env: Any) -> None:
        import numpy as np

        self.observation: dict[str, Any] = {}
        self._env = env
        blank = np.zeros((BLANK_SIDE, BLANK_SIDE, 3), np.uint8)
        self._blanks = {f"{name}_image": blank for name, _ in CAMERAS.values()}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self) -> dict[str, Any]:
        self.observation = {**self._env.reset(), **self._blanks}
        return self.observation

    def step(self, action: list[float]) -> tuple[Any, ...]:
        observation, *rest = self._env.step(action)
        self.observation = {**observation, **self._blanks}
        return (self.observation, *rest)


class Host:
    def __init__(self, line: Line, root: Path, protocol: str) -> None:
        self._line = line
        self.versions = scenes.versions()
        self._kind = scenes.import_libero(root)
        try:
            self._evaluator = EVALUATORS[protocol](root)
        except Exception as error:
            raise scenes.explain(error, f"load the checkout's scorer for the protocol {protocol}") from error
        self._built: tuple[int, bool, bool] | None = None
        self._env: Any = None
        self._blind: Any = None
        self._painters: dict[int, Any] = {}
        logging.getLogger().addHandler(_Swallowed(logging.ERROR))

    def serve(self) -> None:
        request = self._next()
        while True:
            try:
                if request.pop("op") == "reset":
                    self._episode(**request)
                else:
                    self._compare(**request)
                request = self._next()
            except _Abandoned as abandoned:
                (request,) = abandoned.args

    def _next(self) -> dict[str, Any]:
        """Answers the questions that change nothing, and returns the first other request."""
        while True:
            request, data = self._line.receive()
            if request["op"] == "render":
                name, key = CAMERAS[request["camera"]]
                seen = {
                    **self._blind.observation,
                    f"{name}_image": self._env.sim.render(camera_name=name, **scenes.RENDER),
                }
                self._say({}, self._evaluator.request(seen, SIDE)[key].tobytes())
            elif request["op"] == "draw":
                self._draw(data, request["task"], CAMERAS[request["camera"]][0], request["size"])
            elif request["op"] == "locate":
                sim = self._env.sim
                self._say({"position": sim.data.body_xpos[sim.model.body_name2id(request["body"])].tolist()})
            else:
                return request

    def _draw(self, data: bytes, task: int, camera: str, size: list[int]) -> None:
        import numpy as np

        from .drawing import Painter

        if task not in self._painters:
            if len(self._painters) == PAINTERS:
                self._painters.pop(next(iter(self._painters))).close()
            env = self._fast(self._evaluator.scene(task))
            self._painters[task] = Painter(env.xml)
            env.close()
        painter, configuration = self._painters[task], np.frombuffer(data)
        fits = len(configuration) == painter.values
        self._say({}, painter.draw(configuration, camera, *size).tobytes() if fits else b"")

    def _say(self, fields: dict[str, Any], data: bytes = b"") -> None:
        self._line.send({**fields, "cpu": time.process_time()}, data)

    def _actions(self, op: str) -> Any:
        import numpy as np

        request = self._next()
        if request["op"] != op:
            raise _Abandoned(request)
        return np.array(request["actions"], np.float64)

    def _prepare(self, task: int, seed: int, *, cameras: bool, fast: bool = False) -> None:
        import numpy as np

        # LIBERO adds to this list at each reset, and an episode would depend on how many came before it.
        if self._built != (task, cameras, fast) or getattr(self._env.env, "object_property_initializers", None):
            if self._env is not None:
                self._env.close()
            self._env = self._blind = self._built = None
            scene = self._evaluator.scene(task)
            self._env = self._fast(scene) if fast else scenes.build(self._kind, scene, cameras=cameras)
            self._built = task, cameras, fast
        np.random.seed(seed)  # noqa: NPY002 - the global generator is the one that places the objects
        self._env.seed(seed)

    def _fast(self, scene: Path) -> Any:
        from .physics import FastEnv

        return FastEnv(self._kind, scene)

    def _episode(self, task: int, seed: int, steps: int, bodies: list[str], fast: bool) -> None:
        stages = self._evaluator.stages(task)
        counted = self._counted(task, stages)
        done = dict.fromkeys(counted, False)
        opening = {"stages": counted, "prompt": self._evaluator.prompt(task)}

        def watched(stage: Any) -> Any:
            def check(*arguments: Any) -> Any:
                passed = stage.check_fn(*arguments)
                done[stage.name] = bool(passed)
                return passed

            return dataclasses.replace(stage, check_fn=check)

        reader = functools.lru_cache(None)(lambda: BodyReader(self._env.sim, bodies))  # the reset makes a new `sim`

        def tell(state: Any, fields: dict[str, Any]) -> None:
            rows, configuration = reader().read(), reader().configuration().tobytes()
            self._say({**fields, "state": state.tolist(), "bodies": rows.size}, rows.tobytes() + configuration)

        def act(request: dict[str, Any]) -> Any:
            tell(request[STATE], {**opening, "finished": sum(done[name] for name in counted)})
            opening.clear()
            return self._actions("step")

        self._prepare(task, seed, cameras=False, fast=fast)
        self._blind = _Blind(self._env)
        run = Run(task, list(map(watched, stages)), steps, 1, BLANK_SIDE, act, whole=fast)
        verdict = self._evaluator.play(self._blind, run)
        tell(self._evaluator.request(self._blind.observation, BLANK_SIDE)[STATE], _summary(verdict, counted))

    def _compare(self, task: int, seed: int, steps: int, chunk: int) -> None:
        """Upstream's loop as upstream runs it: it draws every step, and sends a policy whole requests."""

        def act(request: dict[str, Any]) -> Any:
            images = b"".join(request[key].tobytes() for _, key in CAMERAS.values())
            self._say({"state": request[STATE].tolist()}, images)
            return self._actions("chunk")

        stages = self._evaluator.stages(task)
        self._prepare(task, seed, cameras=True)
        verdict = self._evaluator.play(self._env, Run(task, stages, steps, chunk, SIDE, act, whole=True))
        self._say({"steps": self._env.env.timestep, **_summary(verdict, self._counted(task, stages))})

    def _counted(self, task: int, stages: list[Any]) -> list[str]:
        names = [stage.name for stage in stages]
        return [name for name in names if self._evaluator.counts(task, name, names)]


def _summary(verdict: Verdict, counted: list[str]) -> dict[str, Any]:
    finished = sum(bool(verdict.done.get(name)) for name in counted)
    if abs(100 * finished / len(counted) - verdict.percent) > 1e-6:
        raise RefusalError(
            f"the checkout's scorer gives {verdict.percent:.1f} % for {finished} of {len(counted)} stages, which is "
            "no rule that PrediMem knows; use a commit that docs/official.md names, or the adapter"
        )
    return {"finished": finished, "over": True, "success": verdict.success, "violation": verdict.violation}


def main(descriptor: str, root: str, protocol: str) -> None:
    line, scratch = Line(socket.socket(fileno=int(descriptor))), Path.cwd()

    def leave(*_: object) -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)  # robosuite's destructors only complain

    signal.signal(signal.SIGTERM, leave)  # which comes when the parent dies
    try:
        host = Host(line, Path(root), protocol)
        line.send({"versions": host.versions})
        host.serve()
    except RefusalError as refusal:
        line.send({"refusal": str(refusal)})
    except (Exception, _Broken) as error:  # noqa: BLE001 - upstream's code may raise anything
        cause = error.__cause__ if isinstance(error, _Broken) else error
        if not isinstance(cause, (EOFError, ConnectionError)):  # noqa: UP038, RUF100 - Python 3.8
            traceback.print_exc()
            line.send({"error": f"{type(cause).__name__}: {cause!s:.300}"})
    sys.stderr.flush()
    leave()
