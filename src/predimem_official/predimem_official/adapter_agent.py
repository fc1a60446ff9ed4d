"""Our side of the adapter: planner, memory and policy, on a schedule that no clock has a part in.

Every step is offered to the memory. Before each chunk the planner reads all that is new, and then the policy is asked.
"""

import base64
import contextlib
import json
import logging
import socket
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.errors import InputError, PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.messages import DONE, WATCH, Observation
from predimem.core.profile import Profile
from predimem.core.protocols import Planner, Policy, PolicyRequest
from predimem.core.seeds import trained_on
from predimem.core.settings import MAX_KEYFRAMES, MemoryKind, Settings
from predimem.core.units import Array, Image
from predimem.policy.loading import PolicySource
from predimem.runtime.inputs import read_prompt
from predimem.runtime.planner_session import LocalSession
from predimem.runtime.registry import find_planner, find_policy
from predimem_official.actions import delta_fault
from predimem_official.checkout import Checkout
from predimem_official.environment import CAMERAS
from predimem_official.policies import PandaSource, still
from predimem_official.protocols import LEADERBOARD, PAPER, RATE, STEP
from predimem_official.suite import OfficialSuite
from predimem_official.tasks import SUITE, OfficialTask, read_tasks

Log = list[tuple[int, str]]  # lines for the evaluator's log, each with its level


class AdapterOptions(Config):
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
class AdapterSetup:
    """All that outlasts an episode."""

    planner: Planner
    info: ModelInfo  # the planner's
    policy: PolicySource
    settings: Settings
    lifetime: float  # seconds for which a subtask stands while the planner's answers are malformed
    tasks: Mapping[str, OfficialTask]
    own_prompts: bool = False  # the evaluator's prompts stand, as the leaderboard's do for a policy with no planner

    @staticmethod
    def load(root: Path, options: AdapterOptions, profile: Profile) -> "AdapterSetup":
        suite = OfficialSuite(protocol=PAPER.name)  # the evaluator has the protocol, and says how long a chunk is
        tasks, planner = read_tasks(Checkout.find(root).root), find_planner(options.planner, suite)
        info = planner.info
        suite.planner_cameras(info, profile)
        policy = find_policy(options.policy, profile, suite)
        settings = Settings(memory=options.memory, spec=info.spec.capped(options.memory_capacity))
        own_prompts = not info.cameras and (root / LEADERBOARD.scorer[0]).exists()
        fitted = suite.fit_planner(planner.load(), info)
        return AdapterSetup(fitted, info, policy, settings, profile.timeouts.subtask, tasks, own_prompts)


class AdapterAgent:
    def __init__(self, setup: AdapterSetup) -> None:
        self._setup = setup
        self._planner = setup.planner
        self._policy = cache(lambda chunk: _with_chunk(setup.policy, chunk).load())
        self._episode: _AdapterEpisode | None = None
        self.log: Log = [
            (logging.INFO, f"planner {setup.info}, policy {setup.policy.info}, memory {setup.settings.memory}")
        ]

    def begin(self, beginning: Beginning) -> None:
        self.close()
        setup, name, seed = self._setup, f"{SUITE}/{beginning.task_id or 0:02d}", beginning.current_seed
        # The evaluator's prompts differ from one version to the next, and a planner knows only what it was trained on.
        if name in setup.tasks:
            instruction = read_prompt(beginning.prompt, "") if setup.own_prompts else setup.tasks[name].instruction
        else:
            name, instruction = "an unknown task", read_prompt(beginning.prompt, "")
            self.log.append((logging.WARNING, "the task is not known, so the planner gets the evaluator's own prompt"))
        self.log.append((logging.INFO, f"{name}, seed {seed}: {instruction}"))
        for role, model in (("planner", setup.info), ("policy", setup.policy.info)):
            if seed is not None and trained_on(model.seeds, name, seed):
                self.log.append((logging.WARNING, f"the {role} was trained on the seed {seed} of {name}"))
        self._planner.reset()
        session = LocalSession(self._planner, setup.settings, instruction, lifetime=setup.lifetime, pauses=False)
        policy = self._policy(beginning.replan_steps)
        self._episode = _AdapterEpisode(session, policy, beginning.replan_steps, self.log)

    def act(self, images: Mapping[str, Image], state: Array) -> Array:
        if self._episode is None:
            raise PrediMemError("the adapter sent a step before an episode; use the adapter of this release")
        return self._episode.act(images, state)

    def close(self) -> None:
        if self._episode:
            self._episode.policy.reset()
        self._episode = None


class _AdapterEpisode:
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
                rows = np.asarray(self.policy.act(PolicyRequest(seen, session.subtask, STEP, 0)), np.float64)
                if fault := delta_fault(rows) or "the policy sent no actions" * (not len(rows)):
                    raise PrediMemError(fault)
                self._rows.extend(rows[: self._chunk])
        self._step += 1
        self._last = self._rows.popleft()
        return self._last

    def _say(self, level: int, line: str) -> None:
        if line and line != self._said.get(level):
            self._log.append((level, f"step {self._step}: {line}"))
        self._said[level] = line


def converse(connection: socket.socket, profile: Profile) -> None:
    """Answers each line of JSON with another, until the adapter hangs up or something fails."""
    with contextlib.suppress(ConnectionError), connection, contextlib.ExitStack() as stack:
        agent = None
        for message in map(json.loads, stack.enter_context(connection.makefile("rb"))):
            reply: dict[str, Any] = {}
            try:
                if agent is None:
                    options = validate(AdapterOptions, message["options"], "--adapter-kwargs")
                    agent = AdapterAgent(AdapterSetup.load(Path(message["root"]), options, profile))
                    stack.callback(agent.close)
                else:
                    if "begin" in message:
                        agent.begin(validate(Beginning, message["begin"], "the evaluator's settings"))
                    images = dict(zip(CAMERAS, map(_picture, message["images"]), strict=True))
                    reply["action"] = agent.act(images, np.array(message["state"])).tolist()
            except PrediMemError as error:
                _send(connection, {"error": " ".join(str(error).split()), "status": 1 + isinstance(error, InputError)})
                return
            _send(connection, reply | {"log": agent.log})
            agent.log.clear()


def _with_chunk(policy: PolicySource, chunk: int) -> PolicySource:
    return replace(policy, chunk=chunk) if isinstance(policy, PandaSource) else policy


def _picture(packed: Mapping[str, Any]) -> Image:
    return np.frombuffer(base64.b64decode(packed["data"]), np.uint8).reshape(packed["shape"])


def _send(connection: socket.socket, reply: Mapping[str, Any]) -> None:
    connection.sendall(json.dumps(reply).encode() + b"\n")
