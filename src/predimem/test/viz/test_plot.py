import pytest
from PIL import Image
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem.core.intervals import wilson
from predimem.evaluation.folder import crashed
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Report
from predimem.runtime.registry import find_suite
from predimem_arena.tasks.catalogue import get_suite
from predimem_cli.commands import plot
from predimem_cli.main import app

METHOD = Evaluate.prepare(find_suite(), find_profile("cobot_magic_sim"), "oracle", "skills").method


def write_run(folder, wins):
    """Of ten seeds of each task."""
    episodes = [
        crashed((task, seed), "").model_copy(update={"success": seed < won, "outcome": "timeout", "stages": ("x",)})
        for task, won in wins.items()
        for seed in range(10)
    ]
    folder.mkdir()
    Report.build(episodes, METHOD).save(folder)
    return folder


@pytest.fixture
def drawn(monkeypatch):
    def draw(*arguments):
        figures, save = [], plot.save
        monkeypatch.setattr(plot, "save", lambda figure, path: (figures.append(figure), save(figure, path)))
        CliRunner().invoke(app, ["plot", *map(str, arguments)], catch_exceptions=False)
        return figures[0].axes[0].lines

    return draw


def test_each_speed_is_a_point_with_its_interval_above_the_line_of_chance(tmp_path, drawn):
    names = [task.name for task in get_suite("shell-speeds")]
    run = write_run(tmp_path / "a=b", dict(zip(names, (9, 10, 7, 5, 3), strict=True)) | {"arena/01": 0})
    line, *bars, chance = drawn(run, "--against", "speed", "--out", tmp_path / "new" / "p.png")
    assert line.get_xydata().tolist() == [[0.5, 90], [1, 100], [1.5, 70], [2, 50], [3, 30]]
    assert tuple(bars[-1].get_ydata()) == wilson([1] * 3 + [0] * 7)
    assert (line.get_label(), round(chance.get_ydata()[0])) == ("oracle", 33)
    assert Image.open(tmp_path / "new" / "p.png").size == (720, 432)


def test_runs_of_one_label_make_a_line(tmp_path, drawn):
    good, bad = write_run(tmp_path / "good", {"t": 9}), write_run(tmp_path / "bad", {"t": 2})
    runs = [f"a@200={bad}", f"$b^$@0={bad}", f"a@0={good}"]
    lines = drawn(*runs, "--against", "Delay, ms", "--out", tmp_path / "p.svg")
    assert [list(line.get_ydata()) for line in lines if line.get_label()[0] != "_"] == [[90, 20], [20]]


@pytest.mark.parametrize(
    ("runs", "against", "name", "words"),
    [
        (["{}"], "delay", "p.png", "no place on the axis"),
        (["{}"], "speed", "p.png", "no scored episode of the suite shell-speeds"),
        (["a@soon={}"], "delay", "p.png", "must be a number"),
        (["a@1={}", "a@1.0={}"], "delay", "p.png", "second point at 1"),
        (["a@1={}"], "delay", "p.doc", "end its name with .png"),
    ],
)
def test_what_cannot_be_drawn_is_refused(tmp_path, drawn, runs, against, name, words):
    run = write_run(tmp_path / "run", {"t": 9})
    with pytest.raises(InputError, match=words):
        drawn(*(text.format(run) for text in runs), "--against", against, "--out", tmp_path / name)
    assert list(tmp_path.iterdir()) == [run]
