"""Exports in the LeRobot of each version. Each needs an environment of its own, whose Python a variable names."""

import os
import subprocess

import numpy as np
import pytest

from support import SUPPORT
from support.export_episodes import COLOURS, FIRST, LEAD, ROBOT, SECOND, export, frame_shown, joints_at, write

WITH_BASE = (*ROBOT.joint_names, "base_forward", "base_turn")


@pytest.mark.parametrize(
    ("kind", "version", "variable"),
    [("lerobot-v2.1", "v2.1", "PREDIMEM_LEROBOT_V21"), ("lerobot-v3", "v3.0", "PREDIMEM_LEROBOT_V3")],
)
def test_lerobot_gives_the_right_prompts_colours_rate_and_chunks(tmp_path, kind, version, variable):
    if not (python := os.environ.get(variable)):
        pytest.skip(f"set {variable} to the Python of an environment whose LeRobot reads {version}")
    frames = [*range(20), *range(23, 40)]
    write(tmp_path / "data/a.episode", cameras=ROBOT.camera_names, joints=WITH_BASE, frames=frames)
    export(tmp_path, kind)
    subprocess.run(
        [python, SUPPORT / "lerobot_loader.py", tmp_path / kind, tmp_path / "loaded.npz"],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")},
        timeout=900,
        check=True,
    )
    loaded, times = np.load(tmp_path / "loaded.npz"), np.array(frames) / 30

    assert (loaded["version"], loaded["fps"]) == (version, 30)
    assert loaded["task"].tolist() == [FIRST] * 15 + [SECOND] * 22
    assert loaded["episode_index"].tolist() == [0] * 20 + [1] * 17
    for camera, colour in COLOURS.items():
        images = loaded[f"observation.images.{camera}"].transpose(0, 2, 3, 1) * 255
        assert np.abs(images[:, 12, 4] - colour).max() < 5
        assert [frame_shown(image) for image in images] == [frame % 30 for frame in frames]
    np.testing.assert_allclose(loaded["observation.state"], joints_at(times), atol=1e-4)
    # A chunk stops at its episode's last row, and so never crosses the gap.
    ahead = np.minimum(times[:, None] + np.arange(10) / 30, np.where(times < 0.7, 19 / 30, 39 / 30)[:, None])
    np.testing.assert_allclose(loaded["action"].reshape(-1, 16), joints_at(ahead.ravel() + LEAD, WITH_BASE), atol=1e-4)
    actions = loaded["action"][:, 0]
    moving = actions.std(axis=0) > 1e-3  # the others' are widened
    np.testing.assert_allclose(loaded["action/std"][moving], actions.std(axis=0)[moving], atol=1e-5)
    if version == "v3.0":
        np.testing.assert_allclose(loaded["action/q99"][moving], np.quantile(actions, 0.99, axis=0)[moving], atol=1e-5)
