"""The official suite on the ROS graph, against the stand-in checkout."""

import contextlib

from aloha_bringup import simulation
from predimem.planner.none import NoPlanner
from predimem_cli.official.setting import prepare
from predimem_official.episode import play
from predimem_official.models import load_policy
from support.fake_checkout import StandIn, wander
from support.live_graph import running, story
from support.openpi_server import Peer

TASK = "official/03"


def test_the_graph_gives_the_evaluations_actions_and_survives_a_crash(tmp_path):
    stand_in, folder = StandIn(tmp_path), tmp_path / "run"
    stand_in.break_at({8: "die"})
    simulation.claim_folder(folder)
    with contextlib.ExitStack() as stack:
        peer, benchmark = stack.enter_context(Peer(wander)), stand_in.benchmark(22)
        setting = prepare(benchmark, planner=None, policy=peer.url)
        live = stack.enter_context(running(setting.graph(), folder))

        crashed = live.run(task=TASK, seed=8)
        assert (crashed.outcome, crashed.scored) == ("fault", False)
        assert "killed by signal 9" in crashed.reason

        stand_in.forget()
        result = live.run(task=TASK, seed=7)
        actions = stand_in.actions()
        stand_in.forget()
        environment, policy = stack.enter_context(contextlib.closing(benchmark.start())), load_policy(peer.url, 5)
        stack.callback(policy.reset)
        alone = play(
            benchmark, environment, (TASK, 7), NoPlanner(), policy, method=live.plan.method, profile=setting.profile
        )
    assert (result.outcome, len(actions)) == ("success", 32)
    assert (story(result), actions) == (story(alone), stand_in.actions())
