"""The job runner, with scripted deaths and with real ones, and the dealing of shards."""

import os
import pickle
import signal
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs import cluster
from predimem.core.jobs.pool import run_jobs
from predimem.core.jobs.runner import ATTEMPTS, HOPELESS, Lost, Runner
from predimem.core.jobs.shards import Plan, Shard, missing_shards, parse_shard, sharded
from predimem.core.jobs.worker import CrashError, failure, open_reply


class Scripted:
    """A site at which job n kills `deaths[n]` workers, and workers answer in any order."""

    def __init__(self, deaths, random=None, false_starts=0):
        self.deaths, self.random, self.false_starts = list(deaths), random, false_starts
        self.alive, self.most, self.attempts = set(), 0, Counter()

    def open(self):
        return 2

    def start(self):
        self.alive.add(worker := ScriptedWorker(self))
        self.most = max(self.most, len(self.alive))
        return worker

    def wait(self, workers, _):
        return self.random.sample(workers, self.random.randint(1, len(workers))) if self.random else workers

    def close(self):
        assert not self.alive


class ScriptedWorker:
    where = "node 7"

    def __init__(self, site):
        self._site, self._requests = site, []

    def send(self, request):
        self._requests.append(request)

    def receive(self):
        site = self._site
        if len(self._requests) == 1:
            site.false_starts -= 1
            if site.false_starts >= 0:
                raise CrashError("no start")
            return pickle.dumps((None, None))
        work, job = (pickle.loads(self._requests[at]) for at in (0, -1))  # noqa: S301
        site.attempts[job] += 1
        if site.attempts[job] <= site.deaths[job]:
            raise CrashError("it died")
        return pickle.dumps((work(job), None))

    def dismiss(self):
        pass

    def close(self, *, gently):
        self._site.alive.remove(self)


@given(
    st.lists(st.integers(0, 4), min_size=1, max_size=HOPELESS - 1), st.integers(1, 5), st.randoms(), st.integers(0, 2)
)
def test_each_job_comes_back_once_whatever_dies(deaths, workers, random, false_starts):
    site, seen = Scripted(deaths, random, false_starts), []
    with Runner(str, workers, site) as runner:
        for job, result in runner.run(range(0, len(deaths), 2)):
            seen.append((job, result))
            if not job % 2 and job + 1 < len(deaths):
                runner.add(job + 1)
    lost = Lost("crashed 3 times: on node 7, it died")
    assert sorted(seen) == [(job, str(job) if count < ATTEMPTS else lost) for job, count in enumerate(deaths)]
    assert site.attempts == {job: min(count + 1, ATTEMPTS) for job, count in enumerate(deaths)}
    assert site.most <= workers


@pytest.mark.parametrize(
    ("site", "words"), [(Scripted([9] * 50), "first 8 jobs all crashed"), (Scripted([0], None, 99), "cannot start")]
)
def test_a_hopeless_run_stops(site, words):
    with pytest.raises(PrediMemError, match=words), Runner(str, None, site) as runner:
        list(runner.run(range(len(site.deaths))))
    assert site.attempts.total() <= (HOPELESS + 2) * ATTEMPTS


def misbehave(job):
    print("noise")
    if isinstance(job, Path) and not job.exists():
        job.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    if job == "bad":
        raise InputError("bad input")
    return os.getpid(), os.environ["OMP_NUM_THREADS"]


def test_a_killed_worker_is_replaced_and_bad_input_stops_the_run(tmp_path, capfd, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    said = []
    with Runner(misbehave, 1, say=said.append) as runner:
        before, during, after = (result for _, result in runner.run([1, tmp_path / "once", 2]))
        with pytest.raises(InputError, match=r"^bad input$"):
            list(runner.run(["bad"]))
    assert before != during == after == (after[0], "1")
    assert len(said) == 1
    assert "signal 9" in said[0]
    assert not Path(f"/proc/{after[0]}").exists()
    assert not capfd.readouterr().out


def test_a_bug_in_a_job_is_a_crash_and_a_full_disk_is_not():
    with pytest.raises(CrashError, match="KeyError: 'x'"):
        open_reply(failure(KeyError("x")))
    with pytest.raises(OSError, match="No space"):
        open_reply(failure(OSError(28, "No space")))


def test_a_node_with_other_versions_is_refused():
    relay = cluster._Relay(cluster._Kit({"mujoco": "0.1"}, {}, "FILES", []))
    with pytest.raises(InputError, match=r"mujoco is .*, and the command has 0\.1"):
        relay._start()


@given(st.lists(st.sampled_from("abcdef"), min_size=1, unique=True), st.integers(1, 20), st.integers(1, 9))
def test_shards_share_every_task_evenly_and_may_count_from_zero(tasks, trials, count):
    jobs = Plan(tasks=tasks, seed=3, trials=trials).jobs()
    shares = [parse_shard(f"{number}/{count}").take(jobs) for number in range(count)]
    assert sorted(job for share in shares for job in share) == sorted(jobs)
    assert set(shares[0]) == set(parse_shard(f" {count} / {count}").take(jobs[::-1]))
    for counted in (tasks, *tasks):
        sizes = [sum(task in counted for task, _ in share) for share in shares]
        assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize("text", ["", "3", "3/2", "0/0", "-1/2", "1/2/3", "/4", "1.5/2", "1/100001"])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(InputError, match="--shard must be i/N"):
        parse_shard(text)


def test_a_shard_is_finished_only_when_its_run_ends_well(tmp_path):
    plan, folders = Plan(tasks=["a"], seed=0, trials=9), [tmp_path / name for name in "123"]
    for folder in folders:
        folder.mkdir()
    with sharded(folders[0], Shard(1, 3), plan) as state:
        state.errors += 1
    with pytest.raises(KeyboardInterrupt), sharded(folders[1], Shard(2, 3), plan):
        raise KeyboardInterrupt
    gaps = ["shard 1/3 has errors", "shard 2/3 is unfinished", "shard 3/3 is missing"]
    assert missing_shards(folders, errors=True) == gaps
    assert missing_shards(folders, errors=False) == gaps[1:]
    with pytest.raises(InputError, match="holds shard 1/3"), sharded(folders[0], Shard(3, 3), plan):
        pass


def test_workers_give_every_result_and_a_dead_one_is_reported():
    assert sorted(run_jobs(abs, [-1, -2, -3], 2)) == [1, 2, 3]
    with pytest.raises(PrediMemError, match="a worker process died"):
        list(run_jobs(signal.raise_signal, [0, signal.SIGKILL, 0], 2))
