"""Which subtasks a policy can read, and which belong to a task, known without loading a model."""

from collections.abc import Callable

from predimem.core.errors import ModelError
from predimem.monitor.vocabulary import Vocabulary
from predimem.policy.checkpoint import read_manifest
from predimem.policy.loading import choose
from predimem_arena import models
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.catalogue import get_task


def vocabularies(policy: str | None, *, arena: bool) -> Callable[[str], Vocabulary]:
    """By task. `policy` is None if there is none on this machine; outside the arena a task is any instruction."""
    trained = Vocabulary()
    if policy and models.is_learned_policy(policy):
        manifest = read_manifest(choose(policy).folder)
        trained = Vocabulary(manifest.texts, manifest.can_read)
    skills = policy and policy.strip().lower() == "skills"

    def of_task(name: str) -> Vocabulary:
        task = get_task(name)
        readable = (lambda text: _is_skill(task.scene, text)) if skills else trained.readable
        # Every story's, so that the list does not give the hidden fact away.
        texts = {text for fact in range(len(task.facts)) for text in task.subtasks(fact)}
        return Vocabulary(tuple(sorted(filter(readable, texts))), readable)

    return of_task if arena else lambda _: trained


def _is_skill(scene: Scene, text: str) -> bool:
    try:
        parse(scene, text)
    except ModelError:
        return False
    return True
