"""One episode in the fast environment, with the oracle naming the subtasks."""

from collections.abc import Callable
from dataclasses import dataclass, field

from predimem.core.messages import DONE
from predimem.core.units import Array
from predimem_official.environment import Environment, Standing
from predimem_official.expert.teacher import Oracle, label
from predimem_official.policies import still
from predimem_official.protocols import PAPER, RATE
from predimem_official.snapshot import Snapshot

PATIENCE = 15 * RATE  # steps for one subtask
RUN_OUT = RATE  # steps after the last

Driver = Callable[[Standing, str], Array]  # from the state and the subtask to the next actions


def expert(standing: Standing, subtask: str) -> Array:
    return label(Snapshot(standing.values), subtask, PAPER.chunk)


@dataclass
class Rollout:
    """For each step: what was seen, the subtask that was due, and the action that followed."""

    standings: list[Standing] = field(default_factory=list)
    subtasks: list[str] = field(default_factory=list)
    actions: list[Array] = field(default_factory=list)
    retries: list[int] = field(default_factory=list)  # the steps at which an item was lost
    failure: str = ""


def roll_out(environment: Environment, task: int, seed: int, driver: Driver = expert) -> Rollout:
    """It succeeds if every post-condition came to hold, and upstream's scorer has awarded every stage."""
    standing, oracle, rollout = environment.reset(task, seed, PAPER.steps, fast=True), Oracle(task), Rollout()
    rows: list[Array] = []
    since = 0
    for step in range(PAPER.steps):
        now, index, retries, last = Snapshot(standing.values), oracle.index, oracle.retries, oracle.subtask
        oracle.update(now)
        since = since if oracle.index == index else step
        rollout.retries += [step] * (oracle.retries - retries)
        if not rows or oracle.subtask != last:
            if item := oracle.out_of_reach(now):
                rollout.failure = f"the {item} is out of reach"
                return rollout
            rows = (
                [still(rollout.actions[-1][-1])] if oracle.subtask == DONE else list(driver(standing, oracle.subtask))
            )
        rollout.standings.append(standing)
        rollout.subtasks.append(oracle.subtask)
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
