"""The arena as a LeRobot robot, and `skills` as a LeRobot policy. It runs in LeRobot's environment, with MuJoCo.

`lerobot-rollout --robot.discover_packages_path=support.lerobot_arena --robot.type=arena` finds it.
"""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies import PreTrainedPolicy
from lerobot.processor import make_default_pre_post_processors
from lerobot.robots import Robot, RobotConfig

from predimem.core.errors import ModelError
from predimem.core.messages import Observation, SimState
from predimem.core.protocols import PolicyRequest
from predimem.core.units import to_ns
from predimem_arena.experts.oracle import StoryFollower
from predimem_arena.experts.skills.policy import SkillsPolicy as Skills
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

JOINTS = [f"{side}_{name}.pos" for side in ("left", "right") for name in (*(f"joint{n}" for n in "123456"), "gripper")]
CAMERA_PERIOD = 0.1


@RobotConfig.register_subclass("arena")
@dataclass(kw_only=True)
class ArenaConfig(RobotConfig):
    task: str
    seed: int
    fact: int
    result: Path  # for the referee's verdict
    planner_port: int = 0  # of `IdealPlanner`


class Arena(Robot):
    """From its first command on it keeps the wall's time, as a real robot does."""

    name, config_class = "arena", ArenaConfig
    supports_position_hold, is_connected, is_calibrated = True, False, True
    action_features = dict.fromkeys(JOINTS, float)
    observation_features = action_features | {"cam_high": (192, 256, 3)}

    def __init__(self, config):
        super().__init__(config)
        self.config, self.world, self._referee = config, ArenaWorld(256, 192), ArenaReferee()
        self.world.reset(config.task, config.seed, config.fact)
        self._targets, self._began, self.time, self._shot = self.world.joints(), None, 0.0, -1
        self._planner = IdealPlanner(config, self.state()) if config.planner_port else None
        SkillsPolicy.robot = self

    def state(self):
        return SimState("", to_ns(self.time), self.config.task, self.world.state())

    def connect(self, calibrate=True):
        self.is_connected = True

    def get_observation(self):
        if self._began is not None:
            now = time.monotonic() - self._began
            self.world.step(self._targets, now - self.time)
            self.time = now
        if (shot := int(self.time / CAMERA_PERIOD)) > self._shot:
            self._shot, self._image = shot, self.world.render("cam_high")
            self._progress = self._referee.update(self.state())
            if self._planner:
                self._planner.observe(self.state())
        return dict(zip(JOINTS, self.world.joints().tolist(), strict=True)) | {"cam_high": self._image}

    def send_action(self, action):
        self._began = self._began or time.monotonic()
        self._targets = np.array([action[name] for name in JOINTS])
        return action

    def disconnect(self):
        self.is_connected, progress = False, self._progress
        right = progress.goal_holds and progress.finished == len(progress.stages) and not progress.violation
        verdict = {"success": bool(right), "violation": progress.violation, "seconds": self.time}
        self.config.result.write_text(json.dumps(verdict | {"subtasks": list(SkillsPolicy.heard)}))

    def calibrate(self): ...

    def configure(self): ...


class IdealPlanner:
    """An OpenAI-compatible server, in place of a VLM that reads every picture of a request without fault.

    It follows the robot's progress in the simulator. Of the lamps it knows only what they showed at the times of the
    request's pictures, and it takes the first story that agrees.
    """

    def __init__(self, config, first):
        self._task, self._times = get_task(config.task), []
        self._now, self._truth = Snapshot(self._task.scene, first.values), self._task.stories[config.fact]
        self._followers = {
            story.fact: StoryFollower(self._task.scene, story, self._now) for story in self._task.stories
        }
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                content = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps({"choices": [{"message": {"content": json.dumps(content)}}]}).encode())

        threading.Thread(
            target=HTTPServer(("127.0.0.1", config.planner_port), Handler).serve_forever, daemon=True
        ).start()

    def observe(self, state):
        self._now = Snapshot(self._task.scene, state.values)
        for follower in self._followers.values():
            follower.update(self._now)

    def _answer(self, request):
        self._times.append(self._now.time)
        pictures = sum(part["type"] == "image_url" for part in request["messages"][-1]["content"])
        seen = [(lamp, at) for lamp in self._task.scene.lamps for at in self._times[-pictures:]]
        story = next(s for s in self._task.stories if all(s.lit(*each) == self._truth.lit(*each) for each in seen))
        return {"scene": "", "previous_command": "completed", "instruction": self._followers[story.fact].subtask}


@PreTrainedConfig.register_subclass("skills")
@dataclass
class SkillsConfig(PreTrainedConfig):
    observation_delta_indices = action_delta_indices = reward_delta_indices = None

    def get_optimizer_preset(self): ...

    def get_scheduler_preset(self): ...

    def validate_features(self): ...


class SkillsPolicy(PreTrainedPolicy):
    """Reads the simulator, and does what its task says. It keeps still on a text that names no skill."""

    name, config_class = "skills", SkillsConfig
    robot, heard = None, ()

    def __init__(self, config):
        super().__init__(config)
        self.register_buffer("unused", torch.zeros(1))  # LeRobot saves no policy without a tensor
        self.reset()

    def reset(self):
        self._skills, self._last = Skills(), None

    def select_action(self, batch):
        state, (text,) = self.robot.state(), np.ravel(batch["task"]).tolist()
        if self.heard[-1:] != (text,):
            SkillsPolicy.heard += (text,)
        seen = Observation("", state.stamp, batch["observation.state"][0].numpy(), {})
        self._last = seen.joints if self._last is None else self._last
        self._skills.observe(state)
        with contextlib.suppress(ModelError):
            self._last = self._skills.act(PolicyRequest(seen, text, to_ns(0.4), 0))[0]
        return torch.tensor(self._last[None], dtype=torch.float32)

    def get_optim_params(self): ...

    def forward(self, batch): ...

    def predict_action_chunk(self, batch): ...


def save_skills(folder):
    state, action = (PolicyFeature(kind, (len(JOINTS),)) for kind in (FeatureType.STATE, FeatureType.ACTION))
    config = SkillsConfig(input_features={"observation.state": state}, output_features={"action": action}, device="cpu")
    config.normalization_mapping = {}
    for part in (SkillsPolicy(config), *make_default_pre_post_processors(config, None)):
        part.save_pretrained(folder)
