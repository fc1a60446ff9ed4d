"""Episodes of `arena/02` under the real `lerobot-rollout`, with LeRobot's history or with our memory.

`python -m support.lerobot_rollouts FOLDER SEED TRIALS SIDE...`, run in `tests`, prints each one's verdict.
"""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from predimem.core.children import ChildProcess
from predimem.policy.lerobot import PYTHON_VARIABLE
from predimem_arena.tasks.catalogue import get_task
from support import REPOSITORY
from support.openpi_server import free_port

TASK = "arena/02"
SECONDS = 90
THEIRS = {
    "default": [],
    "often": ["--autosteer_interval_s=0.5"],
    "unlimited": ["--autosteer_interval_s=0.5", "--planner.history=1000"],  # shows that the stand-in can succeed
}


def in_lerobot(folder, program, *arguments, **options):
    """Starts one of the programs of LeRobot's environment, which reaches no hub."""
    sources = [
        REPOSITORY / "tests",
        *(REPOSITORY / "src" / name for name in ("predimem", "predimem_arena", "piper_driver")),
    ]
    own = {
        "PYTHONPATH": os.pathsep.join(map(str, sources)),
        "HF_HUB_OFFLINE": "1",
        "HF_LEROBOT_HOME": str(folder / "hf"),
    }
    command = [str(Path(os.environ[PYTHON_VARIABLE]).with_name(program)), *map(str, arguments)]
    return ChildProcess(command, env=os.environ | own | {"PYTHONUNBUFFERED": "1"}, **options)


@contextlib.contextmanager
def serving():
    with ChildProcess([sys.executable, "-m", "predimem_cli", "serve", "--port=0"], stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().decode().split()[2]


def play(folder, side, seed, fact, *more):
    """`side` is one of `THEIRS`, or the URL of `predimem serve`."""
    if not (folder / "skills").exists():
        code = "import sys, support.lerobot_arena as arena; arena.save_skills(sys.argv[1])"
        assert in_lerobot(folder, "python", "-c", code, folder / "skills").wait(600) == 0
    instruction, result = get_task(TASK).instruction(fact), folder / "result.json"
    result.unlink(missing_ok=True)
    robot = {"discover_packages_path": "support.lerobot_arena", "type": "arena", "task": TASK, "result": result}
    arguments = [f"--robot.{key}={value}" for key, value in (robot | {"seed": seed, "fact": fact}).items()]
    arguments += [f"--policy.path={folder / 'skills'}", f"--task={instruction}", f"--duration={SECONDS}", "--fps=25"]
    arguments += ["--play_sounds=false", "--return_to_initial_position=false", *more]
    if side in THEIRS:
        port = free_port()
        arguments += ["--interactive=true", f"--robot.planner_port={port}", *THEIRS[side]]
        arguments += [f"--planner.api_base=http://127.0.0.1:{port}/v1"]
    else:
        arguments += ["--strategy.type=predimem", f"--strategy.url={side}"]
    typed = {"/start": "Interactive rollout", f"/autosteer {instruction}": "Rollout running", "/stop": "un ended"}
    pipes, log = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}, ""
    with in_lerobot(folder, "lerobot-rollout", *arguments, **pipes) as rollout:
        for line in map(bytes.decode, rollout.stdout):
            log += line
            for command in [command for command, cue in typed.items() if side in THEIRS and cue in line]:
                del typed[command]
                rollout.stdin.write(f"{command}\n".encode())
        (folder / "rollout.log").write_text(log)
        assert rollout.wait(60) == 0, log
    verdict, done = json.loads(result.read_text()), "the task is done" in log or "Planner reports" in log
    return verdict | {"done": done, "success": verdict["success"] and done}


def main(folder, seed, trials, *sides):
    """The four orders of the flashes take turns."""
    (folder := Path(folder).absolute()).mkdir(parents=True, exist_ok=True)
    for side in sides:
        with contextlib.nullcontext(side) if side in THEIRS else serving() as played:
            for trial in range(int(trials)):
                verdict = play(folder, played, int(seed) + trial, trial % 4)
                print(json.dumps({"side": side, "fact": trial % 4} | verdict), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
