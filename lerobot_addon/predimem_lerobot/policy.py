"""A LeRobot checkpoint between its own processors. It stays in its own units and order: PrediMem's client converts."""

import contextlib
import io
import logging
import re
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from lerobot.configs import FeatureType, PreTrainedConfig, RTCAttentionSchedule
from lerobot.inference import (
    ChunkPrediction,
    ExecutionMode,
    chunk_inference_context,
    predict_chunk,
    supports_rtc_inference,
)
from lerobot.policies import PreTrainedPolicy, RTCConfig, make_pre_post_processors, prepare_observation_for_inference
from lerobot.processor import (
    NormalizerProcessorStep,
    RelativeActionsProcessorStep,
    RenameObservationsProcessorStep,
    TransitionKey,
    create_transition,
)
from lerobot.rollout.context import _load_pretrained_policy
from lerobot.utils.constants import ACTION, OBS_IMAGES, OBS_STATE
from lerobot.utils.device_utils import auto_select_torch_device

from predimem_lerobot.messages import Fields
from predimem_lerobot.training_data import TrainingData, statistics

_NOT_LOADED = re.compile(r"(Could not load state dict|Missing key).*")


def _load_whole(config: PreTrainedConfig) -> PreTrainedPolicy:
    """Of weights that are damaged or missing LeRobot only prints or logs a line, and keeps its random ones."""
    said = io.StringIO()
    logging.getLogger().addHandler(handler := logging.StreamHandler(said))
    try:
        with contextlib.redirect_stdout(said):
            policy = _load_pretrained_policy(config)
    finally:
        logging.getLogger().removeHandler(handler)
    if found := _NOT_LOADED.search(said.getvalue()):
        raise ValueError(f"its weights are damaged or incomplete ({found[0]:.200}); copy the checkpoint again")
    return policy


class ChunkPolicy:
    """Keeps nothing between requests. `checkpoint` and `dataset` are folders or hub names."""

    def __init__(self, checkpoint: str, dataset: str = "") -> None:
        folder = Path(checkpoint if Path(checkpoint).is_dir() else snapshot_download(checkpoint))
        config, self._data = PreTrainedConfig.from_pretrained(folder), TrainingData(folder, dataset)
        self._device = auto_select_torch_device()
        config.pretrained_path, config.device = folder, self._device.type
        # PrediMem asks again as soon as it has a chunk, and joins the chunks itself.
        if hasattr(config, "temporal_ensemble_coeff"):
            config.temporal_ensemble_coeff = None
        if hasattr(config, "chunk_size"):
            config.n_action_steps = config.chunk_size
        self._policy = _load_whole(config).to(self._device).eval()
        self._spec = self._policy.chunk_inference_spec()
        self._before, self._after = make_pre_post_processors(
            config, pretrained_path=folder, preprocessor_overrides={"device_processor": {"device": config.device}}
        )
        steps = {type(step): step for step in self._before.steps if getattr(step, "enabled", True)}
        self._normaliser, self._relative = steps.get(NormalizerProcessorStep), steps.get(RelativeActionsProcessorStep)
        renamed = steps[RenameObservationsProcessorStep].rename_map if RenameObservationsProcessorStep in steps else {}
        self._cameras = self._check_features(config, renamed)
        self._joints, self._actions = self._data.names(OBS_STATE), self._data.names(ACTION)
        self._horizon = 0  # the rows of the last chunk that guide the next
        self._warm_up()

    def metadata(self) -> Fields:
        stats = self._data.stats | (self._normaliser.stats or {} if self._normaliser else {})
        said = {
            "version": 1,
            "layout": "piper",
            "rate": self._data.fps,
            "cameras": list(self._cameras),
            "sizes": {name: self._data.size(key) for name, key in self._cameras.items()},
            "joints": self._joints,
            "actions": self._actions,
            "state_statistics": statistics(stats.get(OBS_STATE, {})),
            # Those of relative actions are not of what the postprocessor gives.
            "action_statistics": None if self._relative else statistics(stats.get(ACTION, {})),
            "rtc": bool(self._horizon),
        }
        return {"predimem": said}

    def infer(self, request: Fields) -> Fields:
        return {"actions": self._predict(request).canonical_actions.float().cpu().numpy()}

    def _check_features(self, config: PreTrainedConfig, renamed: dict[str, str]) -> dict[str, str]:
        """Returns the dataset's key of each camera that the policy reads, by the camera's name."""
        features, inputs = self._data.features, config.input_features
        if others := [key for key, own in inputs.items() if own.type != FeatureType.VISUAL and key != OBS_STATE]:
            raise ValueError(f"it reads {others[0]}, and PrediMem has only pictures and {OBS_STATE}")
        keys = [key for key in features if key != OBS_STATE and renamed.get(key, key) in inputs]
        names = getattr(config, "action_feature_names", None)
        if not (
            keys
            and {OBS_STATE, ACTION} <= features.keys()
            and tuple(features[ACTION]["shape"]) == tuple(config.action_feature.shape)
            and (not names or list(names) == self._data.names(ACTION))
        ):
            raise ValueError(f"{self._data.name} lacks its cameras, state or action; name the dataset that trained it")
        return {key.removeprefix(f"{OBS_IMAGES}."): key for key in keys}

    def _warm_up(self) -> None:
        """Real-time chunking is offered only if a chunk can be turned back into what the model gave."""
        sizes = {name: self._data.size(key) for name, key in self._cameras.items()}
        images = {name: np.zeros((height, width, 3), np.uint8) for name, (width, height) in sizes.items()}
        request = {"state": np.zeros(len(self._joints), np.float32), "images": images, "prompt": "warm up"}
        chunk = self._predict(request)
        if not (self._normaliser and supports_rtc_inference(self._policy)):
            return
        model, back = chunk.model_actions.float().cpu(), self._normalised(chunk.canonical_actions).float().cpu()
        varies = chunk.canonical_actions.float().std(dim=0).cpu() > 1e-5  # a joint that never moved has no scale
        if model.shape == back.shape and torch.allclose(model[:, varies], back[:, varies], atol=0.05):
            self._horizon = max(1, self._spec.prediction_steps // 2)
            self._policy.config.rtc_config = RTCConfig(
                execution_horizon=self._horizon, prefix_attention_schedule=RTCAttentionSchedule.EXP
            )
            self._policy.init_rtc_processor()
            self._predict(request | {"rtc": {"previous": chunk.canonical_actions.float().cpu().numpy(), "delay": 1}})

    def _normalised(self, actions: torch.Tensor) -> torch.Tensor:
        return self._normaliser(create_transition(action=actions))[TransitionKey.ACTION]

    def _predict(self, request: Fields) -> ChunkPrediction:
        state = np.array(request["state"], np.float32)
        if state.shape != (len(self._joints),) or not np.isfinite(state).all():
            raise ValueError(f"the state must be {len(self._joints)} finite numbers, and has the shape {state.shape}")
        seen = {key: request["images"][name] for name, key in self._cameras.items()}
        for key, image in seen.items():
            if image.dtype != np.uint8 or image.shape != (shape := (*self._data.size(key)[::-1], 3)):
                raise ValueError(f"{key} must be uint8 of the shape {shape}; upgrade PrediMem")
        rtc = request.get("rtc") if self._horizon else None
        mode = ExecutionMode.RTC_GUIDED if rtc else ExecutionMode.CHUNK
        for part in (self._policy, self._before, self._after):
            part.reset()
        with chunk_inference_context(mode):
            previous = torch.tensor(rtc["previous"], dtype=torch.float32) if rtc else None
            observation = prepare_observation_for_inference(
                seen | {OBS_STATE: state}, self._device, request["prompt"], self._data.robot_type
            )
            return predict_chunk(
                self._policy,
                self._after,
                self._before(observation),
                spec=self._spec,
                mode=mode,
                canonical_action_dim=len(self._actions),
                model_action_dim=None,
                device=self._device,
                rtc_horizon=self._horizon,
                inference_delay=min(rtc["delay"], self._horizon) if rtc else 0,
                model_continuation=self._normalised(previous) if rtc else None,
                canonical_continuation=previous,
                relative_step=self._relative,
                normalizer_step=self._normaliser,
            )
