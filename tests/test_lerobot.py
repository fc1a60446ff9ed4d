"""Beside the real LeRobot 0.7, whose environment needs the add-on, `lerobot[training,annotations]`, MuJoCo and bs4."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.numpy

from predimem.core.errors import InputError
from predimem.core.messages import Observation
from predimem.core.profile import ImageSize
from predimem.core.protocols import PolicyRequest
from predimem.policy.lerobot import PYTHON_VARIABLE
from predimem.runtime.registry import find_policy
from predimem.runtime.warm_up import warm_up_policy
from support import export_episodes as exports
from support.import_sources import imported
from support.lerobot_rollouts import in_lerobot, play, serving

pytestmark = pytest.mark.skipif(
    not os.environ.get(PYTHON_VARIABLE), reason=f"set {PYTHON_VARIABLE} to the Python of LeRobot 0.7 with the add-on"
)

ROBOT = exports.ROBOT.model_copy(update={"image": ImageSize(width=64, height=64)})
# The lab lists its right arm first, in degrees and millimetres.
ORDER = np.roll(np.arange(14), 7)
SCALE = np.where(ROBOT.is_gripper, 1000, np.degrees(1))
TIMES = np.arange(120) / 30
IMAGE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
SMALL_ACT = (
    "--steps=2 --batch_size=2 --num_workers=0 --trackio.enable=false --policy.type=act --policy.push_to_hub=false "
    "--policy.pretrained_backbone_weights=null --policy.dim_model=32 --policy.dim_feedforward=32 "
    "--policy.chunk_size=10 --policy.n_action_steps=10 --policy.device=cpu"
)


def run(folder, program, *arguments):
    with in_lerobot(folder, program, *arguments) as process:
        assert process.wait(900) == 0


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    state, action = ((exports.joints_at(TIMES + lead) * SCALE)[:, ORDER].astype(np.float32) for lead in (0, 0.1))
    names = [ROBOT.joint_names[column].replace("joint", "joint_") + ".pos" for column in ORDER]
    np.savez(folder / "rows.npz", names=names, state=state, action=action, image=IMAGE)
    run(folder, "python", "-m", "support.lerobot_lab", "record", folder / "rows.npz", folder / "data")
    return folder


def test_a_labs_policy_gives_the_chunk_that_lerobot_would_and_is_refused_without_its_units(lab):
    data = ("--dataset.repo_id=lab/swing", f"--dataset.root={lab / 'data'}")
    run(lab, "lerobot-train", *data, f"--output_dir={lab / 'act'}", *SMALL_ACT.split())
    checkpoint = lab / "act/checkpoints/last/pretrained_model"
    run(lab, "python", "-m", "support.lerobot_lab", "act", lab / "rows.npz", checkpoint, lab / "chunk.npy")

    spec = f"lerobot:{checkpoint}?cameras=cam_high&timeout=60"
    with pytest.raises(InputError, match="angles=degrees"):
        warm_up_policy(find_policy(spec, ROBOT).load(), ROBOT, None)
    policy = find_policy(f"{spec}&angles=degrees&gripper=millimetres", ROBOT).load()
    seen = Observation("e", 0, exports.joints_at([0])[0], {"cam_high": IMAGE})
    chunk = policy.act(PolicyRequest(seen, "swing", ROBOT.action_period, 0))
    np.testing.assert_allclose((chunk * SCALE)[:, ORDER], np.load(lab / "chunk.npy"), atol=1e-3)

    weights = safetensors.numpy.load((checkpoint / "model.safetensors").read_bytes())
    del weights["model.action_head.weight"]
    safetensors.numpy.save_file(weights, checkpoint / "model.safetensors")
    with pytest.raises(InputError, match="weights are damaged or incomplete"):
        find_policy(spec, ROBOT).load()


class Annotator(BaseHTTPRequestHandler):
    """Each of `lerobot-annotate`'s prompts reads its own key of the answer."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        spans = [{"text": "swing out", "start": 0, "end": 2.1}, {"text": "swing back", "start": 2.1, "end": 3.9}]
        answer = {"subtasks": spans, "memory": "I swung out.", "description": "Arms.", "rephrasings": ["Sway."]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": json.dumps(answer)}}]}).encode())


def test_a_dataset_that_lerobot_recorded_and_annotated_imports_with_its_subtasks(lab, tmp_path):
    data = shutil.copytree(lab / "data", tmp_path / "data")
    with ThreadingHTTPServer(("127.0.0.1", 0), Annotator) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        model = (f"--vlm.api_base=http://127.0.0.1:{server.server_port}/v1", "--vlm.auto_serve=false")
        run(lab, "lerobot-annotate", f"--root={data}", *model, "--vqa.enabled=false", "--interjections.enabled=false")
        server.shutdown()
    options = ("--profile", "cobot_magic", "--degrees", "--gripper", "0", "70")
    _, (episode,) = imported(data, tmp_path / "episodes", *options)
    assert episode.info.instruction == "Swing both arms gently."
    assert episode.info.subtask_of_each_frame() == ["swing out"] * 63 + ["swing back"] * 57
    assert ["memory rows" in warning for warning in episode.info.origin.warnings] == [True]
    np.testing.assert_allclose(episode.signals().joints, exports.joints_at(TIMES), atol=1e-5)


def test_lerobot_reads_each_rows_subtask_and_memory(tmp_path):
    exports.write(tmp_path / "data/a.episode", notes=exports.NOTES)
    exports.export(tmp_path, "lerobot-v3", "--language", "--prompt", "instruction")
    run(tmp_path, "python", "-m", "support.lerobot_lab", "read_language", tmp_path / "lerobot-v3", tmp_path / "said")
    subtasks, memories = zip(*json.loads((tmp_path / "said").read_text()), strict=True)
    assert subtasks == (exports.FIRST,) * 15 + (exports.SECOND,) * 15
    cup = "- cup: left; blue"
    assert memories == (cup,) * 10 + (f"{cup}\n- pours: 1",) * 10 + (f"{cup}\n- pours: 2",) * 5 + ("- pours: 2",) * 5


def test_an_order_of_flashes_is_lost_by_lerobots_history_and_kept_by_our_memory(tmp_path):
    theirs = play(tmp_path, "often", 900_000, fact=1)
    assert (theirs["success"], theirs["done"]) == (False, True)
    with serving() as url:
        assert play(tmp_path, url, 900_000, fact=1)["success"]
