"""A toy with the entry points of a RoboMemArena checkout. The hand must rise, then reach, then may lean.

It runs in the environment's process. `faults.json` in the checkout maps a seed to what goes wrong at step 12, and
`steps.jsonl` there gets every action that the world is given.
"""

import json
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np

ROOT = Path(__file__).parents[2]
SETTLE = [0.0] * 6 + [-1.0]
KEYS = {"observation/image": "agentview_image", "observation/wrist_image": "robot0_eye_in_hand_image"}
ec = sys.modules[__name__]
BaseArgs = SimpleNamespace


def note(**fields):
    with (ROOT / "steps.jsonl").open("a") as file:
        file.write(json.dumps(fields) + "\n")


class OffScreenRenderEnv:
    def __init__(self, use_camera_obs, **_):
        print("libraries chatter on standard output")
        (ROOT / "evaluation_benchmark/libero_fork/libero/assets/table.png").read_bytes()
        self.sim = self.env = self
        self.model = SimpleNamespace(body_names=())
        self._cameras = use_camera_obs

    def seed(self, seed):
        self._seed = seed

    def close(self):
        pass

    def reset(self):
        self.hand, self.timestep = np.random.uniform(-0.01, 0.01, 3), 0  # noqa: NPY002 - as LIBERO draws
        note(seed=self._seed, pid=os.getpid())
        return self._observe()

    def step(self, action):
        self.timestep += 1
        faults = json.loads((ROOT / "faults.json").read_text())
        fault = faults.get(str(self._seed)) if self.timestep == 12 else None
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        elif fault == "hang":
            time.sleep(600)
        elif fault == "raise":
            raise FloatingPointError("the physics blew up")
        note(action=action)
        self.hand = self.hand + 0.05 * np.array(action[:3])
        return self._observe(), 0.0, False, {}

    def render(self, camera_name, width, height):
        note(camera=camera_name, step=self.timestep)
        shade = int(self.hand.sum() * 1e4) + len(camera_name)
        return np.broadcast_to(((np.arange(height) + shade) % 256).astype(np.uint8)[:, None, None], (height, width, 3))

    def _observe(self):
        names = KEYS.values() if self._cameras else ()
        return {"hand": self.hand, **{name: self.render(name[: -len("_image")], 640, 480) for name in names}}


@dataclass
class Stage:
    name: str
    check_fn: Callable


def _task_specs(task):
    axes = {"rise": 2, "reach": 0, "lean": 1}
    return [Stage(name, lambda env, axis=axis: env.hand[axis] > 0.12) for name, axis in axes.items()]


def _resolve_bddl_path(task):
    return ROOT / "bddl" / f"{task}_toy.bddl"


def _build_goal_monitor_dict(path):
    return {}


def _goal_override_check(task):
    return None


def _is_counting_pour_task(task):
    return True


def _stage_score_pct(task, done):
    return 50.0 * (done["rise"] + done["reach"])


def get_prompt(key, stem):
    return f"the later words for {key}"


def obs_to_pi_element(obs, resize_size):
    def shrunk(image):
        rows, columns = (np.linspace(0, size - 1, resize_size).astype(int) for size in image.shape[:2])
        return image[rows[::-1]][:, columns]

    state = np.concatenate([obs["hand"], np.zeros(5)]).astype(np.float32)
    return {"observation/state": state, **{key: shrunk(obs[name]) for key, name in KEYS.items()}}


def build_eval26_policy_input(raw_obs, prompt, resize_size):
    return (obs_to_pi_element(raw_obs, resize_size),)


def _play(env, ask, stages, timing, until):
    """Like upstream's loops, it logs an error and goes on to give a score."""
    side, chunk, settling, steps = timing
    done, rows, seen = dict.fromkeys((stage.name for stage in stages), False), [], env.reset()
    try:
        for _ in range(settling):
            seen = env.step(SETTLE)[0]
        for _ in range(steps):
            rows = rows or ask(obs_to_pi_element(seen, side))[:chunk].tolist()
            seen = env.step(rows.pop(0))[0]
            if due := next((stage for stage in stages if not done[stage.name]), None):
                done[due.name] = bool(due.check_fn(env))
            if until(done):
                break
    except Exception:
        logging.getLogger("toy").exception("episode failed")
    return done


def run_episode_async_stateful(*, env, client, args, stage_specs, **_):
    """Runs to the last step. Its goal is no stage: the hand must be far to the front."""
    timing = args.resize_size, args.replan_steps, args.num_steps_wait, args.max_steps
    done = _play(env, lambda request: client.infer(request)["actions"], stage_specs, timing, lambda done: False)
    return 100 * sum(done.values()) / len(done), done, env.hand[0] > 0.12, [], []


def run_episode_with_stateful_stages(*, env, adapter, stage_specs, **given):
    """Ends with the second stage, or when the hand sinks."""
    timing = [given[key] for key in ("resize_size", "replan_steps", "num_steps_wait", "max_steps")]
    done = _play(env, adapter.infer_actions, stage_specs, timing, lambda done: done["reach"] or env.hand[2] < -0.12)
    found = {"stage_success": done["reach"], "extra_pour_detected": env.hand[2] < -0.12}
    return _stage_score_pct(0, done), done, done["reach"], found, [], []
