"""The sides of `bench planner` that run in this process. Each does all its usual work, steered to a given answer."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from predimem.core.errors import PrediMemError
from predimem.core.protocols import Answer, Query
from predimem.planner.network import Network
from predimem.planner.processor import quiet
from predimem.planner.qwen import QwenNetwork
from predimem.planner.tokens import Token
from predimem.planner.vlm import VlmPlanner
from predimem.planner.weights import explain_out_of_memory
from predimem_bench.planner.answers import Said


@dataclass(frozen=True)
class CallTiming:
    """Seconds."""

    ahead: tuple[float, ...]  # each piece of work that was done before the newest frame came
    latency: float

    @property
    def work(self) -> float:
        return sum(self.ahead) + self.latency


def _timed(network: Network, work: Callable[[], object]) -> float:
    def now() -> float:
        if network.model.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    began = now()
    work()
    return now() - began


def _steer(logits: Tensor, token: int) -> Tensor:
    steered = logits.clone()
    steered[..., token] += 1e4
    return steered


class Streaming(VlmPlanner):
    """Our planner, called as the loop calls it in real time."""

    @torch.inference_mode()
    def take_bank(self, query: Query) -> None:
        """Really reading it would be half of the benchmark's work, and no time depends on the cache's values."""
        self._vision.add(query.recent)
        features = self._vision.features
        like = next(iter(features.values()))
        features |= {key: like.clone() for key in self._vision.keys(query.keyframes)}
        self._cache.pretend(self._prompt(replace(query, recent=[]), whole=False))

    def time(self, query: Query, said: Said) -> CallTiming:
        self._wanted = self._network.layout.answer_ids(*said)
        early = [replace(query, recent=query.recent[:count]) for count in range(len(query.recent))]
        ahead = tuple(_timed(self._network, partial(self.prepare, so_far)) for so_far in early)
        answers: list[Answer] = []
        latency = _timed(self._network, lambda: answers.append(self.plan(query)))
        kept = [query.recent[position - 1].number for position in said.positions]
        if (answers[0].subtask, [nomination.frame for nomination in answers[0].nominations]) != (said.subtask, kept):
            raise PrediMemError(f"the planner cannot answer {said.subtask!r}; time one that knows the core suite")
        return CallTiming(ahead, latency)

    def _logits(self, prompt: list[Token], answer: list[int]) -> Tensor:
        return _steer(super()._logits(prompt, answer), self._wanted[min(len(answer), len(self._wanted) - 1)])


@torch.inference_mode()
def time_generate(network: Network, query: Query, said: Said) -> CallTiming:
    """Plain `generate`. Its prompt and pixels are made ready on the device before the clock starts."""
    layout, device, cameras = network.layout, network.model.device, network.manifest.cameras
    keys = (range(len(frames) * len(cameras)) for frames in (query.keyframes, query.recent))
    tokens, wanted = layout.prompt(query.instruction, *keys), layout.answer_ids(*said)
    ids = torch.tensor([[token.id for token in tokens]], device=device)
    pictures = [frame.images[camera] for frame in (*query.keyframes, *query.recent) for camera in cameras]
    images = torch.from_numpy(np.stack(pictures)).to(device)
    if isinstance(network, QwenNetwork):
        inputs = {
            "pixel_values": network.patches(images).flatten(0, 1),
            "image_grid_thw": network.shapes(len(images)).to(device),
            "mm_token_type_ids": (ids == network.model.config.image_token_id).int(),
        }
    else:
        inputs = {"pixel_values": network.normalise(images.permute(0, 3, 1, 2))[None]}
    outputs: list[Tensor] = []
    generate = partial(
        network.model.generate,
        input_ids=ids,
        **inputs,
        do_sample=False,
        max_new_tokens=len(wanted),
        logits_processor=[lambda so_far, logits: _steer(logits, wanted[so_far.shape[1] - len(tokens)])],
    )
    with quiet(), explain_out_of_memory(device, "running plain generate"):
        seconds = _timed(network, lambda: outputs.append(generate()))
    if outputs[0][0, len(tokens) :].tolist() != wanted:
        raise PrediMemError("generate did not give the recorded answer; the model's logits may not be finite")
    return CallTiming((), seconds)
