"""The `predimem_s1` node, with the benchmarks' scripted policy."""

import os
from collections.abc import Callable
from pathlib import Path

from predimem_bench.robot.policies import BenchPolicy
from predimem_bench.robot.stand_in import StandInTables
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.process import Member, run_node
from predimem_s1_node.node import host_policy


def build(member: Member) -> Callable[[], NodeStatus]:
    tables = StandInTables(Path(member.options.profile).parent)
    return host_policy(member, BenchPolicy(member.profile, os.getpid(), tables.echoes.append), light=True)


if __name__ == "__main__":
    run_node("predimem_s1", build)
