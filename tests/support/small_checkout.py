"""A folder with the form of RoboMemArena's checkout, in words and code of our own."""

import json

from predimem_official import tasks, wording

BUILDER = """
import absent_gpu_library

SYSTEM_PROMPT_MEMORY_FIRST = "Plan for 5 frames."
SYSTEM_PROMPT_MEMORY = SYSTEM_PROMPT_MEMORY_FIRST


def _views():
    return "Front, then hand."


class Planner:
    def _build_messages(self, kept, kept_hand, new, new_hand):
        info = self.task_info
        parts = [f"Aim: {info.task_block}\\nPlace: {info.scene_description or info.brief_description}\\n{_views()}"]
        if kept:
            parts += [f"Kept {len(kept)} in {2 * len(kept)}:", *kept, *kept_hand]
        parts += [f"New {len(new)}:", *new, *new_hand, "Reply."]
        content = [{"type": "text", "text": x} if len(x) > 1 else {"type": "image", "image": x} for x in parts]
        return [{"content": [{"text": self.system_prompt}]}, {"content": content}]
"""
INTERFACE = "class BasePolicyAdapter:\n    pass\n"
CONVERTER = """
def obs_to_pi_element(obs, size):
    image = obs["agentview_image"][::-1]
    return {"observation/image": image, "observation/wrist_image": image, "observation/state": obs["state"]}
"""
EVALUATOR = """
import logging

import numpy as np


class World:
    crashes = False

    def reset(self):
        self.steps = 0
        return self.look()

    def step(self, action):
        if self.crashes:
            raise ValueError("the physics is unstable")
        self.steps += 1
        return self.look(), 0, False, {}

    def look(self):
        image = np.zeros((16, 16, 3), np.uint8)
        image[0] = self.steps
        return {"agentview_image": image, "state": np.full(8, self.steps), "butter_pos": np.ones(3)}


def _get_env_class():
    return World


def play(adapter, task_id, current_seed, replan_steps, steps):
    adapter.reset()
    world, done = World(), []
    obs = world.reset()
    try:
        for _ in range(steps):
            obs.get("agentview_image") or obs.get("other")
            done.extend(adapter.infer_actions(obs=obs, prompt="file name", resize_size=16)[:replan_steps])
            obs = world.step(done[-1])[0]
    except Exception:
        logging.exception("failed")
    return done
"""


def write_checkout(root, builder=BUILDER):
    entries = [
        {"task_id": n, "suite": "Sequence", "brief_description": f"Do  job {n}.", "task_block": f"Job {n}, at length."}
        | {"scene_description": "" if n == 2 else f"Table {n}."}
        for n in range(1, 27)
    ]
    files = {
        tasks.FILE: json.dumps({"tasks": entries}),
        wording.SCRIPT: builder,
        "evaluation_benchmark/libero_fork/__init__.py": "",
        "evaluation_benchmark/scripts/policy_adapter.py": INTERFACE,
        "evaluation_benchmark/scripts/eval_common.py": EVALUATOR,
        "evaluation_benchmark/openpi_minimal_runtime/robocerebra_adapter.py": CONVERTER,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root
