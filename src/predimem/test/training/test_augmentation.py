from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from predimem.training.augmentation import LOOK_FRAMES, Looks, random_looks
from predimem.training.corpus import CorpusEpisode

SCENE = np.full((32, 48, 3), 150, np.uint8)
SCENE[10:22, 16:32] = (210, 30, 30)
FRAMES = 2 * LOOK_FRAMES


@given(st.integers(0, 999))
def test_the_table_changes_and_a_thing_on_it_keeps_its_hue_and_its_place(seed):
    changed = random_looks(np.stack([SCENE] * 16), np.random.default_rng(seed)).astype(int)
    red, green, blue = changed[:, 14:18, 21:27].T
    assert (red > 2 * np.maximum(green, blue)).all()
    table = changed[:, :5]
    assert table.mean((1, 2)).std(0).min() > 12
    assert table.mean((1, 2, 3)).min() > 35  # never dark enough to pass for a covered camera


def test_a_look_lasts_a_while_and_the_first_is_the_pictures_own():
    corpus = SimpleNamespace(clips=[CorpusEpisode(0, "", np.zeros(FRAMES, int), (0,))])
    pixels = np.stack([np.stack([SCENE] * 2)] * FRAMES)
    looks = Looks(corpus, pixels, 3)
    rows = np.array([1, FRAMES, FRAMES + 1, FRAMES + LOOK_FRAMES, 2 * FRAMES])
    own, first, next_frame, later, other = looks.images(rows, np.zeros(5, int))
    assert np.array_equal(own, SCENE)
    assert np.array_equal(first, next_frame)
    assert min(np.abs(first - each.astype(int)).mean() for each in (own, later, other)) > 5
    drawn = looks.at_random(np.arange(FRAMES), np.random.default_rng(0))
    assert 0.2 < (drawn == SCENE).all((2, 3, 4)).mean() < 0.5
    assert (pixels == SCENE).all()
