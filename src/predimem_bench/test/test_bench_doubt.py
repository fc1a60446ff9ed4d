"""The shipped planner under `predimem bench doubt`."""

import json
import os
from pathlib import Path

import pytest

from predimem import Director
from predimem.core.errors import InputError
from predimem_bench.doubt import FAULTS, read_footage

FOOTAGE = os.environ.get("PREDIMEM_TEST_FOOTAGE")


def test_builtin_holds_on_each_fault_and_never_in_an_ordinary_episode(cli, inline_workers):
    done = cli("bench doubt --task arena/01 --seed 900000 --trials 1 --workers 1 --json")
    rows = json.loads(done.stdout)["cases"]
    assert rows.keys() >= FAULTS.keys() - {"real footage", "other task's scene"}
    assert (rows["all faults"]["held"], rows["all ordinary"]["held"], rows["all ordinary"]["cases"]) == (100, 0, 2)
    assert rows["missed cue"]["named"] == rows["black camera"]["named"] == 1


def test_a_folder_with_no_video_is_named(tmp_path):
    with pytest.raises(InputError, match="no video at"):
        read_footage(tmp_path, 256, 192)


@pytest.mark.skipif(not FOOTAGE, reason="PREDIMEM_TEST_FOOTAGE names no folder with videos of a real robot")
def test_builtin_never_acts_on_real_footage():
    director = Director("builtin")
    for video in read_footage(Path(FOOTAGE), 256, 192):
        for image in video[::20]:
            director.start("Move both items to the other plate, the nearer one first.")
            assert director.step({"cam_high": image}, 0) == "watch"
            assert "unlike" in director.question
