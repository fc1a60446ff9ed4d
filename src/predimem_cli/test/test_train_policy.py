"""`predimem train policy` with DAgger in the simulator, and the commands that take its checkpoint."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aloha_bringup import profiles, robot
from predimem.core.errors import InputError
from predimem.core.profile import ImageSize
from predimem.data.episode import open_dataset
from predimem.evaluation.jobs import Evaluate
from predimem.policy.checkpoint import read_manifest
from predimem.runtime.registry import find_suite
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.commands.evaluate import warn
from predimem_cli.main import app
from support.short_task import write_short_task

RECIPE = """
senses: {cameras: [cam_high], image: {width: 32, height: 16}}
shape: {channels: 4, width: 16, depth: 1}
batch: 16
rounds: [{episodes: 2, steps: 2}, {episodes: 1, driver: policy, steps: 2}]
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FILES_VARIABLE, "")


def run(line):
    return json.loads(CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False).stdout)


def test_the_expert_labels_its_own_rollouts_and_then_the_policys():
    short = " ".join(write_short_task(Path(), 20))
    Path("small.yaml").write_text(RECIPE)
    first, second = run("train policy --task short.yaml --recipe small.yaml --workers 1 --out policy")["rounds"]
    assert first["successes"] > second["successes"] == 0
    assert second["examples"] > first["examples"] + 30
    bench = run(f"bench policy --policy ./policy {short}")
    assert (bench["policy"]["reads_state"], bench["policy"]["seeds"]) == (False, {"lab/short": [[0, 2]]})
    assert bench["chunks"] > 30
    with pytest.raises(InputError, match="policy has seen only the simulator"):
        robot.prepare(planner="none", policy="./policy", memory="keyframes", profile="", emulate=False)


def test_a_single_pipers_episodes_teach_a_policy_on_its_own_cameras_and_export(inline_workers):
    small = profiles.find_profile("piper_emulated").model_copy(update={"image": ImageSize(width=32, height=32)})
    Path("piper.json").write_text(small.model_dump_json())
    Path("small.yaml").write_text("{shape: {channels: 4, width: 16, depth: 1}, batch: 16, rounds: [{steps: 2}]}")
    run("generate --task arena/10 --profile piper.json --trials 1 --workers 1 --out data")
    run("train policy data --recipe small.yaml --out policy")
    manifest = read_manifest(Path("policy"))
    assert (manifest.senses.cameras, manifest.joints) == (("cam_high", "cam_wrist"), small.joint_names)
    run("dataset export data --format lerobot-v2.1 --out exported")
    assert json.loads(Path("exported/meta/info.json").read_text())["features"]["action"]["shape"] == [7]


def test_the_builtin_policy_drives_a_planners_demonstration(inline_workers):
    run("generate --task arena/10 --policy builtin --trials 1 --camera cam_high --workers 1 --out data")
    (episode,) = open_dataset("data")
    assert episode.info.subtasks[-1].subtask == "done"
    assert len(episode.info.keyframes) >= 3
    assert json.loads(Path("data/dataset.json").read_text())["policy"].startswith("builtin ")
    with pytest.raises(InputError, match="policy"):
        run("generate --task arena/10 --trials 2 --camera cam_high --out data")


@pytest.mark.parametrize(
    ("planner", "tasks", "warning"),
    [
        ("oracle", ["arena/01", "arena/20", "twins/breakfast"], ""),
        ("none", ["arena/25"], "of arena/25, and will hold"),
        ("none", ["arena/01", "arena/02"], "of arena/01, nor on words of 1 more"),
    ],
)
def test_words_that_the_policy_will_refuse_are_named_before_a_run(capsys, planner, tasks, warning):
    warn(Evaluate.prepare(find_suite(), profiles.find_profile(profiles.DEFAULT), planner, "builtin"), tasks)
    told = capsys.readouterr().err
    assert warning in told if warning else not told


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train policy", "nothing to learn from"),
        ("train policy --suite core --camera cam_low", "cam_low"),
        ("train policy --suite core --recipe blnd", "did you mean 'blind'"),
        ("generate --policy idle", "unknown --policy"),
        ("bench policy --policy skills", "give a learned policy"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(line, words):
    with pytest.raises(InputError, match=words):
        run(line)
    assert not list(Path().rglob("*.json"))
