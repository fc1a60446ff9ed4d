"""Training's cache of pictures, on a generated episode."""

from pathlib import Path

import numpy as np
import pytest

from predimem.data.episode import StoredEpisode
from predimem.data.frame_grid import pick_grid
from predimem.training.pixels import cached_pixels
from predimem.training.recipe import Recipe

(SAMPLE,) = (Path(__file__).parent / "samples" / "generated-v2").glob("*.episode")
FRAMES = 2


@pytest.fixture
def jobs():
    episode = StoredEpisode(SAMPLE)
    grid = pick_grid(episode.signals().frame_times[:FRAMES], episode.info.period, episode.info.period)
    return [(first, episode, grid) for first in range(0, 3 * FRAMES, FRAMES)]


def test_an_interrupted_cache_goes_on_where_it_stopped(jobs, tmp_path):
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_pixels(tmp_path / "cut.npy", jobs, Recipe(), interrupt)
    told = []
    resumed = cached_pixels(tmp_path / "cut.npy", jobs, Recipe(), told.append)
    assert told == [2, 3]
    assert resumed[0].any()
    assert np.array_equal(resumed[:FRAMES], resumed[-FRAMES:])
    assert [path.name for path in tmp_path.iterdir()] == ["cut.npy"]


def test_the_recipe_chooses_the_look(jobs, tmp_path):
    plain, perturbed = (
        cached_pixels(tmp_path / f"{share}.npy", jobs[:1], Recipe(perturb=share), lambda _: None) for share in (0, 1)
    )
    assert (plain != perturbed).mean() > 0.5
