"""`--policy builtin`, or a folder that `predimem train policy` made."""

import math
from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from predimem.core.errors import InputError, ModelError, PrediMemError
from predimem.core.images import resize
from predimem.core.messages import Observation
from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_ns, to_seconds
from predimem.policy import flow, history_baselines
from predimem.policy.checkpoint import Chunking, velocity_at
from predimem.policy.handover import Handover
from predimem.policy.network import ObservationBatch, PolicyNetwork

BLOCKING_RUN = 0.5  # seconds of a chunk that are executed before a blocking loop looks again, as in openpi's client
# Of the running chunk, however quick the policy is. It learned under this delay, and dithers where each call may undo
# the last.
COMMITTED = to_ns(0.28)


class LearnedPolicy:
    """Reads pictures, joints and text, and nothing else. The noise is seeded, so an episode can be repeated."""

    def __init__(self, network: PolicyNetwork, profile: Profile, chunking: Chunking = "rtc") -> None:
        self._network, self._profile, self._chunking = network, profile, chunking
        self._senses = network.manifest.senses
        self._handover = Handover(profile)
        self.example = network.manifest.texts[0]  # for the warm-up
        self.reset()

    def reset(self) -> None:
        self._handover.reset()
        self._noise = torch.Generator().manual_seed(0)
        self._asked: tuple[int, str] | None = None  # the observation's stamp and the text
        self._reply: Array = np.empty(0)
        self._busy_until = 0
        self._past: deque[tuple[float, Tensor, Array]] = deque(maxlen=64)
        self._swept: Array = np.empty(0)  # the joints' least and greatest under this subtask
        self._bank: tuple[Tensor, Tensor] | None = None

    def act(self, request: PolicyRequest) -> Array:
        stamp, times = request.observation.stamp, self._senses.times
        if self._asked == (stamp, request.subtask):  # a caller that is faster than the cameras
            return self._reply
        self._check(request)
        running = self._handover.remainder(request, times)
        if self._chunking == "blocking":
            reply = self._blocking(request, running)
        else:
            guided = self._chunking == "rtc" and running is not None
            request = replace(request, delay=max(request.delay, COMMITTED)) if guided else request
            reply = self._handover.enter(request, self._chunk(request, running if guided else None), times)
        self._asked, self._reply = (stamp, request.subtask), reply
        return reply

    def _check(self, request: PolicyRequest) -> None:
        if not self._network.manifest.can_read(request.subtask):
            strange = self._network.manifest.strange_words(request.subtask)
            what = f"the word {strange[0]!r} of " if strange else ""
            raise ModelError(
                f"the policy was never trained on {what}{request.subtask!r:.200}; it takes such text as "
                f"{self.example!r}, so train it on this task or use another policy"
            )
        if missing := [camera for camera in self._senses.cameras if camera not in request.observation.images]:
            raise InputError(f"the policy needs the camera {missing[0]}, which the observation lacks")

    def _blocking(self, request: PolicyRequest, running: Array | None) -> Array:
        """Look, stand still for the delay, execute the start of the chunk, and only then look again."""
        stamp, times, delay = request.observation.stamp, self._senses.times, to_seconds(request.delay)
        if running is not None and stamp < self._busy_until:
            fine = np.arange(0, times[-1], to_seconds(request.period))
            rows = self._handover.remainder(request, fine)
            assert rows is not None  # noqa: S101 - as `running` is not
            return self._handover.send(request, rows, fine[: len(rows)], times[-1])
        # Calls come one delay apart, so the run is lengthened to end at one.
        beat = max(request.delay - self._profile.command_period, self._profile.camera_period)
        run = min(to_seconds(beat * math.ceil(to_ns(BLOCKING_RUN) / beat)), times[-1])
        self._busy_until = stamp + request.delay + to_ns(run) - beat // 2
        chunk = self._chunk(request, None)
        if running is not None:
            chunk[0] = running[-1]
        ran = times <= run + 1e-6
        return self._handover.send(request, chunk[ran], times[ran] + delay, max(times[-1], delay + run))

    def _chunk(self, request: PolicyRequest, running: Array | None) -> Array:
        """Joint targets at the model's own rows."""
        network, joints = self._network, torch.tensor(request.observation.joints, dtype=torch.float32)[None]
        with torch.no_grad():
            thought, guess = network.think(self._token(request.observation, joints, request.subtask))
        guide = None
        if running is not None:
            rows, frozen = self._senses.rows, math.ceil(to_seconds(request.delay) / self._senses.period)
            # Under a new subtask only what cannot be helped is kept.
            known = len(running) if self._asked and self._asked[1] == request.subtask else min(frozen, len(running))
            padded = np.pad(running, ((0, rows - len(running)), (0, 0)), "edge")
            previous = network.normalised(torch.tensor(padded, dtype=torch.float32)[None], joints)
            guide = previous, flow.prefix_weights(rows, frozen, known)
        noise = flow.TEMPERATURE * torch.randn(guess.shape, generator=self._noise)
        if self._chunking != "regression":
            guess = flow.sample(partial(network.denoise, thought, guess), noise, guide)
        chunk = network.targets(guess, joints)[0]
        if not chunk.isfinite().all():
            raise PrediMemError("the policy gave NaN or infinity; check its checkpoint")
        return np.asarray(chunk.double().numpy().clip(self._profile.limit("min"), self._profile.limit("max")))

    def _token(self, observation: Observation, joints: Tensor, text: str) -> Tensor:
        network, size, seconds = self._network, self._senses.image, to_seconds(observation.stamp)
        pictures = [resize(observation.images[camera], size.width, size.height) for camera in self._senses.cameras]
        pixels, motion = torch.from_numpy(np.array(pictures, np.uint8))[None], None
        self._past.append((seconds, pixels, observation.joints))
        stamps, views, poses = zip(*self._past, strict=True)
        velocity = torch.tensor(velocity_at(np.array(stamps), np.array(poses)), dtype=torch.float32)[None]
        goes_on = self._asked and self._asked[1] == text
        swept = np.vstack([observation.joints, *(self._swept if goes_on else ())])
        self._swept = np.array([swept.min(axis=0), swept.max(axis=0)])
        sweep = torch.tensor(np.ptp(swept, axis=0), dtype=torch.float32)[None]
        if network.history:
            past = history_baselines.hindsight(np.array(stamps))
            then = torch.stack([views[index][:, 0] for index in past], 1)
            motion = history_baselines.motion_of(then, torch.tensor(np.array(poses)[past], dtype=torch.float32)[None])
        terms = network.count_terms(text)[None]
        token = network.perceive(ObservationBatch(pixels, joints, velocity, sweep, terms, motion))
        if not network.memory:
            return token
        now = torch.tensor([seconds], dtype=torch.float64)
        bank, times = (
            (torch.cat(pair) for pair in zip(self._bank, (token, now), strict=True)) if self._bank else (token, now)
        )
        self._bank = history_baselines.consolidated(bank, times)
        recalled: Tensor = network.memory(token, bank[None], (now - times).float()[None])
        return recalled


class DeltaPolicy(LearnedPolicy):
    """For a world that waits for it, so there is no running chunk to join."""

    def act(self, request: PolicyRequest) -> Array:
        self._check(request)
        joints = torch.tensor(request.observation.joints, dtype=torch.float32)[None]
        with torch.no_grad():
            _, guess = self._network.think(self._token(request.observation, joints, request.subtask))
        self._asked = request.observation.stamp, request.subtask
        return np.asarray(guess[0].double().numpy().clip(-1, 1))


def policy_of(network: PolicyNetwork, profile: Profile, chunking: Chunking) -> LearnedPolicy:
    return (DeltaPolicy if network.manifest.deltas else LearnedPolicy)(network, profile, chunking)
