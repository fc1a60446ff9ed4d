"""Instructions in other words, and with other meanings."""

import pytest

from predimem.core.errors import InputError
from predimem.planner.words import plain_words
from predimem.runtime.registry import find_tasks
from predimem.training.paraphrases import Paraphrases
from predimem_arena.tasks.catalogue import get_suite, get_task
from predimem_arena.tasks.rewordings import rewordings
from support.arena_rollouts import PROFILE, play

VARIANTS = [task.name for task in get_suite("variants")]


def test_reword_changes_only_the_words_and_names_a_task_that_has_none():
    suite, _ = find_tasks(["arena/25"], "twins", reword=True)
    world, own = suite.world(PROFILE), get_task("arena/25").instruction(0)
    assert {world.reset("arena/25", seed).instruction for seed in range(3)} == set(rewordings()[own])
    assert len(find_tasks(None, "arena", reword=True)[1]) == 26
    with pytest.raises(InputError, match="no wordings for marathon/fetch"):
        find_tasks(["marathon/fetch"], None, reword=True)


def test_every_shipped_instruction_has_paraphrases_to_train_on():
    tasks = [task for suite in ("arena", "twins", "variants", "marathon") for task in get_suite(suite)]
    told = {part.instruction for task in tasks for story in task.listed for part in story.parts}
    paraphrases = Paraphrases({}, ())
    assert [text for text in told if len(paraphrases.of(text)) < 3] == []


def test_hardly_any_wording_of_the_test_set_is_one_of_trainings():
    paraphrases = Paraphrases({}, ())
    trained = {words for text in rewordings() for each in paraphrases.of(text) for words in each}
    tested = [plain_words(text) for texts in rewordings().values() for text in texts]
    assert sum(words in trained for words in tested) < 0.05 * len(tested)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_differs_from_its_original_in_words_and_steps_alone(name):
    variant, original = get_task(name), get_task(name[:8])
    assert variant.scene is original.scene
    for story in variant.stories:
        assert not any(story.instruction == own.instruction or story.steps == own.steps for own in original.stories)


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_the_oracle_carries_a_variant_out(name):
    assert play(name, 3).result.success
