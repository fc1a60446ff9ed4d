"""A checkpoint as an openpi policy that continues the chunk in a request's `rtc`."""

import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from openpi import transforms
from openpi.models import model as models
from openpi.models import pi0
from openpi.training import checkpoints, config

from predimem_openpi import rtc
from predimem_openpi.run import Run


def sample(
    model: pi0.Pi0, observation: models.Observation, noise: jax.Array, previous: jax.Array, weights: jax.Array
) -> jax.Array:
    """For a batch of one. The images and the prompt are read once, and only the action expert is differentiated."""
    observation = models.preprocess_observation(None, observation, train=False)
    context, present, causal = model.embed_prefix(observation)
    _, cache = model.PaliGemma.llm(
        [context, None], mask=pi0.make_attn_mask(present, causal), positions=present.cumsum(axis=1) - 1
    )

    def velocity(chunk: jax.Array, time: jax.Array) -> jax.Array:
        tokens, valid, blocks, condition = model.embed_suffix(observation, chunk, time[None])
        sees = jnp.concatenate([present[:, None].repeat(tokens.shape[1], 1), pi0.make_attn_mask(valid, blocks)], -1)
        positions = present.sum() + valid.cumsum(axis=1) - 1
        (_, states), _ = model.PaliGemma.llm(
            [None, tokens], mask=sees, positions=positions, kv_cache=cache, adarms_cond=[None, condition]
        )
        return model.action_out_proj(states[:, -model.action_horizon :])

    return rtc.integrate(velocity, noise, previous, weights)


class ContinuingPolicy:
    """Keeps nothing of a client. Requests with and without `rtc` run one program, so one warm-up compiles both."""

    def __init__(self, run: Run, train: config.TrainConfig, checkpoint: Path) -> None:
        model = train.model.load(models.restore_params(checkpoint / "params", dtype=jnp.bfloat16))
        data = train.data.create(train.assets_dirs, train.model)
        stats = checkpoints.load_norm_stats(checkpoint / "assets", run.robot)
        self._encode = transforms.compose(
            [
                *data.data_transforms.inputs,
                transforms.Normalize(stats, use_quantiles=data.use_quantile_norm),
                *data.model_transforms.inputs,
            ]
        )
        self._decode = transforms.compose(
            [transforms.Unnormalize(stats, use_quantiles=data.use_quantile_norm), *data.data_transforms.outputs]
        )
        graph, self._parameters = nnx.split(model)
        self._sample = jax.jit(lambda parameters, *inputs: sample(nnx.merge(graph, parameters), *inputs))
        self._run = run
        self._shape = (model.action_horizon, model.action_dim)
        self._random = np.random.default_rng(0)

    def warm_up(self) -> None:
        images = dict.fromkeys(self._run.cameras, np.zeros((224, 224, 3), np.uint8))
        self.infer({"state": np.zeros(self._run.state_size), "images": images, "prompt": "warm up"})

    def infer(self, request: dict[str, Any], *, noise: np.ndarray | None = None) -> dict[str, Any]:
        began = time.monotonic()
        previous, weights = self._previous(request.get("rtc"))
        # As `actions`, the old chunk is made relative to the new state and normalised, just as in training.
        inputs = self._encode({**request, "actions": previous})
        previous = inputs.pop("actions").astype(np.float32)
        noise = self._random.standard_normal(self._shape, np.float32) if noise is None else noise
        observation = models.Observation.from_dict(jax.tree.map(lambda value: jnp.asarray(value)[None], inputs))
        chunk = np.array(self._sample(self._parameters, observation, noise[None], previous[None], weights[None])[0])
        reply = self._decode({"state": inputs["state"], "actions": chunk})
        return {**reply, "policy_timing": {"infer_ms": (time.monotonic() - began) * 1000}}

    def _previous(self, given: dict[str, Any] | None) -> tuple[np.ndarray, np.ndarray]:
        horizon, size = self._shape[0], self._run.action_size
        previous, weights = np.zeros((horizon, size), np.float32), np.zeros(self._shape, np.float32)
        if given is not None:
            rows, delay = np.asarray(given["previous"], np.float32), int(given["delay"])
            if rows.shape[1:] != (size,) or not np.isfinite(rows).all() or delay < 0:
                raise ValueError(f"rtc needs finite rows of {size} values and a delay from 0, and has {rows.shape}")
            rows = rows[:horizon]
            previous[: len(rows)] = rows
            weights[:, :size] = rtc.overlap_weights(horizon, delay, len(rows))[:, None]
        return previous, weights
