import socket
import subprocess
import sys
from dataclasses import dataclass

import pytest

from predimem.core.errors import InputError, PrediMemError
from predimem_ros import graph
from predimem_ros.domain import private_domain
from predimem_ros.session import GraphSession, NodeSpec


def test_a_private_domain_avoids_other_runs_the_users_own_and_any_participant(monkeypatch):
    with private_domain() as first, private_domain() as second, private_domain() as third:
        assert len({first, second, third}) == 3
    monkeypatch.setenv("ROS_DOMAIN_ID", str(first))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7410 + 250 * second))
        with private_domain() as domain:
            assert domain not in (first, second)


def test_a_process_that_deadlocks_as_it_leaves_its_domain_ends():
    program = """
import ctypes
from predimem_ros import domain
domain.LEAVING = 0.2
with domain.private_domain() as number, domain.join_graph(number) as node:
    node.executor._guard.destroy = ctypes.PyDLL(None).pause  # with the GIL, as Fast DDS has it
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr.split()[0]) == (1, "Timeout")


@pytest.mark.parametrize(("last", "status"), [("pass", 0), ("raise SystemExit(2)", 2), ("1 / 0", 1)])
def test_a_node_that_deadlocks_as_it_leaves_ends_with_its_own_status(last, status):
    program = f"""
import ctypes, types
from predimem_ros import leaving
leaving.GRACE = 1
try:
    {last}
finally:
    leaving.leave(types.SimpleNamespace(destroy_node=ctypes.PyDLL(None).pause))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60, check=False).returncode == status


@dataclass(frozen=True)
class Failing(NodeSpec):
    @property
    def command(self):
        return ["sh", "-c", f"echo 'error: no luck'; exit {self.module}"]


@pytest.mark.parametrize(("status", "kind", "starts"), [(2, InputError, 1), (1, PrediMemError, graph.MAX_EXITS)])
def test_a_node_that_cannot_run_is_given_up_with_its_last_words(tmp_path, status, kind, starts):
    def keep_tending(session):
        while True:
            session.processes["n"].wait()
            session.tend()

    with (
        GraphSession([Failing("n", str(status))], tmp_path) as session,
        pytest.raises(kind, match=r"^n.*no luck"),
    ):
        keep_tending(session)
    assert (tmp_path / "n.log").read_text().count("no luck") == starts
