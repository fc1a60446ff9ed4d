"""Which episodes are held out."""

import math
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from predimem.core.seeds import gather_seeds, merge_seeds
from predimem.training.split import Candidate, hold_out

SHARES = st.floats(0, 0.99)


@given(st.lists(st.sampled_from("abc"), max_size=60), SHARES)
def test_each_source_gives_its_share_but_never_its_last_episode(sources, share):
    held = hold_out([Candidate("", source, frozenset()) for source in sources], share)
    expected = {source: min(math.ceil(share * count), count - 1) for source, count in Counter(sources).items()}
    assert Counter(sources[index] for index in set(held)) == Counter(expected)
    # Only the first of them are scored.
    assert {sources[index] for index in held[:3]} == {sources[index] for index in held}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.frozensets(st.sampled_from("uvwxyz"))), max_size=12), SHARES)
def test_training_keeps_an_episode_of_every_subtask(episodes, share):
    held = hold_out([Candidate("", *episode) for episode in episodes], share)
    left = {text for index, (_, texts) in enumerate(episodes) if index not in held for text in texts}
    assert left == {text for _, texts in episodes for text in texts}


def test_the_held_out_span_the_names_and_follow_no_pattern_in_them():
    held = hold_out([Candidate("", "", frozenset())] * 200, 0.05)
    assert [index // 20 for index in held] == list(range(10))
    assert {index % 2 for index in held} == {0, 1}


def test_corrections_are_held_out_only_where_no_demonstration_is():
    corrections, shown = [Candidate("", "rollouts", frozenset(), True)] * 2, Candidate("", "shown", frozenset())
    assert hold_out([*corrections, shown, shown], 0.05) in ([2], [3])
    assert hold_out([*corrections, shown], 0.05) in ([0], [1])


@given(*[st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 20)))] * 2)
def test_merged_seeds_are_those_of_both(ours, theirs):
    merged = merge_seeds(gather_seeds(ours), gather_seeds(theirs))
    assert merged == gather_seeds(ours + theirs)
    spelt = [(task, seed) for task, runs in merged.items() for first, last in runs for seed in range(first, last + 1)]
    assert spelt == sorted({*ours, *theirs})
