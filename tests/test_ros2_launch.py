"""The launch file under the `ros2` command."""

import shutil
import subprocess
from pathlib import Path

import pytest

from predimem.evaluation.results import load_report
from predimem_official.checkout import PYTHON_VARIABLE, ROOT_VARIABLE
from predimem_ros.domain import private_domain
from support.fake_checkout import StandIn
from support.live_graph import PATIENCE

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="`ros2` comes with a ROS 2 installation")


def launch(*arguments):
    command = ["ros2", "launch", "predimem_sim.launch.py", "planner:=oracle", *arguments]
    folder = Path(__file__).parents[1] / "launch"
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE, check=False)


def test_given_a_task_it_runs_it_and_ends_once_its_bag_is_whole(tmp_path):
    folders = f"out:={tmp_path / 'run'}", f"record:={tmp_path / 'bags'}"
    with private_domain() as domain:
        done = launch("task:=arena/01", "seed:=3", "time_limit:=2", f"domain:={domain}", *folders)
    assert done.returncode == 0, done.stdout
    (episode,) = load_report(tmp_path / "run").episodes
    assert (episode.task, episode.seed, episode.seconds) == ("arena/01", 3, 2)
    assert "cut short" not in done.stdout
    assert done.stdout.index("episode-000001: ") < done.stdout.index("sending signal")


def test_an_unknown_task_starts_nothing(tmp_path):
    done = launch("task:=arena/99", f"out:={tmp_path}")
    assert done.returncode
    assert "unknown task 'arena/99'" in done.stdout
    assert "process started" not in done.stdout


def test_the_task_chooses_the_suite_with_its_robot_and_its_first_seed(tmp_path, monkeypatch):
    stand_in = StandIn(tmp_path)
    monkeypatch.setenv(ROOT_VARIABLE, str(stand_in.root))
    monkeypatch.setenv(PYTHON_VARIABLE, str(stand_in.python))
    with private_domain() as domain:
        models = "planner:=none", "policy:=idle"
        done = launch("task:=official/4", *models, "time_limit:=0.5", f"domain:={domain}", f"out:={tmp_path / 'run'}")
    assert done.returncode == 0, done.stdout
    (episode,) = load_report(tmp_path / "run").episodes
    assert (episode.task, episode.seed, episode.seconds) == ("official/04", 104, 0.5)
