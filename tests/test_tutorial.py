"""docs/teaching.md, with its own files and commands, at the smallest size at which each does its job."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aloha_bringup import profiles, robot
from predimem.core.config import read_config
from predimem.core.profile import ImageSize
from predimem.data.episode import open_dataset
from predimem.data.episode_info import NoteLabel, Span
from predimem.data.robot_task import TeachingTask
from predimem.training.policy.recipe import choose_recipe
from predimem.training.recipe import Recipe
from predimem_arena.sim.placement import draw_fact
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_cli.main import app
from support.scripted_console import add_episode

PAGE = (Path(__file__).parents[1] / "docs" / "teaching.md").read_text()
SIMULATED, REAL = PAGE.split("\n## On the real robot\n")
SMALLER = {
    "record": "--episodes 2 --profile light.json",
    "train planner": "--recipe tiny.yaml --threads 1",
    "train policy": "--recipe tiny-policy.yaml --camera cam_high --threads 1",
    "eval": "--trials 1 --workers 1 --profile light.json",
}
TINY_RECIPE = """
image: {width: 32, height: 32}
vision: {merge: 2, width: 8, depth: 1, steps: 3, batch: 8}
language: {width: 16, depth: 1, heads: 2, steps: 3, batch: 1}
"""


def commands(text):
    return [shlex.split(line) for line in re.findall(r"^predimem (.+)$", text, re.MULTILINE)]


@pytest.fixture(autouse=True)
def _saved_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(FILES_VARIABLE, "")
    for text, name in re.findall(r"```yaml\n(# (\S+)\n.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text)


def run(words):
    arguments = [*words, *SMALLER.get(words[0], SMALLER.get(" ".join(words[:2]), "")).split(), "--json"]
    if words[0] == "record":  # it takes over the signals and the environment
        command = [sys.executable, "-m", "predimem_cli", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.slow
def test_the_tutorial_leads_from_teleoperation_to_models_that_run():
    shipped = profiles.find_profile(profiles.DEFAULT)
    light = {
        "cameras": shipped.cameras[:1],
        "image": ImageSize(width=64, height=48),
        "rates": shipped.rates.model_copy(update={"command": 25, "camera": 5}),
        "timeouts": shipped.timeouts.model_copy(update={"recovery": 180}),
    }
    Path("light.json").write_text(shipped.model_copy(update=light).model_dump_json())
    Path("tiny.yaml").write_text(TINY_RECIPE)
    Path("tiny-policy.yaml").write_text("rounds: [{steps: 3}]")
    # `sim` gives what `eval` does, as test_graph_learned_models.py shows. test_record.py has the takeovers.
    teaching = (words for words in commands(SIMULATED.partition("## 7.")[0]) if words[0] != "sim")
    recorded, _, checked, _, trained, scored = map(run, teaching)

    task = get_task("put-back.yaml")
    assert [episode["outcome"] for episode in recorded["episodes"] if not episode["discarded"]] == ["success"] * 2
    for episode in open_dataset(Path("data")):
        info = episode.info
        assert (info.task, info.facts) == (task.name, ())
        assert tuple(span.subtask for span in info.subtasks) == task.subtasks(draw_fact(task, info.seed))
    assert [len(episode["keyframes"]) >= 4 for episode in checked["episodes"]] == [True, True]
    assert (list(scored["tasks"]), scored["trials"]) == ([task.name], 1)
    assert scored["episodes"][0]["decisions"]
    assert trained["rounds"][0]["examples"] > 50


@pytest.mark.parametrize("words", commands(PAGE), ids=lambda words: " ".join(words[:2]))
def test_each_command_has_the_options_that_the_page_gives_it(words):
    assert CliRunner().invoke(app, [*words, "--help"]).exit_code == 0


def test_the_notes_file_labels_the_tutorials_episodes():
    Path("data").mkdir()
    subtasks = get_task("put-back.yaml").subtasks(1)
    add_episode(Path("data"), subtasks=[Span(start=2 * at, subtask=text) for at, text in enumerate(subtasks)])
    run(next(words for words in commands(REAL) if words[1] == "label"))
    assert open_dataset(Path("data"))[0].info.notes == (NoteLabel(frame=2, text="bottle from: right tray"),)


def test_the_other_files_are_valid():
    read_config(Recipe, Path("recipe.yaml"), "the recipe")
    choose_recipe(["policy.yaml"], {})
    real = read_config(TeachingTask, Path("real-put-back.yaml"), "the task")
    assert {real.subtasks_of(seed)[2] for seed in (0, 1)} == {
        f"put the bottle on the {s} tray" for s in ("left", "right")
    }
    assert set(robot.subtasks_in("real-put-back.yaml")) == {*real.subtasks_of(0), *real.subtasks_of(1)}
    assert not [*robot.subtasks_in("put-back.yaml"), *robot.subtasks_in("Put it back.")]
    assert robot.check_instruction("real-put-back.yaml") == real.instruction == get_task("put-back.yaml").instruction(0)
