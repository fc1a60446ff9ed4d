"""The Slurm script, with stand-ins for Slurm and Accelerate, on a node with two networks in a namespace of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "train-planner.sbatch"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
NETWORKS = (
    "ip link add office type veth peer name fabric; ip link set lo up; ip link set office up; ip link set fabric up; "
    "ip address add 192.0.2.1/24 dev office; ip address add 198.51.100.$((SLURM_NODEID + 1))/24 dev fabric"
)
STAND_INS = {
    "scontrol": "printf '198.51.100.1\\n198.51.100.2\\n'",
    # As in Slurm 22.05, a step gets one core unless srun itself is told otherwise.
    "srun": "export CORES=1; "
    'while [[ $1 == --* ]]; do [[ $1 == --cpus-per-task=* ]] && CORES=${1#*=}; shift; done; "$@"',
    "accelerate": 'echo "$CORES ${GLOO_SOCKET_IFNAME:-} ${*: -1}"',
}


@pytest.mark.parametrize(
    ("node", "given", "network"), [(0, {}, "fabric"), (1, {}, "fabric"), (0, {"GLOO_SOCKET_IFNAME": "mine"}, "mine")]
)
def test_each_node_gets_its_cores_and_the_network_that_reaches_the_others(tmp_path, node, given, network):
    for name, text in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    job = {
        "JOB_NODELIST": "both",
        "JOB_NUM_NODES": 2,
        "JOB_ID": 7,
        "GPUS_ON_NODE": 4,
        "CPUS_PER_TASK": 32,
        "NODEID": node,
    }
    environment = {f"SLURM_{key}": str(value) for key, value in job.items()}
    environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", **given}

    def run(line):
        return subprocess.run([*ISOLATED, line], env=environment, capture_output=True, text=True, check=False)

    if not shutil.which("unshare") or run(NETWORKS).returncode:
        pytest.skip("this user may not make networks in a namespace, or `ip` is missing")
    assert run(f"{NETWORKS}; bash '{SCRIPT}' 'my data'").stdout == f"32 {network} my data\n"
