"""`predimem generate` for the official suite, in a toy world. `test_official_real` has the real scenes."""

import json

import numpy as np
import pytest

from predimem.core.messages import DONE
from predimem.data.episode import open_dataset
from predimem.data.generated import seeds_from
from predimem.planner.checkpoint import READER
from predimem.planner.instruction_reader import InstructionReader
from predimem.policy.checkpoint import read_manifest
from predimem.training.policy.demonstrations import Demonstrations
from predimem.training.policy.recipe import choose_recipe
from predimem_official import tasks
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_official.environment import Benchmark
from predimem_official.expert.solutions import SOLUTIONS
from predimem_official.generation import source
from support.export_episodes import read_export
from support.fake_checkout import StandIn
from support.toy_kitchen import Kitchen, KitchenEnvironment

pytestmark = pytest.mark.usefixtures("inline_workers")
ONE = "generate --task official/3 --trials 1 --workers 1 --out data --json"


@pytest.fixture
def world(tmp_path, monkeypatch):
    stand_in, environment = StandIn(tmp_path), KitchenEnvironment()
    monkeypatch.setenv(ROOT_VARIABLE, str(stand_in.root))
    monkeypatch.setenv(PYTHON_VARIABLE, str(stand_in.python))
    monkeypatch.setattr(Benchmark, "start", lambda _: environment)
    return environment


def test_an_episode_is_labelled_and_exports_with_the_actions_and_pictures_of_its_states(cli, world, tmp_path):
    assert cli(ONE).returncode == 0
    (episode,) = open_dataset(tmp_path / "data")
    info = episode.info
    assert (info.seed, info.instruction) == (200, "Do [task] 3.")
    assert [span.subtask for span in info.subtasks] == [*(skill.text for skill in SOLUTIONS[3]), DONE]
    assert all(any(0 <= frame - span.start < 4 for frame in info.keyframes) for span in info.subtasks)
    assert json.loads(cli("dataset check data --json").stdout)["warnings"] == []

    assert cli("dataset export data --format lerobot-v2.1 --camera agentview --workers 1 --out export").returncode == 0
    (rows,) = read_export(tmp_path / "export")
    replayed = [world.reset(3, 200, 0, fast=True), *map(world.step, rows["action"][:-1])]
    assert rows["observation.state"] == pytest.approx(np.array([each.state for each in replayed]), abs=1e-4)
    assert rows["prompt"] == info.subtask_of_each_frame()
    heights = [picture[0, 0, 0] for picture in rows["agentview"]]
    assert heights == pytest.approx(100 * rows["observation.state"][:, 2], abs=3)


def test_the_arm_is_told_a_subtask_late_and_never_early(cli, world, tmp_path):
    cli(ONE)
    info = open_dataset(tmp_path / "data")[0].info
    assert [span.subtask for span in info.executed] == [span.subtask for span in info.subtasks]
    lags = [told.start - due.start for told, due in zip(info.executed, info.subtasks, strict=True)]
    assert min(lags) == 0
    assert max(lags) >= 5


def test_a_policy_learns_by_dagger_on_no_evaluation_seed_and_drives_only_the_panda(cli, world, tmp_path, monkeypatch):
    monkeypatch.setattr(Kitchen, "walls", False)  # a toy learner is clumsy
    (tmp_path / "toy.yaml").write_text(
        "{shape: {width: 32, channels: 4}, senses: {image: {width: 16, height: 16}}, batch: 32, warmup: 5, "
        "held_out: 0.3, rounds: [{episodes: 3, steps: 80}, {episodes: 1, driver: policy, steps: 20}]}"
    )
    train = "train policy --task official/3 --workers 1 --threads 1 --out policy --json"
    assert "start from --recipe builtin-panda" in cli(train).stderr
    scores = json.loads(cli(f"{train} --recipe builtin-panda --recipe toy.yaml").stdout)["rounds"][-1]["scores"]
    assert scores["error"] < scores["still_error"]
    assert world.seeds == [200, 201, 202, 203]
    assert read_manifest(tmp_path / "policy").seeds == {"official/03": ((200, 203),)}
    advice = cli(f"{train.removesuffix(' --json')} --recipe builtin-panda --recipe toy.yaml").stdout
    assert f"eval --suite official --planner oracle-panda --policy {tmp_path}/policy --seed 900000" in advice

    assert cli(f"{ONE} --policy policy").returncode == 0
    assert json.loads((tmp_path / "data" / "dataset.json").read_text())["policy"].startswith("policy ")
    assert "gives hand deltas, and the robot cobot_magic_sim takes joint targets" in cli("eval --policy policy").stderr
    assert "gives joint targets" in cli("generate --task official/3 --policy builtin").stderr


def test_a_policys_examples_from_a_dataset_are_its_own_states_and_actions(cli, world, tmp_path):
    cli(ONE)
    (episode,) = open_dataset(tmp_path / "data")
    shown, table = Demonstrations([episode], choose_recipe(["builtin-panda"], {})), episode.signals().states
    assert (len(shown.joints), len(shown.deltas)) == (8, 7)
    assert shown.examples.joints[3] == pytest.approx(table[6, :8])
    assert shown.examples.actions[3] == pytest.approx(table[6:16, 8:15])
    assert "start from --recipe builtin-panda" in cli("train policy data").stderr


def test_a_retold_instruction_is_read_although_the_planner_holds_none_of_its_words(cli, world, tmp_path):
    cli(ONE)
    (tmp_path / "toy.yaml").write_text(
        "{cameras: [agentview], looks: 1, retold: {official/03: Fill the basket.}, vision: {steps: 2, batch: 2}, "
        "language: {steps: 2, batch: 1, width: 16, depth: 1, validations: 1}}"
    )
    advice = cli("train planner data --recipe toy.yaml --threads 1 --out planner").stdout
    assert "--suite official --policy builtin-panda --seed 900000" in advice  # the protocol's seed must choose nothing
    assert InstructionReader.load(tmp_path / "planner" / READER).read("do [task] 3") == "Fill the basket."
    assert not [file for file in (tmp_path / "planner").glob("*.*") if b"[task]" in file.read_bytes()]


def test_a_failure_is_counted_and_never_replaced_by_an_evaluation_seed(cli, world, tmp_path):
    first, forbidden, second, third, *_ = seeds_from(800_104)
    world.faults = {first: "fallen", second: "unscored"}
    made = json.loads(cli(f"{ONE} --seed {first}").stdout)
    assert (forbidden, world.seeds) == (104, [first, second, third])
    assert (made["all"]["yield"], open_dataset(tmp_path / "data")[0].info.seed) == (33.3, third)
    assert list(made["all"]["reasons"]) == ["the cream cheese is out of reach", "the scorer does not award stage 2"]


def test_a_task_that_never_succeeds_gives_an_error_and_no_episode(cli, world, tmp_path):
    world.faults = dict.fromkeys(seeds_from(200), "fallen")
    done = cli(ONE)
    assert (done.returncode, list(tmp_path.glob("data/*.episode"))) == (1, [])
    assert "8 rollouts failed, the last with: the cream cheese is out of reach" in done.stderr


def test_an_old_mujoco_is_named(cli, world):
    world.versions["mujoco"] = "2.3.2"
    done = cli(ONE)
    assert (done.returncode, world.seeds) == (2, [])
    assert "has MuJoCo 2.3.2, which is too old" in done.stderr


def test_states_are_drawn_only_in_the_checkout_that_made_them(cli, world, tmp_path, monkeypatch):
    def complaint():
        source.scenes_digest.cache_clear()
        return json.loads(cli("dataset check data --json").stdout)["warnings"][0]

    cli(ONE)
    with (Benchmark.find().checkout.root / tasks.FILE).open("a") as file:
        file.write(" ")
    assert "has other scenes than it was generated in" in complaint()
    monkeypatch.delenv(ROOT_VARIABLE)
    assert f"set {ROOT_VARIABLE} (docs" in complaint()
