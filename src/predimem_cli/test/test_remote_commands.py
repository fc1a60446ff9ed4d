"""`predimem bench chunks`, and `predimem eval` with a policy server."""

import json

import numpy as np
import pytest

from aloha_bringup.profiles import find_profile
from predimem.evaluation.jobs import Evaluate
from predimem.runtime.registry import find_suite
from predimem_cli.commands.bench_chunks import chunks
from support.openpi_server import ALOHA, Peer, stay


def test_a_slow_policy_starves_no_tick_and_its_borders_are_smooth(capsys):
    chunks(seconds=10, as_json=True)
    ours = json.loads(capsys.readouterr().out)
    blocking, abrupt = ours["blocking"], ours["abrupt"]
    assert (ours["ticks"], ours["starved_ticks"], ours["borders"]) == (500, 0, 30)
    # The speed is even, so the two are equal but for the scatter of the policy's own samples.
    assert 0 < ours["border_step"] <= 1.01 * ours["inside_step"]
    assert blocking["starved_ticks"] / blocking["ticks"] == pytest.approx(0.3 / 0.8, abs=0.02)
    assert abrupt["border_step"] > 2 * abrupt["inside_step"]


def test_the_benchmark_sees_a_policy_that_is_too_slow(capsys):
    chunks(delay=0.8, seconds=5, as_json=True)
    assert json.loads(capsys.readouterr().out)["starved_ticks"] > 0


def test_a_server_that_fails_is_an_error_and_is_not_scored():
    def infer(request):
        return stay(request) if len(peer.requests) == 1 else {"actions": np.zeros((50, 7))}

    profile = find_profile("cobot_magic_sim")
    with Peer(infer) as peer:
        url = f"{peer.url}{ALOHA}&cameras=cam_high"
        result = Evaluate.prepare(find_suite(), profile, "none", url)(("arena/04", 0)).result
    assert (result.outcome, result.scored) == ("fault", False)
    assert "shape (50, 7)" in result.reason
    assert peer.requests[0]["images"]["cam_high"].any()
