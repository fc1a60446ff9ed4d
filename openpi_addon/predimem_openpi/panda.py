"""Serves a pi0.5 for RoboMemArena's Panda, to requests as its evaluator makes them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from openpi.policies.policy_config import create_trained_policy
from openpi.training import config

from predimem_openpi.run import PANDA_IMAGES, PANDA_STATE, Run


class PandaPolicy:
    """openpi's own sampler. With a `noise_seed`, a reply depends on its request alone and not on earlier episodes."""

    def __init__(self, run: Run, train: config.TrainConfig, checkpoint: Path, stats: Path) -> None:
        home = checkpoint / "assets"
        assets = config.AssetsConfig(assets_dir=str(home), asset_id=str(stats.relative_to(home)))
        self._policy = create_trained_policy(replace(train, data=replace(train.data, assets=assets)), checkpoint)
        self._run = run
        self._shape = (train.model.action_horizon, train.model.action_dim)
        self._random = np.random.default_rng(0)

    def warm_up(self) -> None:
        images = dict.fromkeys(PANDA_IMAGES, np.zeros((256, 256, 3), np.uint8))
        self.infer({PANDA_STATE: np.zeros(self._run.state_size), **images, "prompt": "warm up"})

    def infer(self, request: dict[str, Any]) -> dict[str, Any]:
        if missing := [key for key in (*PANDA_IMAGES, PANDA_STATE, "prompt") if key not in request]:
            raise ValueError(f"this model is for RoboMemArena's Panda, and the request lacks {missing[0]}")
        state, seed = np.asarray(request[PANDA_STATE], np.float32), request.get("noise_seed")
        if state.shape != (self._run.state_size,):
            raise ValueError(f"the state has shape {state.shape}, and the model was trained on {self._run.state_size}")
        random = self._random if seed is None else np.random.default_rng(int(seed))
        return self._policy.infer(request | {PANDA_STATE: state}, noise=random.standard_normal(self._shape, np.float32))
