"""The keyboard leader, on Piper's model."""

import numpy as np
import pytest

from aloha_bringup import profiles
from piper_driver import geometry
from piper_driver.model import PiperModel
from predimem.core.errors import InputError
from predimem.core.messages import JointReading
from predimem.core.units import to_ns
from predimem.motion.jog import JogLeader
from predimem_arena.sim import kinematics

SIMULATED = profiles.find_profile("cobot_magic_sim")


def jog(keys, ticks):
    """The right hand's poses and its gripper's openings, with one key typed in each of the first ticks."""
    start = np.concatenate([[*kinematics.inverse(arm, kinematics.neutral(arm)), geometry.OPEN] for arm in (0, 1)])
    leader, sent = JogLeader(SIMULATED, PiperModel(), always=True), []
    for tick in range(ticks):
        leader.receive(JointReading(to_ns(0.02) * tick, start), 0)
        leader.press(keys[tick : tick + 1])
        sent += leader.step(0)
    assert all(np.allclose(reading.positions[:7], start[:7]) for reading in sent)
    return np.array([[*kinematics.pose_of(1, reading.positions[7:]), reading.positions[13]] for reading in sent])


def test_keys_move_one_hand_along_the_tables_axes_and_then_fall_silent():
    poses = jog("iijug", 100)
    assert poses[-1] - poses[0] == pytest.approx([0.02, 0.01, 0.01, 0, 0, -geometry.OPEN], abs=1e-6)
    assert len(poses) == 55


@pytest.mark.parametrize("key", "ioh")
def test_a_held_key_stops_at_the_table_and_at_the_arms_reach(key):
    poses = jog(key * 300, 330)
    assert np.ptp(poses[-50:], axis=0).max() < 1e-9
    assert poses[:, 2].min() > -0.003
    assert np.abs(np.diff(poses[:, :3], axis=0)).max() < 0.003


def test_a_robot_with_other_joints_is_refused():
    with pytest.raises(InputError, match="arms of six joints and a gripper, and panda has others"):
        JogLeader(profiles.find_profile("panda"), PiperModel(), always=True)
