from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.memory.bank import MemoryBank
from predimem.memory.even import evenly_spaced
from predimem.training.calls import call_at, draw_episode, recall
from predimem.training.corpus import CorpusEpisode
from predimem.training.recipe import BankNoise, Recipe
from support.toy_robot import frame

CALLS = st.lists(st.tuples(st.integers(1, 5), st.booleans()), max_size=30)


def play(bank, calls):
    """Each call brings some frames, and may nominate the newest."""
    for arrivals, nominates in calls:
        for _ in range(arrivals):
            bank.add(frame(bank.newest + 1))
        bank.commit(bank.newest, [Nomination(bank.newest, 1 / (1 + bank.newest))] * nominates)
        yield bank.seen


@settings(max_examples=40)
@given(CALLS, st.sampled_from(["keyframes", "fifo", "even"]), st.integers(1, 9))
def test_training_recalls_the_bank_that_the_robot_holds(calls, kind, capacity):
    spec = MemorySpec(capacity=capacity)
    bank, whole = MemoryBank(spec, kind), MemoryBank(MemorySpec())
    for seen, _ in zip(play(bank, calls), play(whole, calls), strict=True):
        assert bank.keyframes == recall(whole.keyframes, Recipe(memory=kind, spec=spec), seen)


def test_a_full_bank_loses_its_oldest_or_keeps_both_ends():
    banks = {kind: MemoryBank(MemorySpec(capacity=2), kind) for kind in ("fifo", "keyframes")}
    for bank in banks.values():
        list(play(bank, [(5, True)] * 4))
        assert bank.forgotten == 2
    assert (banks["fifo"].keyframes, banks["keyframes"].keyframes) == ([14, 19], [4, 19])


@given(st.integers(0, 3000), st.integers(2, 40))
def test_even_frames_spend_the_whole_budget_on_the_whole_past(seen, capacity):
    frames = evenly_spaced(seen, MemorySpec(capacity=capacity))
    assert (frames[0], len(set(frames))) == (0, min(capacity, seen // 3 + 1))
    if len(frames) > 1:
        gaps = np.diff(frames)
        assert max(gaps.max(), seen - frames[-1]) <= 2 * gaps.min()


def test_the_next_frame_stands_in_for_one_that_never_came():
    bank = MemoryBank(MemorySpec(), "even")
    for number in (0, 1, 2, 5, 6):
        bank.add(frame(number))
    bank.commit(6, ())
    assert bank.keyframes == [0, 5, 6]


@pytest.mark.parametrize(("window", "period"), [(1, 1.0), (3, 0.4), (5, 0.2), (8, 0.2)])
def test_calls_in_training_mostly_bring_as_many_frames_as_at_run_time(window, period):
    spec = MemorySpec(window=window, period=period, merge=0)
    clip = CorpusEpisode(0, "", np.zeros(200, np.int64), tuple(range(200)))
    _, calls = draw_episode(clip, Recipe(spec=spec, noise=BankNoise(jitter=0, drop=0)), np.random.default_rng(0))
    new = np.array([call.recent[-1] + 1 - call.known for call in islice(calls, 300) if call.recent[0]])
    assert np.mean(abs(new - Settings().planner_latency / period) < 1) > 0.8
    assert new.max() == window


def test_a_keyframe_is_listed_late_only_where_the_two_would_merge():
    clip = CorpusEpisode(0, "", np.zeros(9, np.int64), (3,))
    assert call_at(clip, [], MemorySpec(window=1), 4, 3).positions == (1,)
    assert call_at(clip, [], MemorySpec(window=1, period=1), 4, 3).positions == ()
