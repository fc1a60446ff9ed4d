import numpy as np
import pytest

from predimem.core.errors import AnswerError, InputError
from predimem.core.settings import MemorySpec
from predimem.core.units import to_ns
from predimem.observation.skew import SkewMeter
from predimem.runtime.warm_up import warm_up_planner, warm_up_policy
from support.toy_robot import PROFILE


class Model:
    def __init__(self, shape=(50, 2)):
        self.calls, self._shape = [], shape

    def reset(self):
        self.calls.append("reset")

    def act(self, request):
        self.calls.append(sorted(request.observation.images))
        return np.full(self._shape, 99.0)

    def plan(self, query):
        self.calls.append(len(query.recent))
        raise AnswerError("prose")


def test_a_model_is_called_once_and_forgets_it():
    policy, planner = Model(), Model()
    warm_up_policy(policy, PROFILE, None)
    warm_up_planner(planner, PROFILE, MemorySpec())
    assert (policy.calls, planner.calls) == ([sorted(PROFILE.camera_names), "reset"], [5, "reset"])


def test_a_policy_for_another_robot_is_refused_before_any_motion_with_both_shapes():
    with pytest.raises(InputError, match=r"shape \(50, 7\), and the robot needs \(steps, 2\)"):
        warm_up_policy(Model((50, 7)), PROFILE, [])


@pytest.mark.parametrize(
    ("offset", "warning"),
    [(0.01, ""), (-0.06, "of b are -0.06 s off"), (0.06, "of b are +0.06 s off"), (3600, "+3600 s"), (None, "zero")],
)
def test_a_camera_whose_stamps_are_off_is_named(offset, warning):
    meter = SkewMeter(to_ns(1 / 30))
    for wall in to_ns(1e9) + to_ns(1 / 30) * np.arange(20):
        taken = int(wall) - to_ns(0.03)
        for camera, stamp in {"a": taken, "b": 0 if offset is None else taken + to_ns(offset), "c": taken}.items():
            meter.add(camera, stamp, int(wall))
    assert warning in meter.warning()
    assert bool(warning) == bool(meter.warning())
