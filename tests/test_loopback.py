"""Another machine cannot reach the graph, and the user's own tools on this one can."""

import json
import os
import subprocess
import sys

import pytest

from aloha_bringup import profiles, robot
from predimem_ros import network
from support import SUPPORT
from support.two_machines import GPU, ROBOT, obstacle, two_machines

PATIENCE = 180  # seconds; only a failing test waits this long
OPEN, CONFINED = 42, 43
SHELL = {
    key: value for key, value in os.environ.items() if key not in (*network.environment(), network.PROFILE_VARIABLE)
}


def test_a_static_peer_finds_nothing_unless_the_user_has_opted_in(tmp_path):
    if reason := obstacle():
        pytest.skip(reason)
    (own := tmp_path / "own.xml").write_text("<profiles/>")
    profile = profiles.profile_path(robot.EMULATED_PROFILE)
    # As `ros2 run` starts it, with no launcher.
    motion = [sys.executable, "-m", "predimem_robot.motion", "--ros-args", "--disable-external-lib-logs"]
    motion += ["-p", f"profile:={profile}", "-p", "world:=emulated"]
    visitor = [sys.executable, SUPPORT / "outside_node.py", OPEN, CONFINED]
    # ROS's range LOCALHOST is all that this leaves.
    opted_in = {network.PROFILE_VARIABLE: str(own), network.OPT_IN_VARIABLE: "1", "ROS_DOMAIN_ID": str(OPEN)}
    inviting = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_STATIC_PEERS": GPU,
        "ROS_DISCOVERY_SERVER": f"TCPv4:[{GPU}]:11811",
        "FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA",
        "ROS_DOMAIN_ID": str(CONFINED),
    }

    def visit(machine, patience, **settings):
        return machine.start(*visitor, patience, env=SHELL | settings, stdout=subprocess.PIPE)

    def found(process):
        return json.loads(process.communicate(timeout=PATIENCE)[0])

    with two_machines(delay=0, loss=0) as (near, far, _):
        nodes = [near.start(*motion, env=SHELL | settings) for settings in (opted_in, inviting)]
        for tool in [visit(near, PATIENCE), visit(near, PATIENCE, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")]:
            assert all(graph["answered"] and graph["topics"] for graph in found(tool))
        before, now = found(visit(far, 2, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS=ROBOT))
        assert before["answered"]
        assert now == {"answered": False, "topics": []}
        assert {pid for _, _, pid in near.exposed_sockets()} == {nodes[0].pid}
        assert nodes[1].poll() is None
