"""`labels.csv`, as the command writes it and as people save it."""

import csv
import io
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import InputError
from predimem.data.episode import StoredEpisode, open_dataset
from predimem.data.episode_info import Intervention, Origin, Span
from predimem.data.labels.labels_csv import seconds_within
from support import SAMPLES
from support.recorded_episodes import command, write

HEAD = "episode,kind,time,text\n"
TYPED = [
    ["episode", "kind", "time", "text"],
    ["a.episode", "subtask", "0", "pick up the café cup"],
    ["a.episode", "subtask", "1.5", "pour, slowly"],
    ["a.episode", "keyframe", "2.5", ""],
]


@pytest.fixture
def data(tmp_path):
    write(tmp_path / "a.episode")
    return tmp_path


def labels(folder, name="a"):
    info = StoredEpisode(folder / f"{name}.episode").info
    return [(span.start, span.subtask) for span in info.subtasks], info.keyframes


def saved(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def edit(folder, old, new):
    path = folder / "labels.csv"
    text = path.read_text("utf-8-sig")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8-sig")


@pytest.mark.parametrize(
    "content",
    [
        saved(TYPED).encode("utf-8-sig"),
        saved(TYPED, "\t").encode("utf-16"),
        saved(TYPED, ";").replace(".5", ",5").encode("cp1252"),
        ("sep=;\n" + saved(TYPED, ";", quoting=csv.QUOTE_ALL, lineterminator="\r")).encode(),
        saved([["Our labels"], [], TYPED[0], ["", "", "", ""], *TYPED[:0:-1], [], TYPED[0]]).encode(),
        saved([[*map(str.upper, row[:3]), row[3]] for row in TYPED]).replace(".EPISODE", "").encode(),
        saved([row[::-1] for row in TYPED]).replace("1.5", " 0:01.5").replace("2.5", "12:00:02.500 AM").encode(),
        saved([*TYPED[:2], *(["", *row[1:]] for row in TYPED[2:])]).encode(),
    ],
    ids=["bom", "utf-16-tabs", "german", "sep-line", "title-and-blanks", "capitals", "clocks", "ditto"],
)
def test_it_reads_as_people_save_it(data, content):
    (data / "labels.csv").write_bytes(content)
    expected = [(0, "pick up the café cup"), (45, "pour, slowly")], (75,)
    assert labels(data) == expected
    command("label", data, "--keyframes")
    assert labels(data) == expected


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *((text, 83.5) for text in ("83.5", "83,5", "83.5 s", "1:23.5", "01:23,5", "00:01:23.50", "12:01:23.5 AM")),
        *((text, 83.5) for text in ("0.000966435", "9.66435E-04", "1899-12-30 00:01:23.500")),
        *((text, 83) for text in ("1:23", "1:23:00", "01:23:00", "1:23:00 AM", "1:23 AM", "1:23:00\u202fa.m.")),
        ("00:05:00", 5),
        ("1.234", 1.234),
        ("0.0333333", 0.0333333),
    ],
)
def test_a_time_survives_a_spreadsheet(text, seconds):
    assert seconds_within(text, 40 if text == "0.0333333" else 100) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["00:05:00", "1,234", "0.003472222", "0.057638889"])
def test_a_time_with_two_meanings_is_refused(text):
    with pytest.raises(ValueError, match="could be"):
        seconds_within(text, 2000)


@given(st.text("0123456789:.,e- apm٣", max_size=12))
def test_any_text_is_a_time_in_the_episode_or_is_refused(text):
    try:
        seconds = seconds_within(text, 100)
    except ValueError as error:
        seconds = 0 if "time" in str(error) else None
    assert 0 <= seconds <= 100


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,subtask,0,go\n\na,subtask,01. Feb,pour", "row 4: .* made a date of it"),
        ("a,keyframe,9", "row 2: the time 9 is past the episode's end"),
        ("a,keyframe,-1", "row 2: '-1' is not a time"),
        ("a,subtask,1,go", "row 2: .* must start at 0"),
        ("a,subtask,0,go\na,subtask,,pour", "row 3: it has no time"),
        ("a,subtask,0,go\na,subtask,2,", "row 3: a subtask must be"),
        ("a,subtask,0,go\na,subtask,0,pour", "row 3: row 2 starts another subtask"),
        ("a,subtsak,0,go", "row 2: .* did you mean 'subtask'"),
        ("b,subtask,0,go", "row 2: there is no episode 'b'"),
        ("a,subtask,0,go\na,subtask,1,5,pour", "row 3: its cells have shifted"),
        ("a,subtask,0,pour, slowly", "row 2: its cells have shifted"),
        ('a,subtask,0,"go\na,subtask,1,pour', "row 2: .* quotation mark left open"),
        ("a,subtask,0,#NAME?", "row 2: .* formula"),
        ("a,subtask,0,???", "row 2: .* CSV UTF-8"),
        ("a,subtask,0," + "倒水入杯".encode("gbk").decode("latin-1"), "row 2: .* CSV UTF-8"),
        ("a,instruction,,one\na,instruction,,two", "row 3: .* another instruction"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_written(data, rows, message):
    (data / "labels.csv").write_text(HEAD + rows, "utf-8")
    for reader in (open_dataset, lambda folder: command("label", folder)):
        with pytest.raises(InputError, match=rf"labels\.csv, {message}"):
            reader(data)
    assert (data / "labels.csv").read_text("utf-8") == HEAD + rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("episode,kind,time,text,by,check v2\n", "version 2.*upgrade"),
        ("episode,kind,when,text\n", "no column headed 'time'"),
        ("a,subtask,0,go\n", "no row of headings"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_a_wrong_file_is_named(data, text, message):
    (data / "labels.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        open_dataset(data)


def test_saving_it_unchanged_is_no_edit_and_an_edit_changes_the_fingerprint(data):
    before = StoredEpisode(data / "a.episode")
    command("label", data)
    head, *rows = csv.reader(io.StringIO((data / "labels.csv").read_text("utf-8-sig")))
    rows = [[*row[:2], row[2] and f"{float(row[2]):g}".replace(".", ","), *row[3:]] for row in rows[::-1]]
    (data / "labels.csv").write_bytes(content := saved([head, *rows], ";").encode("cp1252"))
    assert command("label", data)["episodes"][0]["edited"] == []
    assert (data / "labels.csv").read_bytes() == content
    assert StoredEpisode(data / "a.episode").fingerprint == before.fingerprint

    edit(data, "subtask;2;pour", "subtask;2,5;pour")
    after = StoredEpisode(data / "a.episode")
    assert (after.info.subtasks[1].start, after.info.labelled_by) == (75, "operator, edited by a person")
    assert after.fingerprint != before.fingerprint


def test_edits_and_remarks_outlive_labelling_and_importing_again(data):
    write(data / "b.episode")
    command("label", data)
    edit(data, "check v1\n", "check v1,seen by\n")
    lines = (data / "labels.csv").read_text("utf-8-sig").splitlines()
    lines.remove(next(line for line in lines if line.startswith("a.episode,keyframe,0.00")))
    lines = [f"{line},Ana" if line.startswith("b.episode,subtask,2.00") else line for line in lines]
    (data / "labels.csv").write_text("\n".join([*lines, "a,subtask,3,Done", "a,subtask,1,Pour"]))

    for name in "ab":  # at half the rate, and with other marks
        marks = (Span(start=0, subtask="pour"),)
        write(data / f"{name}.episode", frame_times=np.arange(60) / 15, period=1 / 15, subtasks=marks)
    report = command("label", data, "--keyframes")
    assert [episode["edited"] for episode in report["episodes"]] == [["subtask", "keyframe"], []]
    assert labels(data) == ([(0, "pick up the cup"), (15, "pour"), (30, "pour"), (45, "done")], (30,))
    assert labels(data, "b")[0] == [(0, "pour")]
    assert "b.episode,note,2.00,pour,,,Ana" in (data / "labels.csv").read_text("utf-8-sig")

    (data / "a.episode").rename(data / "away")
    assert "no episode 'a.episode'" in command("label", data)["warnings"][0]
    (data / "away").rename(data / "a.episode")
    assert labels(data)[1] == (30,)


def test_an_unlabelled_episode_gets_keyframes_and_a_row_to_fill_in(tmp_path):
    write(tmp_path / "day 1" / "a.episode", subtasks=(), keyframes=(), labelled_by="")
    (tmp_path / "day 1" / "b.episode").write_bytes(b"cut short")
    report = command("label", tmp_path)
    assert report["files"] == [str(tmp_path / "day 1" / "labels.csv")]
    assert "b.episode is damaged" in report["warnings"][0]
    assert report["episodes"][0]["keyframes"] > 1
    edit(tmp_path / "day 1", "subtask,0.00,", "subtask,0.00,wipe")
    info = StoredEpisode(tmp_path / "day 1" / "a.episode").info
    assert (info.subtask_of_each_frame()[-1], info.labelled_by) == ("wipe", "a person")

    (tmp_path / "rules.yaml").write_text("merge: 1:00")
    assert command("label", tmp_path, "--rules", tmp_path / "rules.yaml")["episodes"][0]["keyframes"] == 1


@pytest.mark.parametrize("text", ["=1+1", "+ pour", "-2", "@cup", "'=kept"])
def test_a_text_that_looks_like_a_formula_stays_text(tmp_path, text):
    write(tmp_path / "a.episode", subtasks=(Span(start=0, subtask=text),), instruction=f"{text}\n  twice")
    assert command("label", tmp_path)["episodes"][0]["edited"] == []
    rows = list(csv.reader(io.StringIO((tmp_path / "labels.csv").read_text("utf-8-sig"))))
    assert not [cell for row in rows for cell in row if cell[:1] in ("=", "+", "-", "@")]
    edit(tmp_path, "subtask,0.00,", "subtask,0,go,,\na.episode,subtask,1,")
    assert labels(tmp_path)[0] == [(0, "go"), (30, text)]


def test_in_a_rollout_only_what_a_person_changed_becomes_a_correction(tmp_path):
    write(tmp_path / "a.episode", origin=Origin(format="bag", name="a", rollout=True))
    command("label", tmp_path)
    edit(tmp_path, "subtask,2.00", "subtask,1.00")
    assert open_dataset(tmp_path)[0].info.stretches == (Intervention(kind="correction", start=30, end=60),)


def test_version_1_reads(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.episode", subtasks=(), labelled_by="")
    shutil.copy(SAMPLES / "labels-v1.csv", tmp_path / "labels.csv")
    first, second = (episode.info for episode in open_dataset(tmp_path))
    assert (first.instruction, first.labelled_by) == ("Pour once.", "model-labelled by qwen")
    assert labels(tmp_path) == ([(0, "watch"), (60, "pour")], (0, 60))
    assert (second.labelled_by, *labels(tmp_path, "b")) == ("a person", [(0, "lift"), (45, "done")], (0, 90))
