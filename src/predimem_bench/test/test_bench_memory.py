"""The shipped planner under `predimem bench memory`."""

import json


def test_the_bank_stays_bounded_and_the_journal_small(cli):
    done = cli("bench memory --minutes 2 --json")
    assert done.returncode == 0, done.stderr
    bench = json.loads(done.stdout)
    assert 0 < bench["keyframes"][1] <= bench["keyframes"][0]
    assert 0 < bench["journal_gb_per_hour"] < 1


def test_a_planner_that_reads_no_frames_is_refused(cli):
    done = cli("bench memory --planner oracle")
    assert (done.returncode, "reads no frames" in done.stderr) == (2, True)
