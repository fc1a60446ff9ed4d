"""`predimem console` as a user runs it: the real graph, and a real browser."""

import re
import time
from pathlib import Path

import psutil
import pytest
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String

import predimem_console
from aloha_bringup import profiles
from predimem import load_report, read_journal
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.data.robot_task import find_task
from predimem.memory.journal import Edit, journal_path
from predimem_console import image_feeds
from predimem_ros.convert import image_from_ros
from predimem_ros.domain import join_graph, private_domain
from support.browser import tap, until
from support.console_process import PATIENCE, address_of, arm, console, patient, press, running

expect = pytest.importorskip("playwright.sync_api", reason="browser tests need `pip install playwright`").expect


def wait_for_topics(domain, wanted):
    """By topic: its type, and what a message on it must satisfy."""
    left, end = set(wanted), time.monotonic() + PATIENCE
    kept = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with join_graph(domain, "probe") as node:
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        for topic, (kind, good) in wanted.items():
            node.create_subscription(kind, topic, lambda m, t=topic, good=good: good(m) and left.discard(t), kept)
        while left:
            assert time.monotonic() < end, left
            executor.spin_once(0.1)
        executor.shutdown()


def test_an_episode_is_started_watched_corrected_and_stopped_from_the_page(page, tmp_path):
    def pin():
        page.dispatch_event("#recent .still", "pointerdown")
        page.click("#pin", timeout=5000)

    def helped():
        return [episode for episode in load_report(run).episodes if episode.assisted]

    run, profile = tmp_path / "run", patient(tmp_path, profiles.DEFAULT, camera=5, command=25)
    graph = ("--planner", "oracle", "--policy", "idle", "--profile", profile, "--out", run)
    with private_domain() as domain, console(tmp_path, page, *graph, "--domain", domain, "--namespace", "a"):
        page.fill("#limit", "3600")
        press(page, "#start", "#subtask", "open the top drawer")
        expect(page.locator(".camera canvas[width='256']")).to_have_count(3)
        expect(page.locator("#stages .next")).to_have_text("open the top drawer")

        until(page, lambda: "pinned" in page.text_content("#bank"), pin)
        expect(page.locator("#bank .pinned img").first).to_have_js_property("naturalWidth", 256)
        press(page, "#wait", "#subtask", "watch")
        subtask = String, lambda message: message.data == "watch"
        strip = Image, lambda message: image_from_ros(message)[:90, :120].std() > 10
        wait_for_topics(domain, {f"/a/{image_feeds.SUBTASK_TOPIC}": subtask, f"/a/{image_feeds.BANK_TOPIC}": strip})
        page.click("#bank .pinned")
        press(page, "#drop", "#history", "you dropped the frame at")
        expect(page.locator("#nodes")).to_contain_text(re.compile(r"calls/s.*latency \d+ ms"))

        until(page, lambda: (run / "result.json").exists() and helped(), lambda: page.keyboard.press("Escape"))
        expect(page.locator("#subtask")).to_have_text("Cancelled")
        page.fill("#seed", "7")
        press(page, "#start", "#subtask", "open the top drawer")
    interrupted = load_report(run).episodes[0]  # they are sorted by seed
    assert (interrupted.seed, interrupted.outcome) == (7, "cancelled")
    (episode,) = helped()
    assert (episode.task, episode.outcome) == ("arena/04", "cancelled")
    records = read_journal(journal_path(run / "journal", episode.episode))
    assert {record.pin for record in records if isinstance(record, Edit)} == {True, False}


@pytest.mark.slow
def test_a_robot_is_stopped_armed_and_homed_from_a_console_that_may_freeze(page, tmp_path):
    robot = ("robot", "--emulate", "--planner", "oracle", "--no-video", "--time-limit", 3600)
    profile = patient(tmp_path, "cobot_magic_emulated")
    with (
        private_domain() as domain,
        console(tmp_path, page, "--attach", "--domain", domain) as attached,
        running(tmp_path, *robot, "--profile", profile, "--domain", domain, "--out", "run") as graph,
    ):
        expect(page.locator("#stages .done").first).to_be_visible()
        page.keyboard.press("Space")
        expect(page.locator("#headline")).to_contain_text("DisarmedThe operator stopped it")
        arm(page, "#home", "It is home")
        arm(page)

        psutil.Process(attached.pid).suspend()
        expect(page.locator("#lost")).to_contain_text("CONNECTION LOST")
        assert sum(1 for _ in zip(range(3), (line for line in graph.stdout if " stage " in line), strict=False)) == 3
        psutil.Process(attached.pid).resume()
        expect(page.locator("#title")).to_have_text("Armed")
        page.click("#cancel")
        graph.wait(PATIENCE)
    assert load_report(tmp_path / "run").episodes[0].outcome == "cancelled"


@pytest.mark.slow
def test_a_rehearsal_with_a_correction_is_marked_by_touch_and_ends_with_its_scores(tablet, tmp_path):
    def answer(question, choice):
        """With a double tap, whose second half must answer nothing."""
        expect(page.locator("#question p")).to_contain_text(question)
        button = page.locator("#question").get_by_role("button", name=choice)
        button.scroll_into_view_if_needed()
        page.wait_for_timeout(700)
        box = button.bounding_box()
        tap(page, box["x"] + 20, box["y"] + 20, times=2)

    def correct(text, part, shown):
        page.fill("#correction", text)
        until(page, lambda: shown in page.text_content(part), lambda: page.press("#correction", "Enter"))

    page, profile = tablet, patient(tmp_path, "cobot_magic_emulated")
    study = ("--emulate", "--task", "shell-game", "--trials", 1, "--planner", "oracle", "--profile", profile)
    with running(tmp_path, "trials", "--console", "--port", 0, "--token", "a" * 16, *study, "--out", "run") as runner:
        page.goto(address_of(runner))
        expect(page.locator("#rehearsal")).to_be_visible()
        answer("Lay the table", "Start the trial")
        expect(page.locator("#history .subtask").first).to_be_visible()
        correct("opn the top drawr", "#refusal", "did you mean “open the top drawer”")
        correct("Done", "#history", "you: done")
        answer("Stage 1 of 2", "Yes")
        answer("Stage 2 of 2", "Yes")
        answer("forbidden", "No")
        answer("At the end", "Yes")
        first, second = find_task("shell-game").draw(FIRST_EVALUATION_SEED).stages
        answer(f"Before you stepped in: {first}", "Yes")
        answer(f"Before you stepped in: {second}", "No")
        expect(page.locator("#trial-lines")).to_contain_text("scored as a failure, with 1 of 2 stages")
        answer("Save?", "Save")
        answer("", "Finish")
        assert runner.wait(PATIENCE) == 0
    expect(page.locator("body")).to_contain_class("lost")
    expect(page.locator("#lost")).to_be_hidden()
    expect(page.locator("#scores td").nth(5)).to_have_text("50.0")  # CSR
    expect(page.locator("#score-notes")).to_contain_text("assisted: attempt 1")
    result = load_report(tmp_path / "run" / "methods" / "default")
    assert (result.tsr, result.csr) == (0, 50)


def test_the_rviz_layout_names_only_topics_that_are_published():
    layout = yaml.safe_load(Path(predimem_console.__file__).with_name("predimem.rviz").read_text())
    shown = [each["Topic"]["Value"] for each in layout["Visualization Manager"]["Displays"] if "Topic" in each]
    cameras = [camera.topic for camera in profiles.find_profile("cobot_magic").cameras]
    assert shown == [*cameras, f"/{image_feeds.RECENT_TOPIC}", f"/{image_feeds.BANK_TOPIC}"]


def test_a_generated_episodes_cameras_are_drawn_in_the_label_editor(page, tmp_path):
    with running(tmp_path, "generate", "--task", "arena/10", "--trials", 1, "--out", "data") as generating:
        assert generating.wait(PATIENCE) == 0
    with console(tmp_path, page, "--dataset", "data"):
        page.locator("#forward").click()
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#cameras canvas[data-frame='1']")).to_have_count(3)
