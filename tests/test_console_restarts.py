"""Kills and stops under the console: the real graph, and a real browser."""

import os
import pty
import re

import psutil
import pytest

from predimem import load_report
from predimem.core import marks
from predimem.core.hardware import BaseSpec
from predimem.data.recording.mcap_reader import read_mcap
from predimem.monitor.result_log import RESTARTED
from predimem_console.access import Access, choose_port
from predimem_ros.domain import private_domain
from support.browser import until
from support.console_process import PATIENCE, arm, console, patient, press, running

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`").expect

pytestmark = pytest.mark.slow
EMULATED = "cobot_magic_emulated"
RESUMING = ("predimem_s2", "predimem_s1", "memory_bank", "observation", "emulated_cameras", "motion", "driver")


def kill(launcher, name):
    (node,) = [child for child in psutil.Process(launcher.pid).children() if f"__node:={name}" in child.cmdline()]
    node.kill()


def start(page, seed):
    page.fill("#seed", str(seed))
    page.fill("#limit", "3600")
    press(page, "#start", "#standing", f"seed {seed}")


def follow(page):
    """Until the policy has the arms again."""
    arm(page)
    until(page, lambda: "paused" not in page.text_content("#standing"), lambda: arm(page))
    page.wait_for_timeout(3000)


def episodes(folder, page, count):
    until(page, lambda: (folder / "result.json").exists() and len(load_report(folder).episodes) >= count)
    return load_report(folder).episodes


def has_end(bag):
    messages = read_mcap(next(bag.glob("*.mcap")))
    return any(message.topic == marks.TOPIC and b'"kind":"end"' in message.data for message in messages)


def test_each_node_that_is_killed_is_named_and_clear_and_arm_go_on(page, tmp_path):
    graph = ("--emulate", "--policy", "idle", "--profile", patient(tmp_path, EMULATED), "--out", "run")
    with console(tmp_path, page, *graph) as launcher:
        arm(page)
        start(page, 1)
        for name in RESUMING:
            follow(page)
            kill(launcher, name)
            expect(page.locator("#headline")).to_contain_text(re.compile(name, re.IGNORECASE))
            expect(page.locator("#limits")).to_contain_text("The episode fails in")
        follow(page)
        kill(launcher, "piper_emulator")
        (episode,) = episodes(tmp_path / "run", page, 1)
        arm(page)
        start(page, 2)
        follow(page)
    assert "piper_emulator was restarted" in episode.reason
    stored = " ".join(event.text for event in episode.events)
    assert [name for name in RESUMING if name not in stored] == []
    assert "fault: the episode is paused" not in stored


def test_the_links_two_ends_and_the_bases_watchdog_are_named_too(page, tmp_path):
    profile, port = patient(tmp_path, EMULATED, BaseSpec(can=None), camera=5), choose_port(Access(), 0)
    both = ("robot", "--emulate", "--planner", "oracle", "--policy", "idle", "--profile", profile, "--no-video")
    both += ("--peer", "127.0.0.1", "--link-port", port, "--time-limit", 3600)
    keys, terminal = (os.fdopen(end, "wb", 0) for end in pty.openpty())  # with nobody there, a fault ends the run
    with (
        keys,
        terminal,
        private_domain() as near,
        private_domain() as far,
        console(tmp_path, page, "--attach", "--domain", near),
        running(tmp_path, *both, "--role", "gpu", "--domain", far, "--out", "gpu") as gpu,
        running(tmp_path, *both, "--role", "robot", "--domain", near, "--out", "run", keys=terminal) as robot,
    ):
        expect(page.locator("#standing")).to_contain_text("arena/04")
        expect(page.locator("#limit")).to_have_value("3600")
        launchers = {"base_watchdog": robot, "robot_link": robot, "gpu_link": gpu}
        for name, launcher in launchers.items():
            follow(page)
            kill(launcher, name)
            expect(page.locator("#headline")).to_contain_text(re.compile(name, re.IGNORECASE))
        follow(page)
        page.click("#cancel")
        robot.communicate(timeout=PATIENCE)
    (episode,) = load_report(tmp_path / "run").episodes
    stored = " ".join(event.text for event in episode.events)
    assert (episode.outcome, [name for name in launchers if name not in stored]) == ("cancelled", [])
    assert "memory_bank" not in stored


def test_no_episode_is_lost_or_unrecorded_when_the_monitor_the_console_or_the_recorder_dies(page, tmp_path):
    run, bags, profile = tmp_path / "run", tmp_path / "bags", patient(tmp_path, EMULATED)
    graph = ("--emulate", "--policy", "idle", "--profile", profile, "--out", run, "--record", bags)
    with console(tmp_path, page, *graph) as launcher:
        arm(page)
        start(page, 1)
        follow(page)
        kill(launcher, "task_monitor")
        expect(page.locator("#standing")).to_contain_text(RESTARTED)
        expect(page.locator("#recorder")).to_contain_text("cut short: task_monitor was restarted")

        arm(page)
        page.fill("#seed", "2")
        kill(launcher, "recorder")
        page.click("#start")  # before the page can know
        expect(page.locator("#recorder")).to_contain_text("NOT RECORDING")
        until(page, lambda: "RECORDING episode-000002" in page.text_content("#recorder"), lambda: arm(page))
        press(page, "[data-control=record_discard]", "#recorder", "will be discarded")
        kill(launcher, "console")
        expect(page.locator("#lost")).to_be_visible()
        expect(page.locator("#lost")).to_be_hidden()
        page.click("[data-control=record_restore]")
        expect(page.locator("#recorder")).not_to_contain_text("will be discarded")
    first, second = load_report(run).episodes
    assert (first.outcome, first.reason, second.outcome) == ("fault", RESTARTED, "cancelled")
    assert [has_end(bag) for bag in sorted(bags.glob("episode-*"))] == [False, True]


def test_a_stopped_episode_waits_for_the_operator(page, tmp_path):
    with console(tmp_path, page, "--emulate", "--planner", "oracle", "--policy", "idle", "--out", "run"):
        arm(page)
        expect(page.locator("#limits")).to_contain_text("The robot disarms in")
        start(page, 1)
        expect(page.locator("#limits")).to_contain_text("The time limit runs out in")
        page.click("#stop")
        until(page, lambda: page.text_content("#limits") == "", lambda: page.click("#clear", timeout=1000))
        page.wait_for_timeout(35_000)  # the shipped profile's `timeouts.recovery` is 30 s
        follow(page)
    assert [episode.outcome for episode in load_report(tmp_path / "run").episodes] == ["cancelled"]


def test_the_page_and_the_result_have_the_same_bank(page, tmp_path):
    with console(tmp_path, page, "--out", "run"):
        press(page, "#start", "#standing", "arena/04")
        page.wait_for_selector("#subtask:not([data-outcome=''])", timeout=3000 * PATIENCE)
        (episode,) = episodes(tmp_path / "run", page, 1)
        page.wait_for_timeout(3000)  # for a call that was under way
        assert page.locator("#bank .still").count() == len(episode.keyframes) > 0

        start(page, 7)
        expect(page.locator("#stages .done").first).to_be_visible()
        page.dispatch_event("#recent .still", "pointerdown")
        page.click("#pin")
        page.keyboard.press("Escape")
        episode, _ = episodes(tmp_path / "run", page, 2)  # they are sorted by seed
        page.wait_for_timeout(3000)
        assert page.locator("#bank .still").count() == len(episode.keyframes)
        assert page.locator("#bank .pinned").count() == episode.assisted


def test_a_stop_while_a_rehearsal_loads_keeps_the_arms_from_arming_themselves(page, tmp_path):
    trials = ("trials", "--emulate", "--console", "--port", 0, "--task", "pour-twice", "--trials", 1, "--out", "run")
    with running(tmp_path, *trials, "--planner", "builtin", "--policy", "idle") as process:
        page.goto(next(found for line in process.stdout if (found := re.search(r"http://\S+", line)))[0])
        until(page, lambda: page.locator("#question button").count() > 0)
        press(page, "text=Start the trial", "#stages-note", "press each")
        expect(page.locator("#title")).to_have_text("Disarmed")
        page.click("#stop")
        expect(page.locator("#arm")).to_be_enabled()
        page.wait_for_timeout(5000)
        expect(page.locator("#headline")).to_have_text("DisarmedThe operator stopped it")
        assert not list((tmp_path / "run").glob("rollouts/*/journal/*.journal"))
        arm(page)
        expect(page.locator("#limits")).to_contain_text("The time limit runs out in")
        kill(process, "console")
        expect(page.locator("#lost")).to_be_visible()
        expect(page.locator("#lost")).to_be_hidden()
        press(page, "#stages button", "#stages-note", "1 of")
