"""RoboMemArena's files, through import and export, to what the openpi add-on reads and tells."""

import importlib
import json
import random

import h5py
import numpy as np
import pytest

from predimem.core.config import validate
from predimem.core.seeds import gather_seeds, trained_on
from predimem.policy.layouts import Declaration
from predimem.policy.openpi_messages import pack, unpack
from predimem_official import tasks
from predimem_official.checkout import ROOT_VARIABLE
from support import REPOSITORY, SAMPLES
from support.export_episodes import export, read_export
from support.import_sources import imported, write_hdf5, write_subtask

FOLDER = "in/6_pour_sauce_dataset/subtask_data"


@pytest.fixture
def addon(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "openpi_addon")
    return importlib.import_module("predimem_openpi.run")


def test_gathered_seeds_are_exactly_those_given():
    draw = random.Random(0)
    for _ in range(50):
        episodes = [(draw.choice("ab"), draw.choice([None, *range(12)])) for _ in range(draw.randrange(20))]
        seeds = gather_seeds(episodes)
        assert all(trained_on(seeds, task, n) == ((task, n) in episodes) for task in "abc" for n in range(-1, 13))
    assert gather_seeds([("a", 3), ("a", 1), ("a", 2), ("a", 5), ("b", None)]) == {"a": ((1, 3), (5, 5))}


def test_the_export_has_the_benchmarks_own_values_and_its_seeds_reach_the_server(tmp_path, addon):
    for seed in (100, 101, 103):
        for order, name in enumerate(["pick_sauce", "pour_it"]):
            write_subtask(tmp_path / FOLDER / f"{name}_{order}_seed{seed}_task6.hdf5", 3 * order, keyframes=[1])
    with h5py.File(tmp_path / FOLDER / "pour_it_1_seed100_task6.hdf5", "r+") as file:
        file["data/demo_0/actions"][:, 6] = 2
    imported(tmp_path / "in", tmp_path / "data")
    export(tmp_path, robot=None)
    episode = read_export(tmp_path / "lerobot-v2.1")[0]
    np.testing.assert_allclose(episode["observation.state"][4], [0.04, 0, 1, np.pi, 0, 0, 0.03, -0.03], atol=1e-6)
    np.testing.assert_allclose(episode["action"], [[1, 0, 0, 0, 0, 0.2, 1]] * 6, atol=1e-6)
    assert episode["prompt"] == ["pick sauce"] * 3 + ["pour it"] * 3

    run = addon.describe_dataset(tmp_path / "lerobot-v2.1", "pi05")
    assert (run.robot, run.state_size, run.action_size, run.cameras) == ("panda", 8, 7, ("agentview", "eye_in_hand"))
    addon.claim(tmp_path / "run", run)
    # Resumed on other data, the model has seen both.
    sample = SAMPLES / "export-seeds-v1.json"
    (tmp_path / "lerobot-v2.1/meta/seeds.json").write_bytes(sample.read_bytes())
    addon.claim(tmp_path / "run", addon.describe_dataset(tmp_path / "lerobot-v2.1", "pi05"))
    told = validate(Declaration, unpack(pack(addon.read_run(tmp_path / "run").metadata(rtc=True)))["predimem"], "it")
    assert told.seeds == {"official/01": ((100, 101),), "official/06": ((100, 101), (103, 103))}
    assert (told.layout, told.rate, told.gripper, told.rtc) == ("libero", 20, "signed", False)


def test_a_checkout_gives_the_instruction_and_leaves_other_sources_alone(tmp_path, monkeypatch):
    monkeypatch.delenv(ROOT_VARIABLE, raising=False)
    write_subtask(tmp_path / FOLDER / "pour_it_0_seed100_task6.hdf5", 0, keyframes=np.array([1, 3], np.uint8))
    write_hdf5(tmp_path / "in/towel/episode_0.hdf5")
    report, _ = imported(tmp_path / "in", tmp_path / "data")
    assert ROOT_VARIABLE in json.dumps(report)
    assert "keyframe_indices are not frames of their file" in json.dumps(report["warnings"])

    entries = [{"task_id": n, "suite": "", "brief_description": f"Do job {n}."} for n in range(1, 27)]
    (tmp_path / "root/evaluation_benchmark/libero_fork").mkdir(parents=True)
    (tmp_path / "root" / tasks.FILE).parent.mkdir()
    (tmp_path / "root" / tasks.FILE).write_text(json.dumps({"tasks": entries}))
    monkeypatch.setenv(ROOT_VARIABLE, str(tmp_path / "root"))
    report, [episode, _] = imported(tmp_path / "in", tmp_path / "data")
    assert (report["redone"], report["unchanged"]) == (1, 1)
    assert (episode.info.instruction, episode.info.keyframes) == ("Do job 6.", (1,))


def test_the_released_policy_is_found_from_any_of_its_folders(tmp_path, addon):
    policy = tmp_path / "vla_alltask"
    with pytest.raises(addon.InputError, match="no vla_alltask/params"):
        addon.find_released(tmp_path)
    (policy / "params").mkdir(parents=True)
    with pytest.raises(addon.InputError, match="norm_stats"):
        addon.find_released(tmp_path)
    (policy / "assets/any").mkdir(parents=True)
    (policy / "assets/any/norm_stats.json").touch()
    for folder in (tmp_path, policy, policy / "params"):
        assert addon.find_released(folder) == (policy, policy / "assets/any")
