"""Whatever starts workers leaves room for a large planner in each. Here the shipped one counts as large."""

import json

import pytest

from predimem.core.jobs import cluster
from predimem.evaluation import worker_count
from predimem_cli.experiment.agenda import Agenda
from predimem_cli.main import app


class StartedError(Exception):
    """Carries the number of workers."""


@pytest.fixture(autouse=True)
def _room_for_three(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(worker_count, "SMALL_MODEL", 0)
    monkeypatch.setattr(worker_count, "usable_cores", lambda: 16)
    monkeypatch.setattr(worker_count, "usable_memory", lambda: 3.5 * worker_count.PROCESS)


def started(line):
    with pytest.raises(StartedError) as stop:
        app(line.split(), standalone_mode=False)
    return stop.value.args[0]


@pytest.mark.parametrize(("options", "room"), [("", 3), ("--workers 9", None), ("--planner oracle", None)])
def test_a_cluster_asks_each_node_for_its_room(monkeypatch, options, room):
    def open_cluster(site):
        raise StartedError(site._room and site._room())

    monkeypatch.setattr(cluster, "check_address", lambda _: None)
    monkeypatch.setattr(cluster.Cluster, "open", open_cluster)
    assert started(f"eval --task arena/04 --trials 1 --ray 127.0.0.1:1 {options}") == room


@pytest.mark.parametrize(("planner", "workers"), [("builtin", 3), ("none", 16)])
def test_an_experiment_counts_with_its_largest_planner(tmp_path, monkeypatch, planner, workers):
    def run(agenda, count, say):
        raise StartedError(count)

    monkeypatch.setattr(Agenda, "run", run)
    arms = {"reference": {"planner": "oracle"}, "other": {"planner": planner}}
    (tmp_path / "study.json").write_text(json.dumps({"tasks": ["arena/04"], "arms": arms}))
    assert started("experiment study.json --out study") == workers
