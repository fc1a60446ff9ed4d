"""A Ray cluster of two nodes, each with its own network, processes and /dev/shm. Neither sees the driver's files.

Ray listens on every interface, so the nodes have none but the cable between them.
"""

import contextlib
import importlib.util
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from predimem.planner.checkpoint import BUILTIN
from support.short_task import write_short_task

HEAD, SECOND = "192.0.2.1", "192.0.2.2"
ADDRESS = f"{HEAD}:6379"
UNSHARE = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
PREDIMEM = [sys.executable, "-m", "predimem_cli"]


def obstacle():
    if not importlib.util.find_spec("ray"):
        return "Ray is not installed: run `pip install '.[ray]'`"
    if os.geteuid() or not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        return "network namespaces need root, ip, unshare and nsenter"
    trial = subprocess.run([*UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True, text=True, check=False)
    return f"no namespace with a veth device can be made: {trial.stderr.strip()}" if trial.returncode else ""


pytestmark = pytest.mark.skipif(bool(reason := obstacle()), reason=reason)


class Node:
    """Its first process ends with its standard input, and every other with that one."""

    def __init__(self, stack):
        setup = "mount -t tmpfs shm /dev/shm && ip link set lo up && echo && read -r _"
        command = [*UNSHARE, "sh", "-c", setup]
        self.holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.holder.stdout.readline()
        (self.first,) = psutil.Process(self.holder.pid).children()

    def command(self, *words):
        return ["nsenter", f"--target={self.first.pid}", "--net", "--mount", "--pid", "--wd", *map(str, words)]

    def start_ray(self, address, hidden, cores, *options):
        # The cable goes when either node does, and must not take the other's address with it.
        plug = f"ip address add {address} dev lo && ip link set cable up"
        plug += f" && ip route add 192.0.2.0/24 dev cable src {address}"
        hide = f'{plug} && mount -t tmpfs none "$0" && exec "$@"'
        ray = [sys.executable, "-m", "ray.scripts.scripts", "start", "--disable-usage-stats", f"--num-cpus={cores}"]
        ray += [f"--node-ip-address={address}", "--object-store-memory=100000000", *options]
        environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "TMPDIR": "/dev/shm"}  # noqa: S108
        environment |= {"RAY_raylet_start_wait_time_s": "240", "RAY_agent_register_timeout_ms": "240000"}  # under load
        command = self.command("unshare", "--mount", "sh", "-c", hide, hidden, *ray)
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True, timeout=300)

    def workers(self):
        found = []
        for process in self.first.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                found += [process] * ("predimem.core.jobs.worker" in " ".join(process.cmdline()))
        return found


@pytest.fixture
def cluster(tmp_path, monkeypatch, request):
    cores = getattr(request, "param", (1, 1))
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with contextlib.ExitStack() as stack:
        head, second = Node(stack), Node(stack)
        ends = [["name", "cable", "netns", str(node.first.pid)] for node in (head, second)]
        subprocess.run(
            ["unshare", "--net", "ip", "link", "add", *ends[0], "type", "veth", "peer", *ends[1]], check=True
        )
        head.start_ray(HEAD, tmp_path, cores[0], "--head", "--include-dashboard=false")
        second.start_ray(SECOND, tmp_path, cores[1], f"--address={ADDRESS}")
        yield head, second


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def run(command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, check=False)


def contents(folder, pattern):
    return {path.name: path.read_bytes() for path in folder.rglob(pattern)}


def without_ids(output):
    report = json.loads(output)
    return report | {"episodes": [episode | {"episode": ""} for episode in report["episodes"]]}


def test_a_cluster_gives_the_local_results_though_a_node_dies(cluster, tmp_path):
    head, second = cluster
    task, ray = write_short_task(tmp_path, 20), ["--ray", ADDRESS]

    generate = [*PREDIMEM, "generate", *task, "--trials", 4, "--out"]
    for done in run([*generate, tmp_path / "data"]), run(head.command(*generate, tmp_path / "ray-data", *ray)):
        assert done.returncode == 0, done.stderr
    here, there = (contents(tmp_path / name, "*.episode") for name in ("data", "ray-data"))
    assert (len(here), here) == (4, there)

    stranger = run(head.command("env", "RAY_AUTH_TOKEN=wrong", *generate, tmp_path / "stranger", *ray))
    assert (stranger.returncode, "token" in stranger.stderr.splitlines()[-1]) == (2, True), stranger.stderr

    planner = shutil.copytree(BUILTIN, tmp_path / "planner")
    refused = run(head.command(*PREDIMEM, "eval", *task, "--planner", planner, "--out", tmp_path / "refused", *ray))
    assert refused.returncode == 2, refused.stderr
    assert all(words in refused.stderr for words in ("on node 192.0.2.", "needs the same folder"))
    wait_for(lambda: not head.workers() + second.workers())

    evaluate = [*PREDIMEM, "eval", *task, "--planner", "oracle", "--seed", 0, "--trials", 12, "--json", "--out"]
    command = head.command(*evaluate, tmp_path / "ray", *ray)
    driver = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    # With the head's worker stopped, the first episodes are the second node's.
    (stopped,) = wait_for(head.workers)
    stopped.suspend()
    wait_for(lambda: len(list(tmp_path.glob("ray/episodes/*.json"))) >= 3)
    second.first.kill()
    stopped.resume()
    output, log = driver.communicate(timeout=600)
    assert driver.returncode == 0, log
    assert f"crashed: on node {SECOND}" in log
    local = without_ids(run([*evaluate, tmp_path / "local"]).stdout)
    assert (local["trials"], local["tsr"], local) == (12, 100, without_ids(output))
    assert contents(tmp_path / "local", "*.gz") == contents(tmp_path / "ray", "*.gz") != {}


COUNT_WORKERS = f"""
import json, os
from predimem.core.jobs.cluster import Cluster
from predimem.core.jobs.runner import Runner
from predimem.evaluation.worker_count import Footprint

with Runner(os.readlink, site=Cluster("{ADDRESS}", "", print, Footprint(10**13, 0).room)) as runner:
    list(runner.run(["/proc/self/ns/net"] * 8))
    while runner._starting:
        list(runner.run(["/proc/self/ns/net"] * 8))
    print(json.dumps(sorted(worker.where for worker in runner._idle)))
"""


@pytest.mark.parametrize("cluster", [(3, 3)], indirect=True)
def test_a_node_gets_no_more_workers_than_can_hold_the_planner(cluster):
    done = run(cluster[0].command(sys.executable, "-c", COUNT_WORKERS))
    assert "using 2 of 6 cores" in done.stdout, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [f"node {HEAD}", f"node {SECOND}"]
