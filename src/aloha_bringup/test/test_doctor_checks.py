"""The doctor's checks that need no ROS graph: emulated arms on real buses, a real policy server, real checkpoints."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import can
import numpy as np
import pytest
from typer.testing import CliRunner
from websockets.sync.server import serve

from aloha_bringup.doctor.check import RunSetup
from aloha_bringup.doctor.checks import can_buses, machine, match, models
from aloha_bringup.doctor.readings import ArrivalRate
from aloha_bringup.doctor.runner import all_checks
from aloha_bringup.profiles import find_profile, profile_path
from piper_driver import codec
from piper_driver.emulator import EmulatedArm
from piper_driver.socket_bus import SocketBus, SocketHub
from predimem.core.errors import InputError
from predimem.core.findings import About
from predimem.core.profile import Profile
from predimem.planner.checkpoint import BUILTIN
from predimem.policy.openpi_messages import pack
from predimem_cli.main import app
from predimem_ros import shared_memory
from predimem_ros.domain import private_domain

REAL = RunSetup(find_profile("cobot_magic"), profile_path("cobot_magic"), seconds=0.5)
RESTING = [0, 1, -1, 0, 0, 0, 0.03]


def changed(setup, **keys):
    return replace(setup, profile=Profile.model_validate(setup.profile.model_dump() | keys))


def told(check, setup, status):
    findings = list(check.run(setup))
    assert all(finding.remedy for finding in findings if finding.status in ("failed", "warning"))
    return [f"{f.subject}: {f.detail} > {f.remedy}" for f in findings if f.status == status]


class Overheard(SocketHub):
    def __init__(self, *address):
        super().__init__(*address)
        self.heard = []

    def recv(self, timeout=None):
        if (message := super().recv(timeout)) is not None:
            self.heard.append(message)
        return message


@contextlib.contextmanager
def bench(*faults):
    """An emulated arm for each fault, and a setup that has them. A fault may return what to do in every round."""
    stop = threading.Event()
    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(private_domain())
        hubs = [stack.enter_context(Overheard(f"can{index}", domain)) for index in range(len(faults))]
        emulated = [fault(hub) for fault, hub in zip(faults, hubs, strict=True)]

        def run():
            while not stop.wait(0.005):
                for arm in filter(None, emulated):
                    arm.listen()
                    arm.report(time.monotonic_ns())

        thread = threading.Thread(target=run)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        one_arm = [joint.model_dump() for joint in REAL.profile.joints[:7]]
        setup = changed(
            replace(REAL, emulated=True, domain=domain),
            arms=[{"name": f"arm{i}", "mount": (0, i, 0), "can": f"can{i}"} for i in range(len(faults))],
            joints=[joint | {"name": f"arm{i}_{joint['name']}"} for i in range(len(faults)) for joint in one_arm],
            timeouts={"feedback": 60},
        )
        yield setup, hubs


def sick(hub):
    arm = EmulatedArm(hub, [0, -0.5, -1, 0, 0, 0, 0.03], firmware="S-V2.0-0")
    arm.faults.status = 99
    return arm


class Led(EmulatedArm):
    def report(self, now):
        super().report(now)
        self._bus.send(codec.encode(codec.JointTargets(0, (0, 1))))


def test_each_arms_trouble_is_named_and_nothing_but_queries_is_sent():
    with bench(lambda hub: EmulatedArm(hub, RESTING), sick, lambda hub: Led(hub, RESTING), lambda hub: None) as (
        setup,
        hubs,
    ):
        findings = list(can_buses.ARMS.run(setup))
    failed = [f"{finding.subject}: {finding.detail}" for finding in findings if finding.status == "failed"]
    causes = [
        "arm1: it reports the unknown status 99",
        "arm1: its firmware is S-V2.0-0",
        "arm1: arm1_left_joint2 is at -0.500 rad",
        "arm2: commands are on its bus, from a leader",
        "arm3: no feedback comes on can3",
    ]
    assert [line[: len(cause)] for line, cause in zip(failed, causes, strict=True)] == causes
    sound = " ".join(finding.detail for finding in findings if finding.subject == "arm0")
    assert "its firmware is S-V1.9-1" in sound
    assert "fingertips are at x 0.352, y 0.000, z 0.445 m, 445 mm above" in sound
    sent = [{(message.arbitration_id, codec.decode(message)) for message in hub.heard} for hub in hubs]
    assert sent[0] == sent[1] == {(0x4AF, codec.FirmwareQuery()), (0x477, codec.StrokeQuery())}
    assert not sent[2]


def test_the_doctors_bus_cannot_carry_a_command():
    with (
        private_domain() as domain,
        SocketHub("can0", domain) as hub,
        SocketBus("can0", domain) as plug,
        can_buses.BusMonitor(plug) as tap,
    ):
        for frame in (codec.Enable(), codec.Mode(), codec.JointTargets(0, (1, 1)), codec.FirmwareQuery()):
            tap.send(codec.encode(frame))
        assert codec.decode(hub.recv(30)) == codec.FirmwareQuery()
        hub.send(can.Message(is_error_frame=True))
        hub.flush()
        assert tap.recv(30).is_error_frame
        assert tap.errors == 1


@pytest.mark.parametrize(
    ("arrivals", "status"),
    [
        (np.arange(0, 2, 1 / 30), "ok"),
        (np.arange(0, 2, 1 / 20), "warning"),
        (np.arange(0, 2, 1 / 10), "failed"),
        (np.arange(0, 1, 1 / 60), "failed"),  # enough frames, and then silence
    ],
)
def test_pace_goes_by_rate_and_by_the_longest_silence(arrivals, status):
    assert ArrivalRate.of(arrivals, 0, 2).judge(About("camera"), REAL, "frames", (30, 0.5), "mend it").status == status


def link(flags="UP", kind="can", **data):
    data = {"state": "ERROR-ACTIVE", "bittiming": {"bitrate": 1_000_000}} | data
    return {"ifname": "can_left", "flags": ["NOARP", flags], "link_type": kind, "linkinfo": {"info_data": data}}


@pytest.mark.parametrize(
    ("left", "status", "words"),
    [
        (link(), "ok", "up at 1 Mbit/s"),
        (link(bittiming={}, bittiming_bitrate=1_000_000), "ok", "up at 1 Mbit/s"),
        (link() | {"ifname": "can0"}, "failed", "this machine has can0 > name each arm's adapter by its USB port"),
        (link(kind="ether"), "failed", "not a CAN interface"),
        (link(flags="ECHO"), "failed", "ip link set can_left up type can bitrate 1000000"),
        (link(bittiming={"bitrate": 500_000}), "failed", "500 kbit/s, so it is probably the base's > leave it"),
        (link(bittiming={"bitrate": 250_000}), "failed", "250 kbit/s"),
        (link(state="BUS-OFF"), "failed", "BUS-OFF"),
        (link(state="ERROR-WARNING"), "warning", "termination"),
        (link(ctrlmode=["LISTEN-ONLY"]), "failed", "listen-only off"),
        (link(bittiming={}), "warning", "does not tell its bit rate"),
    ],
)
def test_a_can_interface_is_judged_by_what_ip_says(tmp_path, monkeypatch, left, status, words):
    """CI's kernel has no SocketCAN, so a script gives iproute2's JSON."""
    (tmp_path / "ip").write_text(f"#!/bin/sh\necho '{json.dumps([left])}'\n")
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert words in told(can_buses.CAN_LINKS, REAL, status)[0]


def test_arms_on_the_kernels_own_names_may_be_swapped(tmp_path, monkeypatch):
    (tmp_path / "ip").write_text(f"#!/bin/sh\necho '{json.dumps([link() | {'ifname': f'can{n}'} for n in (1, 2)])}'\n")
    (tmp_path / "ip").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    arms = [arm.model_dump() | {"can": f"can{n}"} for n, arm in enumerate(REAL.profile.arms, 1)]
    assert ["USB port" in line for line in told(can_buses.CAN_LINKS, changed(REAL, arms=arms), "warning")] == [
        True,
        True,
    ]


def test_too_little_shared_memory_fails_a_robot_and_only_warns_a_simulation(monkeypatch):
    monkeypatch.setattr(shared_memory, "ROOM_NEEDED", 1 << 60)
    assert "--shm-size" in told(machine.SHARED_MEMORY, REAL, "failed")[0]
    assert not told(machine.SHARED_MEMORY, replace(REAL, profile=find_profile("cobot_magic_sim")), "failed")


def test_a_checkpoint_is_matched_with_the_profile():
    setup = replace(REAL, planner="builtin")
    assert len(told(match.MATCH, setup, "ok")) == 3
    other = changed(
        setup,
        cameras=[{"name": "front", "topic": "/front"}],
        image={"width": 64, "height": 48},
        rates={"command": 100, "camera": 2, "action": 30},
    )
    cameras, period = told(match.MATCH, other, "failed")
    assert "reads cam_high, and the profile has front" in cameras
    assert "5 Hz or more" in period
    assert "frames are 64x48" in told(match.MATCH, other, "warning")[0]


def test_a_follow_mode_other_than_that_of_the_training_episodes_warns(tmp_path):
    for file in BUILTIN.iterdir():
        (tmp_path / file.name).symlink_to(file)
    manifest = json.loads((tmp_path / "predimem.json").read_text())
    (tmp_path / "predimem.json").unlink()
    (tmp_path / "predimem.json").write_text(json.dumps(manifest | {"follow": ["high"]}))
    setup = replace(REAL, planner=str(tmp_path))
    (warning,) = told(match.MATCH, setup, "warning")
    assert "follow mode high, and the profile smoothed" in warning
    assert "set driver.follow to high" in warning
    assert len(told(match.MATCH, changed(setup, driver={"follow": "high"}), "ok")) == 4


def test_models_that_a_run_would_refuse_fail(tmp_path):
    assert "train your own" in told(models.PLANNER, replace(REAL, planner="builtin"), "failed")[0]
    assert "simulator's state" in told(models.POLICY, replace(REAL, policy="skills"), "failed")[0]
    assert "lacks" in told(models.PLANNER, replace(REAL, planner=str(tmp_path)), "failed")[0]


@pytest.mark.parametrize(("columns", "status", "words"), [(14, "ok", "robot's shape"), (7, "failed", "(50, 7)")])
def test_a_policy_server_is_called(columns, status, words):
    def answer(connection):
        connection.send(pack({}))
        with contextlib.suppress(Exception):
            for _ in connection:
                connection.send(pack({"actions": np.zeros((50, columns))}))

    with serve(answer, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}?layout=aloha&rate=30&gripper=metres&timeout=60"
        assert words in told(models.POLICY, changed(replace(REAL, policy=url), timeouts={"chunk": 600}), status)[0]


def test_a_policy_server_that_is_away_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{unheard.getsockname()[1]}"
        assert url in told(models.POLICY, replace(REAL, policy=f"{url}?warmup=0.2"), "failed")[0]


def test_each_machine_gets_the_checks_of_its_role():
    def names(**keys):
        setup = replace(REAL, planner="none", **keys)
        return " ".join(check.name for check in all_checks() if check.applies(setup))

    assert names(role="robot") == "ros link shm priority can arm topics"
    assert names(role="gpu") == "ros link shm gpu planner policy match"
    assert names(profile=find_profile("cobot_magic_sim")) == "ros opengl shm gpu planner policy match"


UNRULY = """
import os, time
from aloha_bringup.doctor.check import Check, RunSetup
from predimem.core.findings import About
from aloha_bringup.doctor.runner import run_check

def hangs(setup):
    time.sleep(600)

def crashes(setup):
    yield About("crashes").ok("so far")
    print("last words", flush=True)
    os._exit(3)

def raises(setup):
    import absent_module

for run, deadline in ((hangs, 0.2), (crashes, 60), (raises, 60)):
    for finding in run_check(Check(run.__name__, run, deadline=deadline), RunSetup(None, None, seconds=0)):
        print(finding.model_dump_json(), flush=True)
"""


def test_a_check_that_hangs_crashes_or_raises_is_one_failure():
    # Not in this process, which may have threads and so must not fork.
    done = subprocess.run([sys.executable, "-c", UNRULY], capture_output=True, text=True, timeout=120, check=True)
    hang, so_far, crash, error = map(json.loads, done.stdout.splitlines())
    assert [finding["status"] for finding in (hang, so_far, crash, error)] == ["failed", "ok", "failed", "failed"]
    assert "within 0.2 s" in hang["detail"]
    assert "status 3: last words" in crash["detail"]
    assert "absent_module" in error["detail"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--profile cobot_magik", "did you mean"),
        (f"--profile {os.devnull}", "must hold keys"),
        ("--profile cobot_magic_sim --planner bultin", "unknown planner"),
        ("--profile cobot_magic_sim --policy skils", "unknown policy"),
        ("--profile cobot_magic_sim --emulate", "has no driver"),
        ("--profile cobot_magic_agilex --emulate", "speak CAN"),
        ("--profile cobot_magic_sim --seconds nan", "--seconds"),
    ],
)
def test_bad_input_is_refused_before_any_check(line, message):
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, ["doctor", *line.split()], catch_exceptions=False)
