"""`doctor --identify`, with a hand that turns a joint of one of several arms."""

import contextlib
import itertools
import json
import re
import subprocess
import sys
import threading

import pytest
from sensor_msgs.msg import JointState
from typer.testing import CliRunner

from aloha_bringup.doctor.check import RunSetup
from aloha_bringup.doctor.checks import identify
from aloha_bringup.profiles import find_profile
from piper_driver import codec
from piper_driver.socket_bus import SocketHub
from predimem_cli.main import app
from predimem_ros.domain import join_graph, private_domain
from support import REPOSITORY

SHIPPED = find_profile("cobot_magic")
ROBOT = SHIPPED.model_copy(
    update={
        "driver": SHIPPED.driver.model_copy(update={"interface": "emulated"}),
        "arms": tuple(arm.model_copy(update={"leader_can": f"{arm.can}_lead"}) for arm in SHIPPED.arms),
    }
)


@contextlib.contextmanager
def hand(report):
    """Calls `report` with an angle that goes back and forth."""
    stop, angles = threading.Event(), itertools.cycle([0.0, 0.1, 0.2, 0.3, 0.4, 0.3, 0.2, 0.1])

    def run():
        while not stop.wait(0.005):
            report(next(angles))

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(
    ("asked", "moving", "status", "words"),
    [
        ("left", ["can_left"], "ok", "is on can_left"),
        ("left", ["can_right"], "failed", "is the profile's right (can_right)"),
        ("left", ["can_left", "can_right"], "failed", "right (can_right) moved as well"),
        ("left", [], "failed", "no arm moved"),
        ("left_leader", ["can_right_lead"], "failed", "is the profile's right_leader"),
    ],
)
def test_the_arm_that_moves_is_named_and_nothing_is_sent(monkeypatch, asked, moving, status, words):
    monkeypatch.setattr(identify, "PATIENCE", 30 if moving else 0.2)
    with contextlib.ExitStack() as stack:
        domain, heard = stack.enter_context(private_domain()), []
        hubs = {name: stack.enter_context(SocketHub(name, domain)) for name in identify.sources(ROBOT).values()}

        def report(angle):
            for name, hub in hubs.items():
                kind = codec.JointTargets if name.endswith("_lead") else codec.JointAngles
                hub.send(codec.encode(kind(1, (-1.0, angle if name in moving else angle / 20))))
                heard.append(hub.recv(0))

        with hand(report):
            (finding,) = identify.IDENTIFY.run(RunSetup(ROBOT, None, domain=domain, seconds=0.2, identify=asked))
    assert (finding.status, words in finding.detail) == (status, True)
    assert set(heard) == {None}


def test_swapped_arms_behind_agilexs_drivers_fail_the_command():
    arms = find_profile("cobot_magic_agilex").arms
    with private_domain() as domain, join_graph(domain, "lab") as node:
        left, right = (node.create_publisher(JointState, arm.states, 1) for arm in arms)

        def report(angle):
            left.publish(JointState(position=[0.0] * 7))
            right.publish(JointState(position=[angle] + [0.0] * 6))

        options = ["--profile=cobot_magic_agilex", "--identify= Left", f"--domain={domain}", "--seconds=0.5", "--json"]
        with hand(report):
            command = [sys.executable, "-m", "predimem_cli", "doctor", *options]
            done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    (finding,) = json.loads(done.stdout)["checks"]
    assert (done.returncode, "turn a joint of the left arm" in done.stderr) == (1, True)
    assert f"the profile's right ({arms[1].states})" in finding["detail"]


@pytest.mark.parametrize("options", ["--identify=middle", "--identify=left --emulate", "--identify=left --role=gpu"])
def test_an_arm_that_is_not_here_is_bad_input(options):
    result = CliRunner().invoke(app, ["doctor", *options.split()])
    assert re.search("left, right|needs real arms", f"{result.output}{result.exception}")


def test_the_manual_names_each_arms_adapter_by_its_port_and_no_other():
    manual = (REPOSITORY / "docs/robot.md").read_text()
    rules = re.findall(r'KERNELS=="([\d.:-]+)", NAME="(\w+)", RUN\+="/sbin/ip link set \2 up .* 1000000"', manual)
    assert list(dict(rules).values()) == [arm.can for arm in SHIPPED.arms]
    assert not re.search(r"ip link set can\d", manual)
