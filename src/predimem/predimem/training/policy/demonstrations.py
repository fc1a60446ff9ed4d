"""A dataset's episodes as examples."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.messages import DONE, WATCH
from predimem.core.seeds import FIRST_EVALUATION_SEED, gather_seeds
from predimem.data.checks.tracking import command_fault
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo
from predimem.data.exporters.rows import PANDA_ACTION, PANDA_STATE, is_panda, panda_values
from predimem.data.frame_grid import Grid, grid_of
from predimem.data.importers.source import BASE_JOINTS
from predimem.data.joint_zeros import firmware_of, stated_firmware, with_zeros_of
from predimem.data.labels.hand_motion import POSE
from predimem.policy.checkpoint import rows_at
from predimem.training.corpus import Meter, digest
from predimem.training.pixels import cached_pixels
from predimem.training.policy.examples import Examples, Timestep
from predimem.training.policy.recipe import PolicyRecipe
from predimem.training.policy.retiming import Retiming
from predimem.training.recipe import Recipe
from predimem.training.split import candidates

PERIOD = 0.1  # seconds between examples, unless the frames are further apart


class Demonstrations:
    """All joints get the zeros of `firmware`, or else those that most episodes state."""

    def __init__(self, episodes: Sequence[StoredEpisode], recipe: PolicyRecipe, firmware: tuple[str, ...] = ()) -> None:
        first, infos = episodes[0].info, [episode.info for episode in episodes]
        self._zeros = firmware or stated_firmware(infos) or firmware_of(first)
        self.firmware = self._zeros if all(map(firmware_of, infos)) else ()
        self.simulated = all(info.simulated for info in infos)
        self.joints = tuple(name for name in first.joints if name not in BASE_JOINTS)
        units = dict(zip(first.joints, first.units, strict=False))
        self.grippers = tuple(name for name in self.joints if "gripper" in name or units.get(name) == "m")
        self.deltas = PANDA_ACTION if is_panda(first) else ()
        self._episodes, self._recipe = episodes, recipe
        for episode in episodes:
            self._check(episode)
        if self.deltas:
            self.joints, self.grippers = PANDA_STATE, PANDA_STATE[len(POSE) :]
        self._grids = [grid_of(episode, max(PERIOD, episode.info.period)) for episode in episodes]
        moments = self._hand_moments if self.deltas else self._moments
        self.examples = Examples.of([moments(*pair) for pair in zip(episodes, self._grids, strict=True)])
        if not any(self.examples.texts):
            raise InputError("no episode shows the arms at work on a subtask, or a takeover; add demonstrations")
        self.candidates = candidates(episodes, self.examples.words(len(episodes)))
        self.fingerprint = digest([episode.fingerprint for episode in episodes])
        self.follow = tuple(sorted({episode.info.origin.follow for episode in episodes if episode.info.origin} - {""}))
        self.seeds = gather_seeds((episode.info.task, episode.info.seed) for episode in episodes)

    def pixels(self, cache: Path, meter: Meter) -> NDArray[np.uint8]:
        senses = self._recipe.senses
        if not senses.cameras:
            return np.zeros((len(self.examples), 0, senses.image.height, senses.image.width, 3), np.uint8)
        jobs = list(zip(accumulate(map(len, self._grids), initial=0), self._episodes, self._grids, strict=False))
        return cached_pixels(
            cache / f"pixels-{digest('policy', PERIOD, self.fingerprint, senses.cameras, senses.image)}.npy",
            jobs,
            Recipe(cameras=senses.cameras, image=senses.image),
            lambda done: meter("reading images", done, len(jobs), ""),
        )

    def _check(self, episode: StoredEpisode) -> None:
        info, path, prompt = episode.info, episode.path, self._recipe.prompt
        if (info.seed or 0) >= FIRST_EVALUATION_SEED:
            raise InputError(
                f"{path} has the seed {info.seed}; seeds from {FIRST_EVALUATION_SEED:,} up are for evaluation"
            )
        if not info.joints:
            raise InputError(f"{path} has no joints, so it can teach a planner but no policy; move it elsewhere")
        if info.joints[: len(self.joints)] != self.joints or set(info.joints[len(self.joints) :]) - set(BASE_JOINTS):
            raise InputError(f"{path} has other joints than {self._episodes[0].path}; train on one robot")
        if not (info.instruction if prompt == "instruction" else info.subtasks):
            raise InputError(f"{path} has no {prompt}; run `predimem dataset label {path.parent}`, or remove it")
        if missing := [camera for camera in self._recipe.senses.cameras if camera not in info.cameras]:
            raise InputError(f"{path} lacks the camera {missing[0]}; choose --camera from {', '.join(info.cameras)}")

    def _moments(self, episode: StoredEpisode, grid: Grid) -> list[Timestep]:
        signals, columns = with_zeros_of(self._zeros, episode.info, episode.signals()), len(self.joints)
        commands, joints = signals.commands[:, :columns], signals.joints[:, :columns]
        if commands.shape != joints.shape or not (np.isfinite(commands).all() and np.isfinite(joints).all()):
            raise InputError(f"{episode.path} lacks a finite command for some joint; remove it or make it again")
        if fault := command_fault(episode.info, signals):
            raise InputError(f"{episode.path}: {fault}")
        info, at = episode.info, grid.times
        retiming = Retiming(signals.times, commands, np.isin(self.joints, self.grippers), at)
        texts, ends = self._texts(info, grid, retiming)
        # Under a correction the subtask is right, but it is still the policy that drives.
        taught = grid.taught(info.model_copy(update={"stretches": [s for s in info.stretches if s.kind == "takeover"]}))
        waits = np.isin(grid.subtasks(info) or texts, (WATCH, DONE)) & (self._recipe.prompt == "instruction")
        clock = retiming.clock(waits)
        due = np.minimum(clock[:, None] + self._recipe.senses.times, clock[ends, None])
        chunks = rows_at(commands, signals.times, np.interp(due, clock, at))
        began = [text != last for last, text in pairwise([None, *texts])]
        said = np.where(taught & ~np.isin(texts, (WATCH, DONE)) & retiming.moves, texts, "").tolist()
        return list(map(Timestep, at, rows_at(joints, signals.times, at), chunks, said, began))

    def _hand_moments(self, episode: StoredEpisode, grid: Grid) -> list[Timestep]:
        """A delta holds only for its own step, so nothing is retimed or interpolated."""
        info, senses, table = episode.info, self._recipe.senses, episode.signals().states
        if not math.isclose(senses.period, info.period):
            raise InputError(
                f"{episode.path} has a hand's step every {info.period:g} s; start from --recipe builtin-panda"
            )
        if table.shape[1] < len(PANDA_STATE + PANDA_ACTION) or not np.isfinite(table).all():
            raise InputError(f"{episode.path} lacks a finite state or action for some step; remove it or make it again")
        states, actions = (values.astype(float) for values in panda_values(table))
        steps = np.minimum(grid.frames[:, None] + np.arange(senses.rows), len(table) - 1)
        told = grid.subtasks(info.model_copy(update={"subtasks": info.executed or info.subtasks}))
        texts = [info.instruction] * len(grid) if self._recipe.prompt == "instruction" else told
        began = [text != last for last, text in pairwise([None, *texts])]
        said = ["" if text in (WATCH, DONE) else text for text in texts]
        return list(map(Timestep, grid.times, states[grid.frames], actions[steps], said, began))

    def _texts(self, info: EpisodeInfo, grid: Grid, retiming: Retiming) -> tuple[list[str], NDArray[np.int64]]:
        """What the policy is told at each frame, and the last frame that its chunk may reach."""
        ends = np.full(len(grid), len(grid) - 1)
        if self._recipe.prompt == "instruction":
            return [info.instruction] * len(grid), ends
        if info.executed:  # a generated episode's teacher was late already
            return grid.subtasks(info.model_copy(update={"subtasks": info.executed})), ends
        return retiming.told_late(grid.subtasks(info), np.random.default_rng(info.frames))
