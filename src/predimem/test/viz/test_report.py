"""`predimem report` on episodes in which one fault each was planted, down to its page in a real browser."""

import base64
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from predimem.core.errors import InputError
from predimem.core.files import resumable
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame
from predimem.core.protocols import Answer, Nomination
from predimem.evaluation.diagnosis import ablation
from predimem.evaluation.diagnosis.analysis import RunAnalysis
from predimem.evaluation.diagnosis.run_folder import open_run
from predimem.evaluation.results import Report, load_report
from predimem.evaluation.trials.log import OperatorMarks, TrialLog, TrialVerdict
from predimem.evaluation.trials.plan import STUDY_FILE
from predimem.evaluation.trials.scoring import save_reports
from predimem.memory.journal import Commit, JournalWriter, journal_path
from predimem.policy.loading import IdlePolicy
from predimem.runtime.lockstep import run_episode
from predimem.runtime.trace import ORACLE, PLANNER, TraceWriter
from predimem.viz.html_report import page as html
from predimem.viz.html_report.film import shoot
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.world import ArenaWorld
from predimem_cli.main import app
from support import SAMPLES, trial_study
from support.browser import LAPTOP, TABLET
from support.faulty_models import (
    MARKUP,
    METHOD,
    PROFILE,
    Babbler,
    Butterfingers,
    Forgetter,
    Hasty,
    Laggard,
    Misreader,
    play,
    store,
)

TASK = "arena/01"  # a lamp names the basket in the first frames, and the second step that moves needs it
SMALL = PROFILE.model_copy(update={"image": PROFILE.image.model_copy(update={"width": 64, "height": 48})})
# By seed: the planner, the policy, the time limit, and the cause that must be found.
PLANTED = [
    (Forgetter, None, None, "keyframe_missed"),
    (Misreader, None, None, "memory_misread"),
    (lambda: Hasty(at=1), None, 8, "switched_early"),
    (lambda: Laggard(at=1), None, 8, "switched_late"),
    (lambda: Laggard(at=1, calls=3), Butterfingers, 15, "policy_failed"),  # the planner's own slip did no harm
    (lambda: None, IdlePolicy, 20, "policy_failed"),
    (lambda: Babbler(at=1), None, 7, "fault"),
    (lambda: None, None, None, None),
]


def report(*arguments):
    done = CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in arguments else done.stdout


def blocks(page):
    found = re.findall(r'<script type="application/json" id="(.*?)">(.*?)</script>', page.decode())
    return {name: json.loads(text) for name, text in found}


@pytest.fixture(scope="module")
def episodes():
    played = [
        play(TASK, seed, planner(), policy and policy(), limit)
        for seed, (planner, policy, limit, _) in enumerate(PLANTED)
    ]
    result, trace = played[6]
    played[6] = result.model_copy(update={"instruction": MARKUP, "reason": MARKUP}), trace
    return played


@pytest.fixture(scope="module")
def run(episodes, tmp_path_factory):
    return store(tmp_path_factory.mktemp("run"), episodes, profile=SMALL)


def test_each_planted_fault_is_named(run):
    found = report(run, "--json")
    failures = {failure["seed"]: failure for failure in found["failures"]}
    assert {seed: failure["cause"] for seed, failure in failures.items()} == {
        seed: planted[-1] for seed, planted in enumerate(PLANTED) if planted[-1]
    }
    assert (failures[0]["missing"], failures[1]["missing"]) == ([0], [])
    assert failures[0]["expected"].split()[-2] in failures[0]["fact"]
    assert "left the hand" in failures[4]["explanation"]
    assert "finished no stage" in failures[5]["explanation"]
    assert not any(failure["later"] for failure in failures.values() if failure["cause"] != "policy_failed")
    assert found["causes"]["policy_failed"] == found["tasks"][TASK]["policy_failed"] == 2


def test_a_success_keeps_only_its_calls_and_is_played_again(run, episodes):
    result, trace = episodes[7]
    assert (result.success, trace.states, len(trace.pack()) < 1500) == (True, None, True)
    (details,) = report(run, "--episode", f"{TASK}:7", "--json")["details"]
    assert details["oracle"]["keyframes"] == list(result.keyframes)
    assert all(call["agrees"] and not call["missing"] for call in details["calls"])


def test_the_page_holds_the_very_frames_that_the_planner_saw_under_a_perturbed_look(episodes, tmp_path):
    handed = {}

    class Watched(Forgetter):
        def plan(self, query):
            handed.update({frame.number: frame.images["cam_high"] for frame in query.recent})
            return super().plan(query)

    cameras = {"planner_cameras": ("cam_high",), "policy_cameras": ()}
    world = ArenaWorld(SMALL.image.width, SMALL.image.height, perturb=True)
    run_episode(
        world, Watched(), SkillsPolicy(), ArenaReferee(), profile=SMALL, task=TASK, seed=0, time_limit=4, **cameras
    )
    run = store(tmp_path, episodes[:2], METHOD.model_copy(update={"perturb": True}), SMALL)
    assert "keyframe missed: At call" in report(run, "--episode", "arena-01-0000000")
    stills = blocks((run / "report-arena-01-0000000.html").read_bytes())["film-0"]["stills"]
    assert len(handed) > 15
    for number, pixels in handed.items():
        assert np.array_equal(Image.open(io.BytesIO(base64.b64decode(stills[str(number)]))), pixels)


class LampReader:
    def reset(self):
        pass

    def plan(self, query):
        pixels = [frame.images["cam_high"].astype(int) for frame in query.keyframes]
        return Answer("lit" if any((p[..., 1] - p[..., 0] > 80).any() for p in pixels) else "dark")


def test_a_rerun_shows_that_the_missing_frame_was_the_one_needed(run, monkeypatch):
    monkeypatch.setattr(ablation, "load_planner_of", lambda *_: LampReader())
    found = report(run, "--json", "--ablate", "--videos", 2)
    (forgot,), (misread,) = (details["ablations"] for details in found["details"])
    assert (forgot["call"], forgot["again"], forgot["with_missing"]) == (found["failures"][0]["call"], "dark", "lit")
    assert (misread["again"], misread["changes"]) == ("lit", [{"without": [0], "answer": "dark"}])


def test_an_evaluation_from_before_traces_is_played_again_and_never_guessed_at(episodes, run, tmp_path):
    store(tmp_path, [(result, None) for result, _ in episodes[2:6:3]], profile=SMALL)
    (tmp_path / "result.json").unlink()  # and it was killed, too
    early, idle = report(tmp_path, "--json")["failures"]
    assert early == report(run, "--json")["failures"][2]
    # The method names `skills`, with which this episode goes otherwise.
    assert (idle["cause"], "went otherwise" in idle["explanation"]) == ("unknown", True)


def test_the_oldest_result_gets_a_report_of_what_it_holds(tmp_path):
    shutil.copy(SAMPLES / "result-v1.json", tmp_path / "result.json")
    report(tmp_path / "result.json")
    details = blocks((tmp_path / "report.html").read_bytes())["episode-0"]
    decisions = load_report(tmp_path).episodes[0].decisions
    assert [call["subtask"] for call in details["calls"]] == [decision.subtask for decision in decisions] != []
    assert any("no pictures" in note for note in details["notes"])


@pytest.mark.parametrize("traced", [True, False])
def test_a_real_robots_episode_shows_its_calls_and_says_what_cannot_be_told(episodes, tmp_path, traced):
    result, trace = episodes[3]
    method = METHOD.model_copy(update={"policy": ModelInfo(name="pi0.5"), "clock": "realtime", "profile": "lab"})
    Report.build([result.model_copy(update={"stages": ()})], method).save(tmp_path)
    journal, newest = JournalWriter(journal_path(tmp_path / "journal", result.episode)), -1
    for call in trace.calls:
        for number in range(newest + 1, (newest := call.recent[-1]) + 1):
            journal.append(Frame("", 0, number, {"cam_high": np.full((12, 16, 3), 5 * number, np.uint8)}))
        journal.append(Commit(newest, tuple(Nomination(*pair) for pair in call.nominations)))
        if traced:
            TraceWriter(tmp_path / "journal", PLANNER)(result.episode, call)
    journal.close()
    assert "unknown: No oracle ran beside it" in report(tmp_path)
    held = blocks((tmp_path / "report.html").read_bytes())
    shown = [(tuple(call["keyframes"]), tuple(call["recent"])) for call in held["episode-0"]["calls"]]
    assert shown == [(call.keyframes, call.recent) for call in trace.calls]
    assert (held["episode-0"]["oracle"], len(held["film-0"]["stills"])) == (None, newest + 1)
    if traced:
        report(tmp_path, "--animation", tmp_path / "a.webp")
        assert Image.open(tmp_path / "a.webp").n_frames > 10


def test_a_damaged_trace_costs_only_its_own_episode(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    trace = copy / "episodes" / "arena-01-0000003.trace.gz"
    trace.write_bytes(trace.read_bytes()[:100])
    assert report(copy, "--json") == report(run, "--json")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["{run}/absent"], "there is no run"),
        (["{run}/episodes"], "has no result.json"),
        (["{run}", "--episode", "arena/01:99"], "unknown episode"),
        (["{run}", "--call", "2"], "name it with --episode"),
        (["{run}", "--ablate"], "give its folder or URL with --planner"),
        (["{run}", "--ablate", "--planner", "builtin"], "the run's planner was planted"),
        (["{run}", "--episode", "arena/01:0", "--animation", "a.gif"], "ends in .webp"),
    ],
)
def test_bad_input_is_named(run, arguments, problem):
    with pytest.raises(InputError, match=problem):
        report(*(argument.format(run=run) for argument in arguments))


def test_the_file_keeps_to_its_limit_and_loses_successes_first(run):
    opened = open_run(run, {})
    study = RunAnalysis(opened, opened.report.episodes, lambda *_: None)
    whole = html.render(study, {})
    cut = html.render(study, {}, len(whole) - 1)
    assert len(cut) < len(whole)
    assert blocks(whole).keys() - blocks(cut).keys() == {"episode-7"}
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        html.render(study, {}, 1000)


def test_a_noisy_cameras_pictures_keep_to_their_budget_and_the_keyframes_stay():
    noise = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)
    frames = [Frame("e", 0, number, {"a": pixels}) for number, pixels in enumerate(noise)]
    frames[-1] = replace(frames[-1], number=45)  # after a gap
    film = shoot(frames, period=0.2, count=46, cameras=(), needed={45}, budget=30_000)
    assert len(film.video) + sum(map(len, film.stills.values())) <= 30_000
    assert (45 in film.stills, film.left_out + len(film.stills), film.left_out > 0) == (True, 40, True)


def test_in_a_browser_a_failure_leads_to_its_episode_whose_video_plays_and_seeks(run, page):
    from playwright.sync_api import expect

    report(run, "--videos", 1)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((run / "report.html").as_uri())
    expect(page.locator(".group")).to_have_count(6)
    page.locator(".group.keyframe_missed a").click()
    expect(page.locator(".verdict h2")).to_have_text("Keyframe missed")
    expect(page.locator("figure.missed img")).to_have_js_property("naturalWidth", SMALL.image.width)

    video, call = page.locator("video"), page.locator(".call h2")
    expect(video).to_have_js_property("readyState", 4)
    page.locator(".tracks").click(position={"x": 1, "y": 10})
    expect(call).to_contain_text("Call 1 of")
    expect(video).to_have_js_property("currentTime", 0.1)
    expect(video).to_have_js_property("seeking", False)
    lamp_is_lit = """video => {
        const pen = new OffscreenCanvas(64, 48).getContext("2d");
        pen.drawImage(video, 0, 0);
        return pen.getImageData(0, 0, 64, 48).data.some((red, at, all) => at % 4 === 0 && all[at + 1] - red > 80);
    }"""
    expect_soon(page, video, lamp_is_lit, True)
    page.get_by_label("Speed").select_option("4")
    page.get_by_role("button", name="Play").click()
    expect(call).not_to_contain_text("Call 1 of")
    page.locator(".why button").click()
    expect(page.locator(".answer .tag")).to_have_text("not as the oracle")
    expect_soon(page, video, lamp_is_lit, False)
    for size in (TABLET, LAPTOP):
        page.set_viewport_size(size)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= size["width"]

    page.go_back()
    page.locator(".group.fault a").click()
    expect(page.locator(".answer pre")).to_have_text(MARKUP)
    expect(page.locator(".instruction")).to_have_text(MARKUP)
    expect(page.locator(".watch code")).to_contain_text("--episode arena-01-0000006")
    assert page.locator("img").count() == 0
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)


def test_in_a_browser_a_rerun_opens_at_a_decision_that_rests_on_a_keyframe(run, page, monkeypatch):
    monkeypatch.setattr(ablation, "load_planner_of", lambda *_: LampReader())
    report(run, "--episode", f"{TASK}:3", "--ablate", "--call", 1, "--call", 3)  # the first has no bank
    page.goto((run / "report-arena-01-0000003.html").as_uri())
    assert page.text_content(".call h2").startswith("Call 3 of")
    assert "This answer rests on #0" in page.text_content(".rerun")


def test_in_a_browser_a_rehearsal_has_the_operators_marks_and_nothing_of_the_referee(episodes, page, tmp_path):
    result, trace = episodes[7]  # a success, to the referee
    with resumable(tmp_path, STUDY_FILE, trial_study.study().model_copy(update={"emulate": True})):
        log = TrialLog(tmp_path)
        log.begin(log.order[0])
        log.end(result)
        log.decide(TrialVerdict(marks=OperatorMarks(finished=1, violation="", goal_holds=False)))
    (journals := tmp_path / "rollouts/000001/journal").mkdir(parents=True)
    for call in trace.calls:
        TraceWriter(journals, PLANNER)(result.episode, call)
    for record in (episodes[3][1].script, *episodes[3][1].due):
        TraceWriter(journals, ORACLE)(result.episode, record)
    folder = save_reports(log)["a"].parent
    assert "unknown: No oracle ran beside it" in report(folder)
    page.goto((folder / "report.html").as_uri())
    assert page.locator(".stages li").all_text_contents() == list(log.attempts[0].setup.stages)  # with no times
    assert (page.locator(".stages .finished").count(), page.locator(".tracks .stage").count()) == (1, 0)


def expect_soon(page, element, script, value):
    """The page's own policy forbids the `eval` that `wait_for_function` needs."""
    for _ in range(1200):
        if element.evaluate(script) == value:
            return
        page.wait_for_timeout(100)
    pytest.fail(f"{script} never gave {value}")
