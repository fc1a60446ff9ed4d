"""`predimem robot --emulate` in two halves, across a cable that delays packets, loses them and is cut."""

import json
import os
import pty
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict

import numpy as np
import pytest

from aloha_bringup import profiles, robot
from predimem.core.images import encode_jpeg
from predimem.core.messages import Frame
from predimem.core.profile import Timeouts
from predimem.memory.journal import JOURNALS, journal_path, read_journal
from support import SUPPORT
from support.two_machines import GPU, ROBOT, obstacle, two_machines

PATIENCE = 240.0  # seconds; only a failing test waits this long
DOMAIN = 42  # on both machines, which share nothing but the cable
PATIENT = Timeouts(joints=3, observation=3, chunk=4, subtask=30, heartbeat=4, recovery=PATIENCE, driver=3, feedback=3)
# The date that the robot's launcher reads becomes the graph's clock.
A_DAY_BEHIND = """
import runpy, time
time.time_ns = lambda now=time.time_ns: now() - 86_400 * 10**9
runpy.run_module("predimem_cli", run_name="__main__")
"""


class Seen(defaultdict):
    """What the probe on the robot's machine has printed, by kind."""

    def __init__(self, probe, halves):
        super().__init__(list)
        self._processes = [probe, *halves]
        threading.Thread(target=self._read, args=[probe.stdout], daemon=True).start()

    def _read(self, lines):
        for kind, value in map(json.loads, lines):
            self[kind].append(value)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert all(process.poll() is None for process in self._processes), "see the logs in the test's folder"
            assert time.monotonic() < deadline, (self["safety"][-1:], self["nodes"][-1:])
            time.sleep(0.1)

    def wait_for_more(self, kind, count):
        wanted = len(self[kind]) + count
        self.wait(lambda: len(self[kind]) >= wanted)

    def wait_for_movement(self):
        # Cheap, since the cable's thread shares this interpreter.
        start = np.array(self["joints"][-1])
        self.wait(lambda: np.abs(self["joints"][-1] - start).max() > 0.2)

    def spread(self, start):
        """How far any joint has moved since that reading."""
        return np.ptp(readings, axis=0).max() if (readings := self["joints"][start:]) else 0.0

    def safety(self, key="state"):
        return self["safety"][-1][key] if self["safety"] else None

    def status(self, node):
        return self["nodes"][-1][node][0]

    def count(self, node, key):
        return self["nodes"][-1][node][1].get(key, 0) if self["nodes"] else 0


@pytest.fixture
def lab(tmp_path):
    """Both halves at work, the keyboard of the robot's, the machines, and what a probe beside the robot sees."""
    if reason := obstacle():
        pytest.skip(reason)
    profile = profiles.find_profile(robot.EMULATED_PROFILE)
    profile = profile.model_copy(update={"timeouts": PATIENT, "rates": profile.rates.model_copy(update={"camera": 5})})
    (path := tmp_path / "profile.json").write_text(profile.model_dump_json())
    both = ["robot", "--emulate", "--planner=oracle", "--policy=skills", f"--profile={path}", f"--domain={DOMAIN}"]
    for_gpu = [*both, "--role=gpu", f"--peer={ROBOT}", f"--out={tmp_path / 'gpu'}"]
    for_robot = [*both, "--role=robot", f"--peer={GPU}", f"--out={tmp_path / 'robot'}", "--task=arena/04", "--json"]
    keys, terminal = (os.fdopen(end, "wb", 0) for end in pty.openpty())
    with keys, terminal, (tmp_path / "halves.log").open("w") as log, two_machines(delay=0.02, loss=0.01) as machines:
        near, far, _ = machines
        heard = {"stdout": subprocess.PIPE, "stderr": log}
        gpu_half = far.start(sys.executable, "-m", "predimem_cli", *for_gpu, stdout=log, stderr=log)
        robot_half = near.start(sys.executable, "-c", A_DAY_BEHIND, *for_robot, stdin=terminal, **heard)
        probe = near.start(sys.executable, SUPPORT / "robot_probe.py", path, DOMAIN, **heard)
        yield robot_half, gpu_half, keys, machines, Seen(probe, [gpu_half, robot_half])


def test_a_cut_link_holds_the_robot_until_it_is_armed_again_and_memory_has_no_gap(lab, tmp_path):
    robot_half, gpu_half, keys, (near, far, cable), seen = lab
    seen.wait(lambda: seen.safety() == "armed" and seen["frame"] and seen["joints"])
    seen.wait_for_movement()
    assert seen.safety() == "armed"

    assert not near.exposed_sockets()
    assert [row[:2] for row in far.exposed_sockets()] == [("tcp", f"{GPU}:7878")]

    cable.cut = True
    seen.wait(lambda: seen.safety() == "fault" and "the GPU at" in seen.status("robot_link"))
    assert seen.safety("reason").startswith(("the policy is silent", "robot_link is", "gpu_link is"))
    seen.wait(lambda: seen.spread(-30) < 1e-3)
    held = len(seen["joints"])
    seen.wait_for_more("frame", 5)

    cable.cut, during_the_cut = False, len(seen["frame"])
    seen.wait(lambda: seen.count("memory_bank", "frames") > during_the_cut and seen.status("predimem_s1") == "ok")
    keys.write(b"A")
    seen.wait(lambda: "cannot arm: a fault is latched" in (tmp_path / "halves.log").read_text())
    keys.write(b"C")
    seen.wait(lambda: seen.safety() == "disarmed" and not seen.safety("blocker"))
    seen.wait_for_more("frame", 5)
    assert seen.safety() == "disarmed"
    assert seen.spread(held) < 0.01

    keys.write(b"A")
    seen.wait_for_movement()
    assert seen.safety() == "armed"
    filmed = list(seen["frame"])
    seen.wait(lambda: seen.count("memory_bank", "frames") >= len(filmed))
    keys.write(b"Q")
    (episode,) = json.loads(robot_half.communicate(timeout=PATIENCE)[0])["episodes"]
    assert gpu_half.poll() is None

    assert episode["outcome"] == "cancelled"
    assert [event["kind"] for event in episode["events"] if event["kind"] in ("pause", "resume")][:2] == [
        "pause",
        "resume",
    ]
    journal = journal_path(tmp_path / "gpu" / JOURNALS, episode["episode"])
    frames = [record for record in read_journal(journal) if isinstance(record, Frame)]
    assert [[frame.number, frame.stamp] for frame in frames[: len(filmed)]] == filmed

    # `skills` reads no camera, so frames are the only images. Headers, states and lost packets come on top.
    compressed = sum(len(encode_jpeg(image)) for frame in frames for image in frame.images.values())
    raw = sum(image.nbytes for frame in frames for image in frame.images.values())
    assert 0.8 * compressed < cable.carried[GPU] < 2 * compressed < raw / 4
    assert cable.dropped
    assert set(cable.protocols) == {socket.IPPROTO_TCP}
    assert not seen.count("robot_link", "malformed_packets") + seen.count("gpu_link", "malformed_packets")
    assert not any(b"PRIVATE KEY" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
