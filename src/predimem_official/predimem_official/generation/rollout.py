"""One episode in the fast environment, with the oracle naming the subtasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from predimem.core.messages import DONE
from predimem.core.units import Array
from predimem_official.environment import Environment, Standing
from predimem_official.expert.teacher import Oracle, label
from predimem_official.policies import still
from predimem_official.protocols import PAPER, RATE
from predimem_official.snapshot import Snapshot

PATIENCE = 15 * RATE  # steps for one subtask
RUN_OUT = 2 * RATE  # steps after the last
# A planner that never saw the arm wait for it would learn to name a subtask only once the arm has begun it.
LAGS = (0, 0, 0, 1, 1, 1, 2, 2, 3, 5)

Driver = Callable[[Standing, str, int], Array]  # from the state, the subtask and the step's number to the next actions


def expert(standing: Standing, subtask: str, step: int) -> Array:
    return label(Snapshot(standing.values), subtask, PAPER.chunk)


@dataclass
class Rollout:
    """For each step: what was seen, the subtask that was due, and the action that followed."""

    standings: list[Standing] = field(default_factory=list)
    subtasks: list[str] = field(default_factory=list)
    executed: list[str] = field(default_factory=list)  # what the driver was told
    actions: list[Array] = field(default_factory=list)
    retries: list[int] = field(default_factory=list)  # the steps at which an item was lost
    failure: str = ""


def roll_out(
    environment: Environment, task: int, seed: int, driver: Driver = expert, lags: Sequence[int] = LAGS
) -> Rollout:
    """It succeeds if every post-condition came to hold, and upstream's scorer has awarded every stage.

    Args:
        lags: From these are drawn the calls for which the driver is still told a subtask that is done.
    """
    standing, oracle, rollout = environment.reset(task, seed, PAPER.steps, fast=True), Oracle(task), Rollout()
    rng, rows = np.random.default_rng([task, seed, 1]), list[Array]()
    since, said, lag = 0, "", 0
    for step in range(PAPER.steps):
        now, index, retries = Snapshot(standing.values), oracle.index, oracle.retries
        oracle.update(now)
        since = since if oracle.index == index else step
        rollout.retries += [step] * (oracle.retries - retries)
        if not rows:
            if item := oracle.out_of_reach(now):
                rollout.failure = f"the {item} is out of reach"
                return rollout
            if said != oracle.subtask:
                said, lag = (said, lag - 1) if lag else (oracle.subtask, int(rng.choice(lags)))
            rows = [still(rollout.actions[-1][-1])] if said == DONE else list(driver(standing, said, step))
        rollout.standings.append(standing)
        rollout.subtasks.append(oracle.subtask)
        rollout.executed.append(said)
        rollout.actions.append(rows.pop(0))
        if step - since >= (RUN_OUT if oracle.subtask == DONE else PATIENCE):
            break
        standing = environment.step(rollout.actions[-1])
    if oracle.subtask != DONE:
        rollout.failure = f"no success at: {oracle.subtask}"
    elif item := oracle.misplaced(now):
        rollout.failure = f"the {item} did not stay in its place"
    elif standing.finished < len(environment.stages):
        rollout.failure = f"the scorer does not award stage {standing.finished + 1}"
    return rollout
