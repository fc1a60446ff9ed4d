"""Runs in LeRobot's environment: `python lerobot_loader.py EXPORT OUT.npz` saves what a trainer gets from it."""

import sys

import numpy as np

try:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset, LeRobotDatasetMetadata
except ImportError:
    from lerobot.common.datasets.lerobot_dataset import LeRobotDataset, LeRobotDatasetMetadata

HORIZON = 10

meta = LeRobotDatasetMetadata(sys.argv[1])
dataset = LeRobotDataset(sys.argv[1], delta_timestamps={"action": [step / meta.fps for step in range(HORIZON)]})
items = [dataset[index] for index in range(len(dataset))]
columns = {key: np.stack([np.asarray(item[key]) for item in items]) for key in items[0]}
stats = {f"{key}/{name}": value for key, found in meta.stats.items() for name, value in found.items()}
np.savez(sys.argv[2], fps=meta.fps, version=meta.info["codebase_version"], **columns, **stats)
