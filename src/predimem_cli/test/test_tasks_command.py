import json

from typer.testing import CliRunner

from predimem_cli.main import app


def run(line):
    result = CliRunner().invoke(app, line.split())
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_share_counts_stages_at_certified_moments():
    listed = json.loads(run("tasks --task arena/1 --task arena/10 --json"))
    basket = listed["tasks"]["arena/01"]
    assert (basket["subtasks"], basket["memory_share"]) == (4, 50)  # both puts; neither `watch` nor `done` counts
    assert [basket["stories"][1]["subtasks"][due] for due in basket["stories"][1]["certified"]] == [
        "put the cookies in the right basket",
        "put the sauce in the right basket",
    ]
    assert (listed["subtasks"], listed["memory_share"]) == (8, 75)


def test_a_named_task_is_told_story_by_story():
    lines = [" ".join(line.split()) for line in run("tasks --task arena/20").splitlines()]
    assert "arena/20: the microwave is empty" in lines
    assert {"2 close the microwave", "3 pick up the pudding (needs memory)"} <= set(lines)


def test_a_twin_needs_memory_in_every_story_and_not_only_in_those_that_are_compared():
    tasks = json.loads(run("tasks --suite twins --json"))["tasks"]
    assert all(story["certified"] for task in tasks.values() for story in task["stories"])
    assert [tasks[f"twins/{name}"]["memory_share"] for name in ("shell-game", "brush-plates")] == [100, 60]
