"""What keeps ROS on loopback, and what is refused because it cannot be kept there."""

import os
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace
from xml.etree import ElementTree as ET

import pytest

from aloha_bringup.doctor.checks import machine
from predimem.core.errors import InputError
from predimem_console import launcher as console
from predimem_ros import graph, network, shared_memory, spin

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp", "rmw_cyclonedds_cpp .* unset RMW_IMPLEMENTATION"),
        ("RMW_IMPLEMENTATION", "rmw_zenoh_cpp", "rmw_zenoh_cpp"),
        ("ROS_DISTRO", "humble", "humble .* use ROS 2 Jazzy"),
        (network.PROFILE_VARIABLE, "/lab/fastdds.xml", "/lab/fastdds.xml .* unset FASTRTPS_DEFAULT_PROFILES_FILE"),
        ("", "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml .* another folder"),
    ],
)
def test_what_cannot_be_confined_is_refused_unless_the_user_opts_in(name, value, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(name, value) if name else (tmp_path / value).touch()
    monkeypatch.setenv(network.OPT_IN_VARIABLE, "0")
    with pytest.raises(InputError, match=f"{cause}.*{network.OPT_IN_VARIABLE}=1"):
        network.environment(3)
    monkeypatch.setenv(network.OPT_IN_VARIABLE, "1")
    settings = network.environment(3) | network.control_transport()
    assert settings[RANGE] == "LOCALHOST"
    assert (network.PROFILE_VARIABLE in settings) != value.endswith(".xml")


def test_doctor_fails_on_it_and_warns_once_the_user_has_opted_in(monkeypatch):
    def judge():
        finding = next(iter(machine.ROS.run(None)))
        return f"{finding.status}: {finding.detail}"

    assert judge() == "ok: the graph stays on loopback"
    monkeypatch.setenv("ROS_STATIC_PEERS", "laptop")
    assert judge() == "warning: the graph stays on loopback, and ignores ROS_STATIC_PEERS"
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_cyclonedds_cpp")
    assert judge().startswith("failed: the middleware rmw_cyclonedds_cpp")
    monkeypatch.setenv(network.OPT_IN_VARIABLE, "1")
    assert judge().startswith("warning: PREDIMEM_UNCONFINED_ROS allows")


def test_a_profile_of_ours_is_not_taken_for_the_users(tmp_path, monkeypatch):
    for inherited in ({network.PROFILE_VARIABLE: str(shared_memory.IMAGE_PROFILE)}, network.profile(tmp_path / "x")):
        for name, value in inherited.items():
            monkeypatch.setenv(name, value)
        assert network.environment()[RANGE] == "SYSTEM_DEFAULT"
        assert network.control_transport()[network.PROFILE_VARIABLE].endswith("fastdds_control.xml")


def test_every_profile_has_all_of_the_plain_one():
    def settings(path):
        return {(item.tag, (item.text or "").strip()) for item in ET.parse(path).iter()}  # noqa: S314

    plain = settings(network.PROFILES / "fastdds_plain.xml")
    for path in [*network.PROFILES.glob("*.xml"), console.transport()[network.PROFILE_VARIABLE]]:
        assert settings(path) >= plain
        assert {text for tag, text in settings(path) if tag.endswith("}address")} == {"127.0.0.1"}


def test_a_socket_that_opens_beyond_loopback_all_the_same_is_refused():
    before = dict(os.environ)
    with socket.socket(type=socket.SOCK_DGRAM) as stray:
        with pytest.raises(InputError, match=r"opened 0\.0\.0\.0 port"), network.confined({"ROS_DOMAIN_ID": "3"}):
            stray.bind(("", 0))
        assert os.environ == before


def test_a_node_that_is_refused_says_why_and_is_not_restarted():
    program = "from predimem_ros.process import run_node; run_node('refused', None)"
    environment = os.environ | {network.PROFILE_VARIABLE: "mine.xml"}
    node = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=False)
    assert node.returncode == graph.BAD_INPUT
    assert node.stderr.startswith("error: the Fast DDS profile mine.xml cannot be kept on loopback")


@pytest.mark.parametrize(
    ("sent", "received"),
    [(5, 0), (5, 4), (-60, 5), (None, 5)],
    ids=["stamped when taken, as by CycloneDDS", "by a frozen reader", "from a clock that is ahead", "with no source"],
)
def test_a_queued_message_does_not_look_fresh(sent, received):
    now, ages = time.time_ns(), []
    info = {"source_timestamp": now - sent * 10**9 if sent else 0, "received_timestamp": now - received * 10**9}
    handle = type("Handle", (nullcontext,), {"take_message": lambda *_: ("image", info)})()
    subscription = SimpleNamespace(handle=handle, msg_type=None, raw=False)
    subscription.callback = lambda _: ages.append(spin.waited(subscription))
    assert spin.take(subscription)
    assert ages[0] >= 5 * 10**9
