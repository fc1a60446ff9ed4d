"""The pages in a real browser, with a script for the graph."""

import pytest

from predimem.core.errors import RefusedError
from predimem.core.images import encode_jpeg
from predimem.data.episode import StoredEpisode
from predimem.memory.status import MemoryStatus, NoteStatus, Still
from predimem.monitor.result import Event
from predimem_console.access import Access
from predimem_console.label_editor import LabelEditor
from predimem_console.pictures import FrameKey
from predimem_console.state import NodeReport
from predimem_console.trial_messages import TrialQuestion, TrialStatus
from predimem_console.web import serving
from support.browser import LAPTOP, PHONE, TABLET, until
from support.scripted_console import ScriptedConsole, add_episode, graph_status, safety
from support.toy_robot import picture

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`").expect

TOKEN = "0123456789abcdef"  # noqa: S105
MARKUP = "<img src=x onerror=alert(1)><b class=x>" + "w" * 150
ON_TOP = """() => {
  const box = document.getElementById("stop").getBoundingClientRect();
  const corners = [[box.left + 9, box.top + 9], [box.right - 9, box.bottom - 9]];
  return box.width >= 150 && box.height >= 60 && document.documentElement.scrollWidth <= innerWidth
    && corners.every((corner) => document.elementFromPoint(...corner)?.closest("#stop"));
}"""


def stops(page, console, act):
    before = console.stops
    act()
    until(page, lambda: console.stops > before)


def test_text_stays_text_and_the_stop_is_on_top_at_every_width(page):
    running = dict.fromkeys(("instruction", "planned", "hold"), MARKUP) | {"stages": (MARKUP,)}
    history, stills = (Event(seconds=1, kind="subtask", text=MARKUP),), (Still(3, 0.6, 0.87),)
    memory = MemoryStatus(episode="e", editable=True, cameras=("eye",), capacity=9, backlog=0, recent=(), bank=stills)
    trial = TrialStatus(
        turn="1",
        lines=(MARKUP,),
        briefing={"Props": (MARKUP,)},
        stages=(MARKUP,),
        finished=0,
        question=TrialQuestion(text=MARKUP, choices=("Yes",)),
    )
    with ScriptedConsole().served() as console:
        console.say(
            graph=graph_status(running=running, history=history), safety=safety("armed"), memory=memory, trial=trial
        )
        console.state.hear_nodes([NodeReport("motion", "warn", MARKUP, {})], 1e12)
        page.goto(console.url)
        for part in ("#instruction", "#subtask", "#detail", "#history", "#stages", "#nodes", "#briefing", "#question"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator(".x").count() == 0
        expect(page.locator("#bank")).to_have_text("0.6 s87 %")
        page.click("#bank .still")
        for size in (PHONE, TABLET, LAPTOP):
            page.set_viewport_size(size)
            page.evaluate("scrollTo(0, 9999)")
            assert page.evaluate(ON_TOP), size
        stops(page, console, lambda: page.click("#stop"))

        until(page, lambda: console.did("drop"), lambda: page.click("#drop"))
        assert (console.did("drop")[0].episode, console.did("drop")[0].frame) == ("e", 3)
        until(page, lambda: console.did("answer"), lambda: page.click("#question button"))
        assert (console.did("answer")[0].answer.turn, console.did("answer")[0].answer.text) == ("1", "Yes")


def test_a_doubt_is_shown_and_answered_under_a_memory_without_notes(page):
    bank = {"episode": "e", "editable": True, "cameras": (), "capacity": 9, "backlog": 0, "recent": (), "bank": ()}
    with ScriptedConsole().served() as console:
        console.say(graph=graph_status("simulation", running={}), memory=MemoryStatus(**bank, question=MARKUP))
        page.goto(console.url)
        expect(page.locator("#headline")).to_have_text(f"Needs you{MARKUP}")
        until(page, lambda: console.did("go_on"), lambda: page.click("#go-on"))


def test_notes_are_read_corrected_and_removed_and_the_question_is_answered(page):
    notes = (NoteStatus("butter", MARKUP, "planner", "2026-01-02T03:04:05+00:00", 7),)
    bank = {"episode": "e", "editable": True, "cameras": (), "capacity": 9, "backlog": 0, "recent": (), "bank": ()}
    with ScriptedConsole().served() as console:
        console.say(
            graph=graph_status("simulation", running={}), memory=MemoryStatus(**bank, notes=notes, question="Stuck")
        )
        console.live.frames.add([FrameKey("e", "note:butter", 7)], [encode_jpeg(picture(90))])
        page.goto(console.url)
        expect(page.locator("#notes")).to_contain_text(f"butter: {MARKUP}")
        expect(page.locator("#notes img")).to_have_js_property("naturalWidth", 32)
        expect(page.locator("#headline")).to_have_text("Needs youStuck")
        until(page, lambda: console.did("go_on"), lambda: page.click("#go-on"))
        page.click("[aria-label='Correct butter']")
        page.keyboard.type("top drawer\n")
        until(page, lambda: console.did("note"))
        until(page, lambda: console.did("note")[1:], lambda: page.click("[aria-label='Remove butter']"))
        assert [request.text for request in console.did("note")[:2]] == ["butter: top drawer", "butter:"]


def test_keys_stop_and_never_arm_and_a_loss_is_obvious(page):
    console = ScriptedConsole()
    console.say(graph=graph_status(running={}), safety=safety())
    console.shoot(90, published=1e12)
    with console.served(TOKEN):
        page.goto(console.url)
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        expect(page.locator(".camera:not(.stale) canvas")).to_have_attribute("width", "64")
        expect(page.locator("#login")).to_be_hidden()
        console.shoot(90)
        expect(page.locator(".camera.stale")).to_contain_text("No picture for")

        page.click("#arm")
        stops(page, console, lambda: page.keyboard.press("Space"))
        page.press("#correction", "Space")
        expect(page.locator("#correction")).to_have_value(" ")
        stops(page, console, lambda: page.keyboard.press("Escape"))
        assert not console.did("arm")
        until(page, lambda: console.did("arm"), lambda: page.click("#arm"))

    expect(page.locator("#lost")).to_contain_text("CONNECTION LOST")
    expect(page.locator("#arm")).to_be_disabled()
    page.click("#stop")
    expect(page.locator("#stop-note")).to_contain_text("STOP NOT CONFIRMED")


def test_the_stop_needs_neither_the_socket_nor_the_rest_of_the_page(page):
    with ScriptedConsole().served() as console:
        console.answers["stop"] = RefusedError("motion is not running")
        page.route("**/live.js", lambda route: route.abort())
        page.goto(console.url)
        page.keyboard.press("Space")
        expect(page.locator("#stop-note")).to_contain_text("hardware stop")
        console.answers["stop"] = "disarmed"
        until(page, lambda: "Stop confirmed" in page.text_content("#stop-note"), lambda: page.keyboard.press("Space"))


def test_an_episode_is_stepped_through_and_its_labels_are_mended(page, tmp_path):
    path = add_episode(tmp_path)
    add_episode(tmp_path, "b").write_bytes(b"cut short")
    with serving(LabelEditor(tmp_path).site, Access(), 0) as port:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#due")).to_have_text("open it")
        for key in ("]", "k", "ArrowRight", "ArrowRight", "k"):
            page.keyboard.press(key)
        expect(page.locator("#cameras canvas")).to_have_attribute("data-frame", "5")
        line = page.locator("#timeline").bounding_box()
        page.locator(".border").first.hover()
        page.mouse.down()
        page.mouse.move(line["x"] + line["width"] * 6 / 12, line["y"] + 20)
        page.mouse.up()
        page.keyboard.press("Shift+ArrowRight")
        page.click("#split")
        page.keyboard.type("a <b>")

        page.click("#names [name='b.episode']")
        expect(page.locator("#problem")).to_contain_text("damaged")
        page.click("#save")
        expect(page.locator("#toast")).to_contain_text("Saved")
    info = StoredEpisode(path).info
    assert [(span.start, span.subtask) for span in info.subtasks] == [
        (0, "open it"),
        (6, "shut it"),
        (8, "done"),
        (11, "a <b>"),
    ]
    assert info.keyframes == (0, 5, 7)
