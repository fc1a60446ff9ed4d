"""Our side of the adapter: planner, memory and policy, on a schedule that no clock has a part in.

Every step is offered to the memory. Before each chunk the planner reads all that is new, and then the policy is asked.
"""

import base64
import contextlib
import json
import logging
import socket
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.errors import InputError, PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.messages import DONE, WATCH, Observation
from predimem.core.protocols import Planner, Policy, PolicyRequest
from predimem.core.seeds import trained_on
from predimem.core.settings import MAX_KEYFRAMES, MemoryKind, Settings
from predimem.core.units import Array, Image
from predimem.runtime.inputs import read_prompt
from predimem.runtime.planner_session import LocalSession
from predimem_official import models
from predimem_official.environment import CAMERAS
from predimem_official.motion import still
from predimem_official.protocols import PAPER, RATE, STEP
from predimem_official.tasks import SUITE, Task

Log = list[tuple[int, str]]  # lines for the evaluator's log, each with its level


class Options(Config):
    """`--adapter-kwargs`. They mean what the options of `predimem eval` do."""

    planner: str
    policy: str
    memory: MemoryKind = "keyframes"
    memory_capacity: int = Field(default=MAX_KEYFRAMES, ge=1, le=MAX_KEYFRAMES)


class Beginning(Config):
    """What the adapter could learn from the evaluator, by the evaluator's names."""

    prompt: str
    task_id: int | None = None
    current_seed: int | None = None
    replan_steps: int = Field(default=PAPER.chunk, ge=1)


@dataclass(frozen=True)
class Crew:
    """All that outlasts an episode."""

    planner: Planner
    info: ModelInfo  # the planner's
    policy: ModelInfo
    settings: Settings
    lifetime: float  # seconds for which a subtask stands while the planner's answers are malformed
    tasks: Mapping[str, Task]
    own_prompts: bool = False  # the evaluator's prompts stand, as the leaderboard's do for a policy with no planner


class Pilot:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._planner = models.fit_planner(crew.planner, crew.info)
        self._flight: _Flight | None = None
        self.log: Log = [(logging.INFO, f"planner {crew.info}, policy {crew.policy}, memory {crew.settings.memory}")]

    def begin(self, beginning: Beginning) -> None:
        self.close()
        crew, name, seed = self._crew, f"{SUITE}/{beginning.task_id or 0:02d}", beginning.current_seed
        # The evaluator's prompts differ from one version to the next, and a planner knows only what it was trained on.
        if name in crew.tasks:
            instruction = read_prompt(beginning.prompt, "") if crew.own_prompts else crew.tasks[name].instruction
        else:
            name, instruction = "an unknown task", read_prompt(beginning.prompt, "")
            self.log.append((logging.WARNING, "the task is not known, so the planner gets the evaluator's own prompt"))
        self.log.append((logging.INFO, f"{name}, seed {seed}: {instruction}"))
        for role, model in (("planner", crew.info), ("policy", crew.policy)):
            if seed is not None and trained_on(model.seeds, name, seed):
                self.log.append((logging.WARNING, f"the {role} was trained on the seed {seed} of {name}"))
        self._planner.reset()
        session = LocalSession(self._planner, crew.settings, instruction, lifetime=crew.lifetime, pauses=False)
        policy = models.load_policy(crew.policy.name, beginning.replan_steps)
        self._flight = _Flight(session, policy, beginning.replan_steps, self.log)

    def act(self, images: Mapping[str, Image], state: Array) -> Array:
        if self._flight is None:
            raise PrediMemError("the adapter sent a step before an episode; use the adapter of this release")
        return self._flight.act(images, state)

    def close(self) -> None:
        if self._flight:
            self._flight.policy.reset()
        self._flight = None


class _Flight:
    """All that belongs to one episode, so that none of it can reach the next."""

    def __init__(self, session: LocalSession, policy: Policy, chunk: int, log: Log) -> None:
        self.policy = policy
        self._session, self._chunk, self._log = session, chunk, log
        self._step = 0
        self._rows: deque[Array] = deque()
        self._last = still()
        self._said: dict[int, str] = {}

    def act(self, images: Mapping[str, Image], state: Array) -> Array:
        session = self._session
        session.observe(images, self._step / RATE)
        if not self._rows:
            session.catch_up()
            self._say(logging.INFO, f"{session.subtask!r}, keyframes {list(session.view.keyframes)}")
            self._say(logging.WARNING, session.warning)
            if session.subtask in (WATCH, DONE):
                self._rows.extend([still(self._last[-1])] * self._chunk)
            else:
                seen = Observation("", self._step * STEP, state, images)
                self._rows.extend(self.policy.act(PolicyRequest(seen, session.subtask, STEP, 0)))
        self._step += 1
        self._last = self._rows.popleft()
        return self._last

    def _say(self, level: int, line: str) -> None:
        if line and line != self._said.get(level):
            self._log.append((level, f"step {self._step}: {line}"))
        self._said[level] = line


def converse(connection: socket.socket, start: Callable[[Path, Options], Crew]) -> None:
    """Answers each line of JSON with another, until the adapter hangs up or something fails."""
    with contextlib.suppress(ConnectionError), connection, contextlib.ExitStack() as stack:
        pilot = None
        for message in map(json.loads, stack.enter_context(connection.makefile("rb"))):
            reply: dict[str, Any] = {}
            try:
                if pilot is None:
                    pilot = Pilot(
                        start(Path(message["root"]), validate(Options, message["options"], "--adapter-kwargs"))
                    )
                    stack.callback(pilot.close)
                else:
                    if "begin" in message:
                        pilot.begin(validate(Beginning, message["begin"], "the evaluator's settings"))
                    images = dict(zip(CAMERAS, map(_picture, message["images"]), strict=True))
                    reply["action"] = pilot.act(images, np.array(message["state"])).tolist()
            except PrediMemError as error:
                _send(connection, {"error": " ".join(str(error).split()), "status": 1 + isinstance(error, InputError)})
                return
            _send(connection, reply | {"log": pilot.log})
            pilot.log.clear()


def _picture(packed: Mapping[str, Any]) -> Image:
    return np.frombuffer(base64.b64decode(packed["data"]), np.uint8).reshape(packed["shape"])


def _send(connection: socket.socket, reply: Mapping[str, Any]) -> None:
    connection.sendall(json.dumps(reply).encode() + b"\n")
