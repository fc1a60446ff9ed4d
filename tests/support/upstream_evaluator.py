"""Runs upstream's evaluator from its own entry point, under the checkout's Python, with a policy that replays actions.

The scene, its seeding and settling, the chunks and the scores are all upstream's. Takes and rewrites one JSON file.
"""

import hashlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "src/predimem_official/predimem_official"))
from inside import evaluators, scenes

sys.path.pop(0)
file = Path(sys.argv[1])
job = json.loads(file.read_text())
root, actions, shown = Path(job["root"]), np.array(job["actions"]), []


def infer(request):
    state = request["observation/state"].astype(np.float64)
    parts = (state, request["observation/image"], request["observation/wrist_image"])
    shown.append(hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest())
    start = (len(shown) - 1) * job["chunk"]
    return actions[start : start + 10]


def nothing(*_, **__):
    return ""


scenes.import_libero(root)
runner = evaluators.EVALUATORS[job["protocol"]](root)._runner
if job["protocol"] == "paper":
    os.environ.update(VLM_CKPT="none", MAX_STEPS=str(job["steps"]), TASKS_JSON=f"[{job['task']}]", OUT_ROOT=".")
    os.environ.update(VIDEO_DIR=".", SUMMARY_JSON="summary.json", SUMMARY_TSV="summary.tsv")
    if job["task"] == 1:  # the runner for the other tasks turns it away, and this twin of it does not
        with evaluators._placeholders():
            runner = evaluators._load(
                root / "evaluation_benchmark/async_vlm26_reference/eval_fullvlm26_async_vlm_vla.py"
            )
        os.environ["ASYNC_VLM"] = "0"
    calls = dict.fromkeys(("infer_sync", "set_task_info", "reset_episode", "close"), nothing)
    runner.FullVlm26MemoryPlanner = lambda **_: SimpleNamespace(**calls, default_subtask_prompt="")
    runner.StableWebsocketClientPolicy = lambda *_, **__: SimpleNamespace(infer=lambda r: {"actions": infer(r)})
    runner._write_video = nothing
    runner.main()
    (row,) = json.loads(Path("summary.json").read_text())
    scores = {"csr": row["csr"], "tsr": 100 * row["tsr"]}
else:
    runner._patch_env_resolution()
    adapter = SimpleNamespace(reset=nothing, infer_actions=lambda obs, **_: infer(obs))
    (row,) = runner.run_eval_task(job["task"], 1, 256, 10, 10, job["steps"], 200, ".", 50, adapter)["episodes"]
    scores = {"csr": row["CSR"], "tsr": row["TSR"]}
file.write_text(json.dumps({**scores, "shown": shown}))
os._exit(0)
