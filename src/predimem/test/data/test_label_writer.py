"""What the editor writes into labels.csv, as the rest of PrediMem then reads it."""

import random

import pytest

from predimem.core.errors import InputError, RefusedError
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Span
from predimem.data.labels import label_writer
from predimem.data.labels.edits import RowSource
from predimem.data.labels.label_writer import revision, save_labels
from predimem.data.labels.labels_csv import read_sheet
from support.scripted_console import SUBTASKS, add_episode

BY_HAND = """Ann's labels;;;;
episode;kind;time;text;why
a.episode;subtask;0;open it;
;subtask;0,8;shut it;too early?
;subtask;1,6;done;
;keyframe;0,6;the lid lifts;
;keyframe;1,4;;blurred
;note;;film it again;

b.episode;keyframe;0:01.0;;größer
"""


def save(path, subtasks=None, keyframes=None):
    episode = StoredEpisode(path)
    subtasks = episode.info.subtasks if subtasks is None else [Span(start=at, subtask=text) for at, text in subtasks]
    return save_labels(path, revision(episode), subtasks, episode.info.keyframes if keyframes is None else keyframes)


def labels(path):
    info = StoredEpisode(path).info
    return [(span.start, span.subtask) for span in info.subtasks], list(info.keyframes)


def label_command(path):
    episode = StoredEpisode(path, edits=False)
    copies = label_writer.rows_for(path.name, episode.info, episode.signals().frame_times, RowSource.COPY, ",")
    label_writer.update(path.parent, {path.name: label_writer.NewRows(copies, {})})


def test_an_edit_is_a_persons_and_neither_the_episode_nor_the_command_undoes_it(tmp_path):
    path = add_episode(tmp_path)
    before, moved = path.read_bytes(), [(0, "open it"), (5, "=shut, it"), (8, "done")]
    assert save(path, moved) is None
    label_command(path)
    assert labels(path) == (moved, [0, 3, 7])
    assert StoredEpisode(path).info.labelled_by == "operator, edited by a person"
    assert path.read_bytes() == before
    save(path, [(span.start, span.subtask) for span in SUBTASKS])
    assert StoredEpisode(path).info.labelled_by == "operator"


def test_all_that_a_person_had_written_stays(tmp_path):
    path, other, file = add_episode(tmp_path), add_episode(tmp_path, "b"), tmp_path / "labels.csv"
    file.write_text(BY_HAND, encoding="utf-16")
    original = file.read_bytes()
    copy = save(path, [(0, "open it"), (5, "shut it"), (8, "done")], [7, 9])
    assert (labels(path)[1], labels(other)[1], copy.read_bytes()) == ([7, 9], [5], original)
    rows = {(row.kind, row.time, row.text, row.extra.get("why")) for row in read_sheet(tmp_path).rows}
    assert rows >= {
        ("subtask", "1,00", "shut it", "too early?"),
        ("keyframe", "1,4", "", "blurred"),
        ("note", "0,6", "the lid lifts", None),
        ("note", "", "film it again", None),
        ("keyframe", "0:01.0", "", "größer"),
    }
    assert save(path, keyframes=[7]) is None


def test_a_change_from_elsewhere_is_not_overwritten_and_another_episodes_is_no_obstacle(tmp_path):
    path, other = add_episode(tmp_path), add_episode(tmp_path, "b")
    seen = revision(StoredEpisode(path))
    save(other, keyframes=[1])
    save_labels(path, seen, SUBTASKS, [2])
    with pytest.raises(RefusedError, match="changed elsewhere"):
        save_labels(path, seen, SUBTASKS, [4])
    assert (labels(path)[1], labels(other)[1]) == ([2], [1])


def test_a_label_command_that_changes_no_label_is_no_conflict(tmp_path):
    path = add_episode(tmp_path)
    seen = revision(StoredEpisode(path))
    label_command(path)
    save_labels(path, seen, SUBTASKS, [2])
    assert labels(path)[1] == [2]


def test_a_change_of_letter_case_stays_or_is_refused(tmp_path):
    path, capital = add_episode(tmp_path), [(0, "Open it"), (4, "shut it"), (8, "done")]
    save(path, capital)
    assert labels(path)[0] == capital
    label_command(add_episode(tmp_path, "b"))
    with pytest.raises(InputError, match="'Shut it' is always read as 'shut it', as in the other rows"):
        save(path, [(0, "open it"), (4, "Shut it"), (8, "done")])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"keyframes": []}, "at least one"),
        ({"keyframes": [12]}, "from 0 to 11"),
        ({"keyframes": [3, 3]}, "of its own"),
        ({"subtasks": [(1, "go")]}, "frame 0"),
        ({"subtasks": [(0, "a" * 300)]}, "200"),
        ({"subtasks": [(0, "#NAME?")]}, "formula"),
        ({"subtasks": [(0, "Done")]}, "always read as 'done'"),
    ],
)
def test_labels_that_could_not_be_read_back_are_not_written(tmp_path, edit, cause):
    path = add_episode(tmp_path)
    with pytest.raises(InputError, match=cause):
        save(path, **edit)
    assert list(tmp_path.iterdir()) == [path]


def test_frames_too_close_for_the_file_are_refused(tmp_path):
    with pytest.raises(InputError, match="cannot tell"):
        save(add_episode(tmp_path, period=0.002), keyframes=[4])


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_saved_is_read_back(tmp_path, seed):
    draw = random.Random(seed)
    path = add_episode(tmp_path, subtasks=SUBTASKS if seed % 2 else (), period=draw.choice([0.2, 1 / 30]))
    for _ in range(8):
        if draw.random() < 0.4:
            label_command(path)
        starts = [0, *sorted(draw.sample(range(1, 12), draw.randrange(4)))]
        subtasks = [(start, draw.choice(["open it", "shut it", "done", "12"])) for start in starts]
        keyframes = sorted(draw.sample(range(12), draw.randrange(1, 4)))
        save(path, subtasks, keyframes)
        assert labels(path) == (subtasks, keyframes)
