"""`predimem official wording`."""

import shutil

import pytest
from typer.testing import CliRunner

from predimem.core.errors import InputError
from predimem.planner.checkpoint import describe_checkpoint, open_checkpoint
from predimem.planner.prompt import QWEN
from predimem.planner.tokens import PromptLayout
from predimem.training.recipe import choose_recipe
from predimem_cli.commands.official import app
from support import SAMPLES
from support.small_checkout import BUILDER, write_checkout

SAMPLE = SAMPLES / "checkpoint-v1"


def wording(root, out, *more):
    arguments = ["wording", "--official-root", root, "--out", out, *more]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return out


def test_the_file_is_a_recipe_with_the_builders_words_and_each_tasks_brief(tmp_path):
    recipe = choose_recipe(["paper", str(wording(write_checkout(tmp_path), tmp_path / "w.yaml"))], {})
    words = recipe.prompt
    assert (recipe.cameras, recipe.spec.period, recipe.memory) == (("agentview", "eye_in_hand"), 0.05, "votes")
    assert (words.system, words.task, words.closing) == ("Plan for 5 frames.", "Aim: ", "Reply.")
    assert [words.before_bank(count, 2) for count in (0, 3)] == [
        "\nFront, then hand.",
        "\nFront, then hand.Kept 3 in 6:",
    ]
    assert words.before_window(5, 2) == "New 5:"
    assert words.brief("Do job 7.") == "Job 7, at length.\nPlace: Table 7."
    assert words.brief("Do job 2.") == "Job 2, at length.\nPlace: Do  job 2."
    assert words.brief("Dance.") == "Dance."


def test_the_release_s_planner_for_all_tasks_is_found_and_a_broken_one_replaces_nothing(tmp_path):
    root, weights, out = write_checkout(tmp_path / "root"), tmp_path / "weights", tmp_path / "released.yaml"
    (weights / "vlm_task1").mkdir(parents=True)
    shutil.copytree(SAMPLE, weights / "vlm_tasks1to26_ckpt74500", ignore=shutil.ignore_patterns("tokenizer*"))
    checkpoint = open_checkpoint(wording(root, out, "--model", weights, "--processor", SAMPLE))
    assert (checkpoint.model.name, checkpoint.manifest.subtasks) == ("vlm_tasks1to26_ckpt74500", ())
    before = out.read_bytes()
    with pytest.raises(InputError, match=r"lacks tokenizer\.json"):
        wording(root, out, "--model", weights)
    assert (out.read_bytes(), list(tmp_path.glob(".*"))) == (before, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [("_build_messages", "build"), ("class Planner:", "class"), ("if kept:", "if len(kept) > 1:"), ("_views()}", "x}")],
)
def test_a_builder_that_cannot_be_followed_is_refused(tmp_path, old, new):
    with pytest.raises(InputError, match="cannot take the prompt from"):
        wording(write_checkout(tmp_path, BUILDER.replace(old, new)), tmp_path / "w.yaml")


def test_a_planner_on_the_file_reads_the_brief_and_can_name_its_seeds(tmp_path):
    out = wording(write_checkout(tmp_path), tmp_path / "w.yaml", "--model", SAMPLE)
    layout = PromptLayout(lambda text, _: list(text.encode()), open_checkpoint(out).manifest, QWEN, (1, 1))
    # With one token to a byte an image has no single placeholder, so the window is left empty.
    text = bytes(token.id for token in layout.prompt("Do job 7.", [], [])).decode()
    assert "user\nAim: Job 7, at length.\nPlace: Table 7.\nFront, then hand.New 0:Reply." in text
    out.write_text(out.read_text() + "seeds: {official/07: [[100, 199]]}\n")
    assert describe_checkpoint(out, "").seeds == {"official/07": ((100, 199),)}


def test_a_file_of_the_users_is_not_overwritten(tmp_path):
    (tmp_path / "mine.yaml").write_text("seed: 1\n")
    with pytest.raises(InputError, match="did not write it"):
        wording(write_checkout(tmp_path), tmp_path / "mine.yaml")
