"""Runs in LeRobot's environment, and does what a lab would: `python -m support.lerobot_lab FUNCTION PATH...`."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.datasets import LeRobotDataset
from lerobot.datasets.language_render import active_at
from lerobot.inference import SyncInferenceEngine
from lerobot.policies import get_policy_class, make_pre_post_processors

STATE, IMAGE = "observation.state", "observation.images.front"


def record(arrays, root):
    given = np.load(arrays)
    joints = {"dtype": "float32", "shape": (len(given["names"]),), "names": given["names"].tolist()}
    camera = {"dtype": "video", "shape": given["image"].shape, "names": ["height", "width", "channels"]}
    features = {STATE: joints, "action": joints, IMAGE: camera}
    dataset = LeRobotDataset.create("lab/swing", 30, root=root, robot_type="piper", features=features)
    for state, action in zip(given["state"], given["action"], strict=True):
        dataset.add_frame({STATE: state, "action": action, IMAGE: given["image"], "task": "Swing both arms gently."})
    dataset.save_episode()
    dataset.finalize()


def act(arrays, checkpoint, out):
    """The first state's chunk, as `lerobot-rollout` would send it."""
    given, config = np.load(arrays), PreTrainedConfig.from_pretrained(checkpoint)
    policy = get_policy_class(config.type).from_pretrained(checkpoint)
    engine = SyncInferenceEngine(policy, *make_pre_post_processors(config, checkpoint), {}, [], "swing", "cpu", "piper")
    frame = {STATE: given["state"][0], IMAGE: given["image"]}
    np.save(out, torch.stack([engine.get_action(frame) for _ in range(config.n_action_steps)]).numpy())


def read_language(root, out):
    def text(row, style):
        return active_at(float(row["timestamp"]), persistent=row["language_persistent"], style=style)["content"]

    said = [(text(row, "subtask"), text(row, "memory")) for row in LeRobotDataset("lab/pour", root)]
    Path(out).write_text(json.dumps(said))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
