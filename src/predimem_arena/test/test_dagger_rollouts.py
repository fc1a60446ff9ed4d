"""The labels of DAgger's expert."""

import numpy as np
import pytest

from aloha_bringup.profiles import DEFAULT, find_profile
from predimem.training.policy.recipe import choose_recipe
from predimem_arena.generation.dagger.rollouts import ArenaDagger

DAGGER = ArenaDagger(find_profile(DEFAULT))


class Stalled:
    def reset(self):
        pass

    def act(self, request):
        return np.tile(request.observation.joints, (30, 1))


def test_the_expert_does_a_task_with_a_person_and_its_labels_have_the_profiles_zeros():
    examples, pixels = DAGGER.roll_out("twins/brush-plates", range(1), choose_recipe(["blind"], {}), None)
    assert (examples.successes, pixels.shape[:2]) == (1, (len(examples), 0))
    lead = examples.actions[:, 0] - examples.joints
    assert np.median(lead, axis=0)[~DAGGER.profile.is_gripper] == pytest.approx(0, abs=0.005)


def test_the_expert_takes_over_from_a_learner_that_stalls_and_that_is_no_success():
    examples, _ = DAGGER.roll_out("twins/shell-game", range(1), choose_recipe(["blind"], {}), Stalled())
    moved = np.abs(examples.joints - examples.joints[0]).max(axis=1) > 0.2
    assert 9 < examples.times[moved][0] - examples.times[0] < 12
    assert examples.successes == 0
