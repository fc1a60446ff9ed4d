"""Lays `fake_benchmark` out as a checkout, with a Python that says it has robosuite."""

import json
import shutil
import subprocess
import sys

import numpy as np

from predimem_official import tasks
from predimem_official.checkout import ASSETS
from predimem_official.protocols import PAPER, PROTOCOLS
from predimem_official.suite import OfficialSuite
from support import SUPPORT

FORK = "evaluation_benchmark/libero_fork"
SETTLE = [0.0] * 6 + [-1.0]


class StandIn:
    def __init__(self, folder, protocol="paper", mujoco="2.3.7"):
        self.root, self.python = folder / "a checkout", folder / "python"
        self.options = ["--official-root", str(self.root), "--official-python", str(self.python)]
        described = [{"task_id": n, "suite": "Toy", "brief_description": f"Do [task] {n}."} for n in range(1, 27)]
        toy = "import toy\nglobals().update({k: v for k, v in vars(toy).items() if not k.startswith('__')})\n"
        scorers = {*PAPER.scorer, *PROTOCOLS[protocol].scorer}
        files = {part if part.endswith(".py") else f"{part}/1_toy.bddl": toy for part in scorers}
        files |= {
            tasks.FILE: json.dumps({"tasks": described}),
            f"{FORK}/libero/libero/envs.py": toy,
            f"{ASSETS}/table.png": "",
            f"../site/mujoco-{mujoco}.dist-info/METADATA": f"Name: mujoco\nVersion: {mujoco}\n",
            "../site/robosuite-1.4.1.dist-info/METADATA": "Name: robosuite\nVersion: 1.4.1\n",
            "../python": f'#!/bin/sh\nPYTHONPATH="{folder}/site" OPENBLAS_NUM_THREADS=1 exec "{sys.executable}" "$@"\n',
            "faults.json": "{}",
        }
        self.root.mkdir(parents=True)
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.python.chmod(0o755)
        shutil.copy(SUPPORT / "fake_benchmark.py", self.root / FORK / "toy.py")

    def suite(self, steps=0):
        return OfficialSuite(official_root=str(self.root), official_python=str(self.python), official_steps=steps)

    def benchmark(self, steps):
        return self.suite(steps).benchmark

    def commit(self):
        git = ["git", "-C", self.root, "-c", "user.name=a", "-c", "user.email=a@b.invalid", "-c", "commit.gpgsign=no"]
        for command in ("init -q", "add .", "commit -qm toy"):
            subprocess.run([*git, *command.split()], check=True)
        return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()

    def break_at(self, faults):
        (self.root / "faults.json").write_text(json.dumps(faults))

    def log(self, key):
        """Of the records that have the key, since `forget`."""
        path = self.root / "steps.jsonl"
        records = map(json.loads, path.read_text().splitlines()) if path.exists() else ()
        return [record for record in records if key in record]

    def actions(self):
        return [record["action"] for record in self.log("action")]

    def forget(self):
        (self.root / "steps.jsonl").unlink(missing_ok=True)


def wander(request):
    """An openpi policy that rises and then reaches, by steps that follow from what it is shown."""
    state = request["observation/state"]
    rows = np.random.default_rng(int(request["observation/image"].sum())).uniform(-0.05, 0.05, (10, 7))
    rows[:, 2 if state[2] < 0.12 else 0] += 0.7
    rows[:, 3] *= 100  # out of range, which is for the environment to clip
    return {"actions": rows}
