"""The label editor in a real browser, while labels.csv is edited beside it."""

import contextlib
import random
from unittest.mock import Mock

import pytest

from predimem.data.episode import StoredEpisode
from predimem_console.access import Access
from predimem_console.label_editor import LabelEditor
from predimem_console.web import serving
from support.scripted_console import add_episode

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`").expect

HEADER = "episode,kind,time,text\n"
KEYFRAMES = "".join(f"a,keyframe,{time},\n" for time in (0, 0.6, 1.4, 2.0))  # its own, and one more


@contextlib.contextmanager
def editor(page, folder):
    with serving(LabelEditor(folder).site, Access(), 0) as port:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#editor")).to_be_visible()
        yield


def reword(page, number, words):
    page.get_by_label(f"Subtask {number}").fill(words)
    page.keyboard.press("Enter")


def saved(page):
    expect(page.locator("#save")).to_be_disabled()
    expect(page.locator("#toast")).to_contain_text("Saved")
    expect(page.locator("#problem")).to_be_hidden()


def labels(path):
    info = StoredEpisode(path).info
    return [span.subtask for span in info.subtasks], list(info.keyframes)


def test_neither_the_files_edit_nor_the_pages_is_lost_to_save_load_undo_or_the_list(page, tmp_path):
    path, other = add_episode(tmp_path), add_episode(tmp_path, "b")
    with editor(page, tmp_path):
        reword(page, 1, "lift it")
        reword(page, 2, "close it")
        (tmp_path / "labels.csv").write_text(HEADER + KEYFRAMES)
        page.click("#reload")
        expect(page.locator("#keyframe-count")).to_have_text("4 keyframes")
        page.click("#names [name='b.episode']")
        expect(page.locator("#about")).to_contain_text("b.episode")
        expect(page.locator("#saved")).to_have_text("1 episode not saved yet")
        reword(page, 1, "push it")
        page.click("#names [name='a.episode']")
        expect(page.get_by_label("Subtask 2")).to_have_value("close it")
        page.dblclick("#save")
        saved(page)
        assert labels(path) == (["lift it", "close it", "done"], [0, 3, 7, 10])
        assert labels(other)[0][0] == "push it"

        with (tmp_path / "labels.csv").open("a") as file:
            file.write("a,keyframe,2.2,\n")
        page.click("#undo")
        page.click("#save")
        saved(page)
        page.click("#undo")
        page.click("#save")
        saved(page)
        assert labels(path) == (["open it", "shut it", "done"], [0, 3, 7, 10, 11])


@pytest.mark.parametrize(("side", "words"), [("page", "close it"), ("file", "slam it")])
def test_edits_that_collide_are_both_shown_and_nothing_is_saved_until_one_is_chosen(page, tmp_path, side, words):
    path, rows = add_episode(tmp_path), "a,subtask,0,open it\na,subtask,0.8,slam it\na,subtask,1.6,wave\n"
    with editor(page, tmp_path):
        reword(page, 1, "lift it")
        reword(page, 2, "close it")
        (tmp_path / "labels.csv").write_text(HEADER + rows)
        page.click("#save")
        expect(page.locator("#problem")).to_contain_text("Not saved: a.episode")
        expect(page.locator("#page-side")).to_have_text("0.8 s · close it")
        expect(page.locator("#file-side")).to_have_text("0.8 s · slam it")
        assert (tmp_path / "labels.csv").read_text() == HEADER + rows
        page.click(f"#keep-{side}")
        page.click("#save")
        saved(page)
    assert labels(path)[0] == ["lift it", words, "wave"]


@pytest.mark.parametrize("error", [RuntimeError("no context"), PermissionError("no device")])
def test_an_unexpected_exception_reaches_the_page_as_what_it_is(page, tmp_path, monkeypatch, error):
    add_episode(tmp_path)
    monkeypatch.setattr(StoredEpisode, "pictures", Mock(side_effect=error))
    with editor(page, tmp_path):
        expect(page.locator("#problem")).to_contain_text(f"{type(error).__name__}: {error}")


MERGES = """async (cases) => {
  const { merge } = await import("./merge.js");
  const read = (text) => ({ keyframes: [], subtasks: text.split(" ").map((s) => ({ start: +s[0], subtask: s[1] })) });
  const show = ({ subtasks }) => subtasks.map((span) => span.start + span.subtask).join(" ");
  const merged = (...sides) => show(merge(...["0a 3b 6c", ...sides].map(read)));
  return cases.map(([page, file]) => [...new Set([merged(page, file), merged(file, page)])]);
}"""


def test_subtasks_merge_unless_the_same_thing_was_changed_or_borders_would_cross(page, tmp_path):
    cases = {
        ("0a 4b 6c", "0a 3x 6c"): ["0a 4x 6c"],
        ("0a 3b 6c 8d", "0a 1e 3b 6c"): ["0a 1e 3b 6c 8d"],
        ("0b 6c", "0a 3b 7c"): ["0b 7c"],
        ("0a 3x 6c 8d", "0a 3x 6c 8d"): ["0a 3x 6c 8d"],
        ("0a 4b 6c", "0x 2b 6c"): ["0x 4b 6c", "0x 2b 6c"],
        ("0a 6c", "0a 3x 7c"): ["0a 7c", "0a 3x 7c"],
        ("0a 3b 6c 8d", "0a 3b 6c 8e"): ["0a 3b 6c 8d", "0a 3b 6c 8e"],
        ("0a 5b 6c", "0a 3b 4c"): ["0a 5b 6c", "0a 3b 4c"],
        ("0a 5b 6c", "0a 3b 5x 6c"): ["0a 5b 6c", "0a 3b 5x 6c"],
    }
    draw = random.Random(0)
    for _ in range(200):  # any edit stands against an untouched side, and against itself
        starts = [0, *sorted(draw.sample(range(1, 10), draw.randrange(5)))]
        edited = " ".join(f"{start}{draw.choice('abcx')}" for start in starts)
        cases |= {(edited, "0a 3b 6c"): [edited], (edited, edited): [edited]}
    add_episode(tmp_path)
    with editor(page, tmp_path):
        assert dict(zip(cases, page.evaluate(MERGES, list(map(list, cases))), strict=True)) == cases
