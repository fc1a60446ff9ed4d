"""On a busy machine, Ctrl-C reaches Python before rclpy's thread has shut the context down."""

import os
import subprocess
import sys

import pytest

from predimem_ros.domain import private_domain
from support.live_graph import PATIENCE

INTERRUPTED = """
import signal

def work(*_):
    try:
        signal.getsignal(signal.SIGINT)(signal.SIGINT, None)  # Python's handler alone
    except KeyboardInterrupt:
        print("interrupted")
        raise RuntimeError("Unable to convert call argument") from None  # as rclpy does while it takes a message
"""
PROGRAMS = {
    "run_task": "from task_monitor import run_task; run_task.TaskClient.run = work; run_task.main()",
    "node": "from predimem_ros import process; process._join = work; process.run_node('node', None)",
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_it_ends_without_an_error(program):
    command = [sys.executable, "-c", INTERRUPTED + PROGRAMS[program], "--task=arena/01"]
    with private_domain() as domain:
        environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr
