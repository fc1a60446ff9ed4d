"""The official suite on the ROS graph, against the stand-in checkout."""

import contextlib

import pytest

from aloha_bringup import simulation
from aloha_bringup.graph_plan import claim_folder
from support.fake_checkout import StandIn, wander
from support.live_graph import running, story
from support.openpi_server import Peer

TASK = "official/03"


@pytest.mark.lockstep
def test_the_graph_gives_the_evaluations_actions_and_survives_a_crash(tmp_path):
    stand_in, folder = StandIn(tmp_path), tmp_path / "run"
    stand_in.break_at({8: "die"})
    claim_folder(folder)
    with contextlib.ExitStack() as stack:
        peer = stack.enter_context(Peer(wander))
        plan = simulation.prepare(
            stand_in.suite(22), planner=None, policy=peer.url, memory="keyframes", clock="lockstep", profile=None
        )
        live = stack.enter_context(running(plan, folder))

        crashed = live.run(task=TASK, seed=8)
        assert (crashed.outcome, crashed.scored) == ("fault", False)
        assert "killed by signal 9" in crashed.reason

        stand_in.forget()
        result = live.run(task=TASK, seed=7)
        actions = stand_in.actions()
        stand_in.forget()
        stack.callback(plan.work.load()[1].reset)
        alone = plan.work((TASK, 7)).result
    assert (result.outcome, len(actions)) == ("success", 32)
    assert (story(result), actions) == (story(alone), stand_in.actions())
