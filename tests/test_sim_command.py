"""`predimem sim` as a user runs it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time

import av
import numpy as np
import psutil
import pytest

from aloha_bringup import profiles
from predimem.evaluation.results import load_report
from predimem_ros import shared_memory
from support.live_graph import PATIENCE
from support.short_task import write_short_task

pytestmark = pytest.mark.lockstep

COMMAND = [sys.executable, "-m", "predimem_cli", "sim", "--planner", "oracle"]


@contextlib.contextmanager
def running(folder, *arguments):
    command = [*COMMAND, *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def nodes_once_it_runs(process):
    assert any(" subtask " in line for line in process.stdout), process.stderr.read()
    nodes = {re.search(r"__node:=(\w+)", " ".join(c.cmdline()))[1]: c for c in psutil.Process(process.pid).children()}
    assert len(nodes) == 7
    return nodes


def shared_segments(nodes):
    """Those whose lock file a node holds. A node also maps the segments of whoever writes to it."""
    locks = {file.path for node in nodes.values() for file in node.open_files()}
    pattern = re.compile(rf"({shared_memory.FOLDER}/fastrtps_[0-9a-f]+)_el")
    segments = {found[1] for found in map(pattern.fullmatch, locks) if found}
    assert len(segments) >= len(nodes)
    return segments


def alive(nodes):
    def lives(node):
        with contextlib.suppress(psutil.NoSuchProcess):
            return node.status() != psutil.STATUS_ZOMBIE
        return False

    return [name for name, node in nodes.items() if lives(node)]


@pytest.mark.slow
def test_two_runs_at_once_do_not_hear_each_other(tmp_path):
    arguments = ("--time-limit", "3", "--json")
    with (
        running(tmp_path, "--task", "arena/01", *arguments) as first,
        running(tmp_path, "--task", "arena/04", "--no-video", *arguments) as second,
    ):
        outputs = [process.communicate(timeout=PATIENCE) for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert len({re.search(r"ROS domain (\d+)", err)[1] for _, err in outputs}) == 2

    reports = [json.loads(out) for out, _ in outputs]
    assert [list(report["tasks"]) for report in reports] == [["arena/01"], ["arena/04"]]
    for report, (_, err) in zip(reports, outputs, strict=True):
        (episode,) = report["episodes"]
        assert (episode["outcome"], report["tsr"]) == ("timeout", 0)
        assert all(subtask in err for subtask in episode["subtasks"])
    saved = [load_report(path).model_dump(mode="json") for path in tmp_path.glob("runs/*")]
    assert sorted(saved, key=lambda report: list(report["tasks"])) == reports

    (video,) = tmp_path.glob("runs/*/video.mp4")
    with av.open(video) as file:
        assert sum(1 for _ in file.decode(video=0)) > 15


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)], ids=["SIGINT", "SIGTERM"]
)
def test_a_stop_signal_cancels_the_episode_and_leaves_nothing(tmp_path, number):
    with running(tmp_path, "--out", "run") as process:
        nodes = nodes_once_it_runs(process)
        segments = shared_segments(nodes)
        process.send_signal(number)
        _, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, err) == (128 + number, "")
    assert not alive(nodes)
    assert not any(map(os.path.exists, segments))
    assert load_report(tmp_path / "run").episodes[0].outcome == "cancelled"


def test_the_nodes_end_when_the_command_is_killed(tmp_path):
    with running(tmp_path) as process:
        nodes = nodes_once_it_runs(process)
    deadline = time.monotonic() + PATIENCE
    while alive(nodes) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not alive(nodes)


def test_a_fatal_death_is_status_1_with_the_name_and_leaves_nothing(tmp_path):
    with running(tmp_path, "--no-video", "--out", "run") as process:
        nodes = nodes_once_it_runs(process)
        segments = shared_segments(nodes)
        nodes["mujoco_bridge"].kill()
        _, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 1
    assert re.fullmatch(r"error: mujoco_bridge .*\n", err)
    assert load_report(tmp_path / "run").errors == 1
    assert not alive(nodes)
    assert not any(map(os.path.exists, segments))


@pytest.mark.slow
@pytest.mark.parametrize("warms_up", [True, False])
def test_a_broken_policy_server_is_an_error_with_its_cause_stored(tmp_path, warms_up):
    from support.openpi_server import ALOHA, Peer

    cause = "sent 45 for left_joint1" if warms_up else "NaN"
    with Peer(lambda _: {"actions": np.full((50, 14), 45.0 if warms_up else np.nan)}) as peer:
        options = [*write_short_task(tmp_path, 5), "--policy", peer.url + ALOHA, "--no-video", "--out", "run"]
        with running(tmp_path, *options) as process:
            _, err = process.communicate(timeout=PATIENCE)
    report = load_report(tmp_path / "run")
    assert (process.returncode, report.trials, report.errors) == (1, 0, 1)
    assert cause in err
    assert cause in report.episodes[0].reason


@pytest.mark.parametrize(
    ("arguments", "environment", "words"),
    [
        (["--task", "arena/99"], {}, "unknown task 'arena/99'"),
        (["--profile", "misspelt.yaml"], {}, "did you mean 'timeouts'"),
        (["--planner", "./nowhere"], {}, "nowhere"),
        (["--time-limit", "0"], {}, "time limit"),
        (["--out", "."], {}, "holds an earlier run or other files"),
        ([], {"MUJOCO_GL": "egl", "__EGL_VENDOR_LIBRARY_FILENAMES": "/nowhere.json"}, "OpenGL"),
    ],
)
def test_bad_input_is_one_line_and_status_2_and_starts_nothing(tmp_path, cli, arguments, environment, words):
    profile = profiles.profile_path(profiles.DEFAULT).read_text()
    (tmp_path / "misspelt.yaml").write_text(profile.replace("timeouts:", "timeout:"))
    if environment:  # OpenGL starts once in a process
        options = {"cwd": tmp_path, "env": os.environ | environment, "capture_output": True, "text": True}
        done = subprocess.run(COMMAND, check=False, **options)
    else:
        done = cli("sim --planner oracle", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(rf"error: .*{re.escape(words)}.*\n", done.stderr)
    assert [path.name for path in tmp_path.iterdir()] == ["misspelt.yaml"]
