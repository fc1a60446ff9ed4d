"""Slips of the hand and false alarms, in a real browser with a script for the graph."""

import pytest

from predimem.core.errors import RefusedError
from predimem.memory.status import MemoryStatus, Still
from predimem.monitor.result import Event
from predimem_console.access import Access
from predimem_console.label_editor import LabelEditor
from predimem_console.trial_messages import TrialQuestion, TrialStatus
from predimem_console.web import serving
from support.browser import tap, until
from support.scripted_console import ScriptedConsole, add_episode, graph_status, safety

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`").expect


def memory(recent=(), bank=()):
    return MemoryStatus(episode="e", editable=True, cameras=("eye",), capacity=9, backlog=0, recent=recent, bank=bank)


def trial(text, **rest):
    question = TrialQuestion(text=text, choices=("Yes", "No"))
    return TrialStatus(
        **{"turn": text, "lines": (), "briefing": {}, "stages": (), "finished": 0, "question": question} | rest
    )


def test_a_tap_on_a_frame_does_not_press_what_appears_under_the_finger(tablet):
    with ScriptedConsole().served() as console:
        console.say(graph=graph_status(running={}), safety=safety("armed"), memory=memory(recent=(Still(3, 0.6),)))
        tablet.goto(console.url)
        tablet.dispatch_event("#recent .still", "pointerdown")
        pin = tablet.locator("#pin").bounding_box()
        tablet.press("#close", "Enter")
        spot = [pin["x"] + 60, pin["y"] + 20]
        tablet.evaluate("by => scrollBy(0, by)", tablet.locator("#recent .still").bounding_box()["y"] + 40 - spot[1])
        tap(tablet, *spot, times=2)
        expect(tablet.locator("#inspector")).to_be_visible()
        expect(tablet.locator("#frame-title")).to_have_text("Frame at 0.6 s")
        assert tablet.evaluate("spot => document.elementFromPoint(...spot).id", spot) == "pin"
        until(tablet, lambda: console.did("correct"), lambda: tablet.press("#wait", "Enter"))
        assert not console.did("pin")
        until(tablet, lambda: console.did("pin"), lambda: tablet.tap("#pin"))


def test_a_double_click_acts_once(page, tmp_path):
    with ScriptedConsole().served() as console:
        console.say(graph=graph_status("simulation"))
        page.goto(console.url)
        until(page, lambda: console.did("start"), lambda: page.dblclick("#start"))
        console.say(trial=trial("First?"))
        page.click("#question button")
        console.say(trial=trial("Save?"))
        expect(page.locator("#question p")).to_have_text("Save?")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        until(page, lambda: len(console.did("answer")) > 1, lambda: page.press("#question button + button", "Enter"))
        assert [request.answer.text for request in console.did("answer")] == ["Yes", "No"]
        assert len(console.did("start")) == 1

    add_episode(tmp_path)
    with serving(LabelEditor(tmp_path).site, Access(), 0) as port:
        page.goto(f"http://127.0.0.1:{port}")
        page.locator("#subtasks [title=Remove]").nth(1).dblclick()
        page.dblclick("#forward")
        expect(page.locator("#position")).to_contain_text("frame 2")
        expect(page.locator("#subtasks li")).to_have_count(2)


def test_a_reloaded_page_tells_of_the_episode_that_runs_and_helps_to_correct_it(page):
    running, pinned = (
        {"task": "arena/10", "seed": 7, "assisted": True, "time_limit": 45},
        Event(seconds=4, kind="pin", frame=3),
    )
    graph = graph_status("simulation", running=running, history=(pinned,))
    graph = graph.model_copy(update={"subtasks": ("open the drawer", "close the drawer", "done")})
    with ScriptedConsole().served("0123456789abcdef") as console:
        console.say(graph=graph, memory=memory(bank=(Still(3, 0.6, edit="pinned"),)))
        page.goto(f"{console.url}#token=wrong")
        expect(page.locator("#login")).to_contain_text("That token is wrong")
        page.fill("#token", "0123456789abcdef")
        page.press("#token", "Enter")
        expect(page.locator("#task")).to_have_value("arena/10")
        expect(page.locator("#seed")).to_have_value("7")
        expect(page.locator("#limit")).to_have_value("45")
        expect(page.locator("#history")).to_contain_text("you pinned the frame at 0.6 s")

        console.answers["correct"] = RefusedError("the policy cannot read it")
        page.fill("#correction", "opn")
        until(page, lambda: "cannot read" in page.text_content("#refusal"), lambda: page.press("#correction", "Enter"))
        expect(page.locator("#correction")).to_have_value("opn")
        page.fill("#correction", "Drawer OP")
        page.click("#known button")
        expect(page.locator("#correction")).to_have_value("open the drawer")
        expect(page.locator("#refusal")).to_be_hidden()

        console.say(graph=graph.model_copy(update={"checks_subtasks": False}))  # as with a policy server
        console.asked.clear()
        console.answers["correct"] = ""
        page.fill("#correction", "opn the drawr")
        until(
            page, lambda: "mean “open the" in page.text_content("#refusal"), lambda: page.press("#correction", "Enter")
        )
        assert not console.asked
        until(page, lambda: console.asked, lambda: page.press("#anyway", "Enter"))
        assert console.asked[0].text == "opn the drawr"
        expect(page.locator("#correction")).to_have_value("")
        expect(page.locator("#anyway")).to_be_hidden()

        console.say(graph=graph_status("simulation", running=running | {"phase": "ended", "outcome": "success"}))
        expect(page.locator("#subtask")).to_have_text("Done with help")
        expect(page.locator("#standing")).to_contain_text("scored as a failure")


def test_a_stop_that_lands_late_and_trials_that_end_raise_no_alarm(page):
    with ScriptedConsole().served() as console:
        console.say(graph=graph_status(), safety=safety("armed"), trial=trial("Go?", rehearsal=True))
        console.answers["stop"] = RefusedError("motion is not running")
        page.clock.install()
        page.goto(console.url)
        expect(page.locator("#rehearsal")).to_be_visible()
        page.keyboard.press("Space")
        expect(page.locator("#stop-note")).to_contain_text("STOP NOT CONFIRMED")
        page.clock.fast_forward(11_000)  # it has given up asking
        expect(page.locator("#title")).to_have_text("Armed")
        expect(page.locator("#stop-note")).to_contain_text("STOP NOT CONFIRMED")
        console.say(safety=safety())
        expect(page.locator("#stop-note")).to_have_text("Stopped.")

        console.say(0, trial=trial("", question=None, over=True, scores=(("TSR",), ("50.0",))))
        expect(page.locator("#scores td")).to_have_text("50.0")
    expect(page.locator("body")).to_contain_class("lost")
    expect(page.locator("#title")).to_have_text("Trials ended")
    expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator("#scores")).to_be_visible()
