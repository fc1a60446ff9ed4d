"""Norm stats, from the data set's tables alone: openpi's own script decodes every video frame to get them."""

import logging
from pathlib import Path

import numpy as np
import pyarrow.parquet
from openpi.shared.normalize import NormStats, RunningStats

from predimem_openpi.run import ACTION, ARM, STATE, InputError, Run
from predimem_openpi.transforms import relative_values

# pi0.5 divides by each value's range. For an idle arm that is sensor noise, so a range is at least this.
LEAST_JOINT, LEAST_GRIPPER, LEAST_BASE = 0.05, 0.01, 0.05  # rad; m; m/s and rad/s
LEAST_PANDA = {"state": [0.01] * 3 + [0.05] * 3 + [0.01] * 2, "actions": [0.05] * 7}  # m, rad, m; shares of full scale
GRIPPER_RANGE = (-0.02, 0.15)  # m; a value outside it is in other units


def norm_stats(data: Path, run: Run, horizon: int) -> dict[str, NormStats]:
    tables = sorted(data.glob("data/chunk-*/episode_*.parquet"))
    if not tables:
        raise InputError(f"{data} has no data/chunk-*/episode_*.parquet; copy the whole data set")
    relative = np.flatnonzero(relative_values(run))
    running = {"state": RunningStats(), "actions": RunningStats()}
    for path in tables:
        state, action = _read(path, run)
        # As the loader does, a chunk that runs past its episode's end repeats the last row.
        chunks = action[np.minimum(np.arange(len(action))[:, None] + np.arange(horizon), len(action) - 1)]
        chunks[..., relative] -= state[:, None, relative]
        running["state"].update(state)
        running["actions"].update(chunks)
    return {key: _widened(key, stats.get_statistics(), run) for key, stats in running.items()}


def _read(path: Path, run: Run) -> tuple[np.ndarray, np.ndarray]:
    try:
        table = pyarrow.parquet.read_table(path, columns=[STATE, ACTION])
        state, action = (np.stack(table[key].to_numpy()).astype(np.float64) for key in (STATE, ACTION))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error!s:.200}; export the data set again") from None
    sized = state.shape[1:] == (run.state_size,) and action.shape[1:] == (run.action_size,)
    if not (sized and np.isfinite(state).all() and np.isfinite(action).all()):
        raise InputError(f"{path} has NaN, or rows of another size than meta/info.json says; export it again")
    grippers = np.hstack([state[:, ARM - 1 :: ARM], action[:, ARM - 1 :: ARM]])
    if run.robot == "piper" and (grippers.min() < GRIPPER_RANGE[0] or grippers.max() > GRIPPER_RANGE[1]):
        raise InputError(
            f"{path} has grippers from {grippers.min():.3g} to {grippers.max():.3g}; convert them to metres"
        )
    return state, action


def _widened(key: str, stats: NormStats, run: Run) -> NormStats:
    piper = ([LEAST_JOINT] * (ARM - 1) + [LEAST_GRIPPER]) * run.arms + [LEAST_BASE] * 2
    least = np.array(LEAST_PANDA[key] if run.robot == "panda" else piper)[: len(stats.mean)]
    lack = np.maximum(least - (stats.q99 - stats.q01), 0)
    if lack.any():
        names = [*(run.joints or range(run.state_size)), "base forward", "base turning"]
        still = ", ".join(str(names[index]) for index in np.flatnonzero(lack))
        logging.getLogger(__name__).warning("%s barely varies for %s; their ranges are widened", key, still)
    return NormStats(mean=stats.mean, std=stats.std, q01=stats.q01 - lack / 2, q99=stats.q99 + lack / 2)
