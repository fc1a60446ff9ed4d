"""The job that `generate` hands to a worker: one success of one task, as an episode's file.

Its rows are those of an episode that is imported from the authors' dataset, so it exports and trains as they do.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from predimem.core.errors import InputError
from predimem.core.images import encode_jpeg
from predimem.core.profile import ImageSize
from predimem.core.settings import MemorySpec
from predimem.data.episode import episode_bytes
from predimem.data.episode_info import EpisodeInfo, FailedRollout, Signals, Span, spans_of
from predimem.data.generated import GeneratedEpisode, seeds_from
from predimem.data.importers.hdf5.robomemarena import hand_series
from predimem.data.labels.keyframes import label_keyframes
from predimem.policy.loading import LearnedSource
from predimem_official.environment import SIDE, Benchmark
from predimem_official.generation.annotations import facts_of
from predimem_official.generation.rollout import Driver, Rollout, expert, roll_out
from predimem_official.generation.source import environment_of, scenes_digest
from predimem_official.protocols import EVALUATION_SEEDS, RATE
from predimem_official.snapshot import Snapshot
from predimem_official.tasks import number_of, read_tasks

SIZE = ImageSize(width=SIDE, height=SIDE)

_load = cache(LearnedSource.load)


def check_seeds(seeds: range) -> None:
    if seeds.start < EVALUATION_SEEDS.stop and seeds.stop > EVALUATION_SEEDS.start:
        raise InputError(
            f"seeds {EVALUATION_SEEDS[0]} to {EVALUATION_SEEDS[-1]} are for the official suite's evaluation; "
            f"leave --seed out, or start at {EVALUATION_SEEDS.stop} or more"
        )


@dataclass(frozen=True)
class PandaJob:
    benchmark: Benchmark
    cameras: tuple[str, ...]
    spec: MemorySpec
    images: bool  # store them
    policy: LearnedSource | None = None  # a small one, which drives until it is stuck

    def __call__(self, trial: tuple[str, int]) -> GeneratedEpisode:
        (task, first), lost = trial, list[FailedRollout]()
        for seed in (seed for seed in seeds_from(first) if seed not in EVALUATION_SEEDS):
            rollout = roll_out(environment_of(self.benchmark), number_of(task), seed, self._driver(task, seed))
            if not rollout.failure:
                return GeneratedEpisode(self._file(task, seed, rollout, lost), lost)
            lost.append(FailedRollout(seed=seed, reason=rollout.failure))
        return GeneratedEpisode(None, lost)

    def _driver(self, task: str, seed: int) -> Driver:
        if self.policy is None:
            return expert
        from predimem_official.generation.dagger import LabellingDriver

        return LabellingDriver(self.benchmark, (number_of(task), seed), self.policy.manifest.senses, _load(self.policy))

    def _file(self, task: str, seed: int, rollout: Rollout, lost: list[FailedRollout]) -> bytes:
        pairs = zip(rollout.standings, rollout.actions, strict=True)
        states = np.array(
            [np.concatenate([standing.state, action, standing.configuration]) for standing, action in pairs]
        )
        times, facts = np.arange(len(states)) / RATE, [facts_of(Snapshot(each.values)) for each in rollout.standings]
        hand = hand_series(times, states)
        signals = Signals(
            times, hand.joints, hand.commands, times, np.array([[*row.values()] for row in facts]), states
        )
        info = EpisodeInfo(
            task=task,
            seed=seed,
            instruction=read_tasks(self.benchmark.checkout.root)[task].instruction,
            labelled_by="simulator state",
            period=1 / RATE,
            frames=len(states),
            cameras=self.cameras,
            joints=hand.names,
            units=hand.units,
            facts=tuple(facts[0]),
            subtasks=spans_of(rollout.subtasks),
            executed=spans_of(rollout.executed),
            attempts=len(lost) + 1,
            lost=tuple(lost),
            retries=tuple(Span(start=step, subtask=rollout.subtasks[step]) for step in rollout.retries),
            scene=scenes_digest(self.benchmark),
            drawn=None if self.images else SIZE,
        )
        # Nothing in these scenes changes while the arm rests, so the rule for that needs no real picture.
        blank = encode_jpeg(np.zeros((8, 8, 3), np.uint8))
        ends = [span.start for span in info.subtasks[1:]]  # each shows what a subtask has achieved
        keyframes = label_keyframes(
            info, signals, lambda _, frames: (blank for _ in frames), cues=ends, period=self.spec.period
        )
        jpegs = {camera: self._jpegs(task, rollout, camera) for camera in self.cameras}
        return episode_bytes(info.model_copy(update={"keyframes": keyframes}), signals, jpegs)

    def _jpegs(self, task: str, rollout: Rollout, camera: str) -> Iterator[bytes]:
        for standing in rollout.standings:
            yield encode_jpeg(
                environment_of(self.benchmark).draw(number_of(task), standing.configuration, camera, SIZE)
            )
