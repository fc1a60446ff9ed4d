"""No episode is lost with the process that ran it."""

import shutil

from predimem.core.messages import Bank, Episode, Phase
from predimem.core.units import SECOND
from predimem.evaluation.results import load_report
from predimem.monitor.monitor import Goal, Monitor
from predimem.monitor.result_log import ABANDONED, RESTARTED, ResultLog
from predimem_console.launcher import ResultCollector
from support import SAMPLES

METHOD = load_report(SAMPLES / "result-v1.json").method


def run_until_killed(journals, seed):
    log = ResultLog(journals, monitor := Monitor())
    monitor.start(Goal(f"e{seed}", "arena/04", seed, "Go.", 60), None, 5 * SECOND)
    monitor.receive(Bank(f"e{seed}", 0, (2, 7), pinned=(7,)), 6 * SECOND)
    log.keep(0, 7 * SECOND)
    log.close()


def test_a_restarted_monitor_ends_its_last_episode_and_the_result_has_every_one(tmp_path):
    results = ResultCollector(tmp_path, tmp_path, METHOD)
    run_until_killed(tmp_path, 1)
    results.gather()
    assert not (tmp_path / "result.json").exists()

    ResultLog(tmp_path, monitor := Monitor()).close()
    assert monitor.step(9 * SECOND) == [Episode("e1", 9 * SECOND, 5 * SECOND, "Go.", Phase.ENDED)]
    results.gather()
    (first,) = load_report(tmp_path).episodes
    assert (first.outcome, first.reason, first.seconds) == ("fault", RESTARTED, 2)
    assert (first.keyframes, first.assisted) == ((2, 7), True)

    run_until_killed(tmp_path, 2)
    results.gather(last=True)
    assert [(each.seed, each.reason) for each in load_report(tmp_path).episodes] == [(1, RESTARTED), (2, ABANDONED)]


def test_a_stored_result_of_version_1_opens_and_a_damaged_one_stops_nothing(tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(SAMPLES / "stored-result-v1.json", tmp_path / "results/000001.json")
    ResultLog(tmp_path, monitor := Monitor()).close()
    assert monitor.result.keyframes == (2, 7)
    (tmp_path / "results/000002.json").write_text("")
    ResultLog(tmp_path, monitor := Monitor()).close()
    assert monitor.run is None
