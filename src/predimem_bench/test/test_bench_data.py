"""What `predimem bench data` measures with, and how it judges."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from predimem_bench.data import scaling

HOLDER = "import sys; held = b'x' * 60_000_000; del held; print(flush=True); sys.stdin.read()"


def test_memory_counts_a_grandchilds_past_peak():
    shell = ["sh", "-c", '"$0" -Sc "$1"; true', sys.executable, HOLDER]
    with subprocess.Popen(shell, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        family = scaling._family(process.pid)
        assert len(family) == 2
        assert os.getpid() not in family
        assert 60e6 < sum(map(scaling._peak, family)) < 120e6


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        ({"speed": 0.9}, ["faster_than_real_time"]),
        ({"wall": 130}, ["time_in_proportion"]),
        ({"memory": 2100}, ["same_memory", "under_2_gb"]),
    ],
)
def test_each_check_can_fail(changes, failed):
    few, many = scaling.CommandFigures(2, 16, 10, 10, 1.6, 400), scaling.CommandFigures(20, 160, 100, 100, 1.6, 410)
    steps = {"import": few, "export": few, "import_tenfold": many, "export_tenfold": replace(many, **changes)}
    assert [name for name, held in scaling.verdicts(steps).items() if not held] == failed
