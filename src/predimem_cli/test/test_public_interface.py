import re

import numpy as np
import pytest

import predimem
from predimem_arena.tasks.catalogue import get_task
from predimem_cli.main import app
from support import REPOSITORY

MANUAL = (REPOSITORY / "docs" / "extending.md").read_text()
PICTURE = np.zeros((32, 32, 3), np.uint8)


class Keeper:
    """Keeps each window's last frame."""

    def reset(self):
        self.queries = []

    def plan(self, query):
        self.queries.append(query)
        return predimem.Answer(f"step {len(self.queries)}", (predimem.Nomination(query.recent[-1].number),))


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, program = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)[:2]
    app(command.split()[1:], standalone_mode=False)
    capsys.readouterr()
    exec(program, {})  # noqa: S102
    said = tuple(line.split("  ")[1] for line in capsys.readouterr().out.splitlines())
    # The recording ends at the teacher's `done`, which may fall inside a window.
    assert said[:5] in [get_task("arena/01").subtasks(fact)[:5] for fact in (0, 1)]


def test_the_manual_has_every_public_name():
    assert all(getattr(predimem, name) and f"`{name}" in MANUAL for name in predimem.__all__)


def test_a_planner_of_ones_own_sees_every_frame_once_at_any_rate():
    director = predimem.Director(planner := Keeper())
    for _ in range(2):
        director.start("Count.")
        picture, said = PICTURE.copy(), []
        for tick in range(61):
            picture[:] = tick
            said.append(director.step({"any": picture}, 1000 + tick / 30))
        seen = [int(frame.images["any"][0, 0, 0]) for query in planner.queries for frame in query.recent]
        assert seen == list(range(0, 61, 6))
        assert said == ["step 1"] * 30 + ["step 2"] * 30 + ["step 3"]
        assert director.keyframes == (0, 5, 10)


@pytest.mark.parametrize(
    ("images", "time", "words"),
    [
        ({"any": PICTURE}, 4.0, "must not go back"),
        ({"any": PICTURE}, float("nan"), "must be in seconds"),
        ({"any": PICTURE[..., 0]}, 6.0, "height, width, 3"),
    ],
)
def test_bad_input_is_named_and_the_episode_goes_on(images, time, words):
    director = predimem.Director(Keeper())
    with pytest.raises(predimem.InputError, match="call `start`"):
        director.step({"any": PICTURE}, 5.0)
    director.start("Count.")
    director.step({"any": PICTURE}, 5.0)
    with pytest.raises(predimem.InputError, match=words):
        director.step(images, time)
    assert director.step({"any": PICTURE}, 5.1) == "step 1"


def test_only_the_pictures_that_become_frames_are_resized(monkeypatch):
    resized = []
    monkeypatch.setattr("predimem.runtime.inputs.resize", lambda image, *size: resized.append(size) or image)
    director = predimem.Director(Keeper())
    director.start("Count.")
    for tick in range(31):
        director.step({"any": PICTURE}, tick / 30)
    assert len(resized) == 6
    with pytest.raises(predimem.InputError, match="height, width, 3"):
        director.step({"any": PICTURE[..., 0]}, 1.01)
