"""A lab's notes: from its task's file and marks, through labels.csv."""

import json

import pytest

from predimem.core.config import read_config
from predimem.core.errors import InputError
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Span
from predimem.data.labels.labeller import Labeller
from predimem.data.labels.task_notes import notes_of
from predimem.data.robot_task import TeachingTask
from support import SAMPLES
from support.scripted_console import add_episode

TASK = """
name: lab/put-back
instruction: Pour twice, then put the bottle back.
hidden: [{side: left}, {side: right}]
subtasks: [pick it up, pour, pour, "put it on the {side} tray"]
notes:
  - {known: "mug: red"}
  - {write: "pours: 0"}
  - {after: Pick it up, write: "from: {side} tray"}
  - {after: pour, write: "pours: +1"}
"""


def task(folder, text=TASK):
    (path := folder / "task.yaml").write_text(text)
    return read_config(TeachingTask, path, "the task")


def spans(*texts):
    return tuple(Span(start=10 * number, subtask=text) for number, text in enumerate(texts))


def notes(path):
    return [(note.frame, note.text) for note in StoredEpisode(path).info.notes]


def test_notes_follow_the_marks_until_a_person_edits_them(tmp_path):
    path = add_episode(tmp_path, subtasks=spans("pick it up"))
    labeller = Labeller(task=task(tmp_path))
    labeller.run(tmp_path, lambda *_: None)
    assert "not those of lab/put-back" in labeller.warnings[0]

    file = tmp_path / "labels.csv"
    rows = ["0.4,pour", "0.8,Pour", "1.2,put it on the right tray"]
    file.write_text(file.read_text("utf-8-sig") + "".join(f"a.episode,subtask,{row}\n" for row in rows))
    labeller.run(tmp_path, lambda *_: None)
    made = [(None, "mug: red"), (0, "pours: 0"), (2, "from: right tray"), (4, "pours: +1"), (6, "pours: +1")]
    assert notes(path) == made

    file.write_text(file.read_text("utf-8-sig").replace("0.40,from", "0.2,From") + "a.episode,failure,1.4,it slips\n")
    labeller.run(tmp_path, lambda *_: None)
    assert notes(path) == [*made[:2], (1, "from: right tray"), *made[3:]]
    assert StoredEpisode(path).info.failures == (7,)

    file.write_text(file.read_text("utf-8-sig") + "a.episode,remember,1,top drawer\n")
    with pytest.raises(InputError, match=r"row \d+: a note is a name, a colon and a value"):
        StoredEpisode(path)


def test_an_attempt_that_failed_is_not_counted(tmp_path):
    marked = spans("pick it up", "pour", "pick it up", "pour", "pour", "put it on the left tray")
    info = StoredEpisode(add_episode(tmp_path)).info.model_copy(update={"subtasks": marked, "failures": (21, 34)})
    assert [note.frame for note in notes_of(task(tmp_path), info) if note.text == "pours: +1"] == [40, 50]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("after: pour", "after: poor", "not one of the subtasks"),
        ("mug: red", "red", "colon"),
        ('{side} tray"}', '{x}"}', "neither"),
    ],
)
def test_a_slip_in_a_tasks_notes_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        task(tmp_path, TASK.replace(old, new))


def test_an_episode_of_version_3_opens():
    info = StoredEpisode(SAMPLES / "v3.episode").info
    assert (info.notes[0].text, info.instructions[-1].instruction) == (
        "lamp: red",
        "Name the colour that you watched.",
    )
    assert info.failures


def test_the_command_lists_edits_and_shows_a_named_memory(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert cli("notes", "kitchen", "Butter: [b]top drawer", "pours: +1").stdout.count("[b]top drawer") == 1
    assert "no note 'jam'" in cli("notes", "kitchen", "butter:", "jam:").stderr
    assert [note["key"] for note in json.loads(cli("notes", "kitchen", "--json").stdout)["notes"]] == [
        "butter",
        "pours",
    ]
    assert cli("notes").stdout == "kitchen\n"
    assert "did you mean 'kitchen'" in cli("notes", "kitchn").stderr
    cli("notes", SAMPLES / "memory-v1.json", "--pictures", tmp_path / "shown")
    assert [path.name for path in (tmp_path / "shown").iterdir()] == ["02-lamp.jpg"]
