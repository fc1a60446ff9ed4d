"""The operator's pins and drops."""

import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predimem.core.errors import RefusedError
from predimem.core.messages import Phase
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.memory.bank import MemoryBank
from predimem.memory.journal import Edit, read_journal, replay
from predimem.memory.service import MemoryService
from predimem.memory.status import Still
from predimem.monitor.monitor import Goal, Monitor
from support import SAMPLES
from support.toy_robot import frame, heartbeat


def remembering(journals=None, recall=5, **given):
    """Has read the frames 0 to 14, and kept 1, 6 and 11. Frame 15 is unread."""
    memory = MemoryService(Settings(**given), journals, recall)
    memory.receive(heartbeat(), 0)
    for number in range(16):
        memory.receive(frame(number), 0)
        if number % 5 == 4:
            memory.commit("e", number, [Nomination(number - 3, 1 - number / 100)])
    return memory


def test_the_planner_is_given_a_pinned_frame_and_not_a_dropped_one():
    memory = remembering()
    memory.edit("e", 8, pin=True)
    memory.edit("e", 6, pin=False)
    view = memory.read("e", have=[1, 6, 11, 12, 13, 14])
    assert view.keyframes == (1, 8, 11)
    assert [(each.number, each.stamp) for each in view.frames] == [(8, frame(8).stamp), (15, frame(15).stamp)]
    status = memory.status()
    assert status.bank == (
        Still(1, 0.2, 0.96),
        Still(6, 1.2, 0.91, "dropped"),
        Still(8, 1.6, None, "pinned"),
        Still(11, 2.2, 0.86),
    )
    assert ([still.number for still in status.recent], status.backlog) == ([10, 11, 12, 13, 14], 1)
    memory.edit("e", 6, pin=True)
    assert memory.read("e", ()).keyframes == (1, 6, 8, 11)


@pytest.mark.parametrize(
    ("episode", "number", "pin", "cause"),
    [
        ("e", 3, True, "has left"),
        ("e", 15, True, "yet to read"),
        ("e", 12, False, "not in the bank"),
        ("f", 12, True, "not running"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(episode, number, pin, cause):
    memory = remembering()
    with pytest.raises(RefusedError, match=cause):
        memory.edit(episode, number, pin=pin)
    assert memory.read("e", ()).keyframes == (1, 6, 11)


def test_there_is_no_pin_without_a_bank_or_after_the_end():
    with pytest.raises(RefusedError, match="no bank"):
        remembering(memory="recent").edit("e", 12, pin=True)
    memory = remembering()
    memory.receive(heartbeat(phase=Phase.ENDED), 0)
    with pytest.raises(RefusedError, match="not running"):
        memory.edit("e", 12, pin=True)
    assert not memory.status().editable


def test_a_confidence_that_is_no_number_is_left_out():
    memory = remembering()
    memory.commit("e", 15, [Nomination(15, math.nan)])
    assert memory.status().recent[-1].confidence is None


def test_edits_are_journalled_once_and_survive_a_restart(tmp_path):
    memory = remembering(tmp_path)
    for number, pin in [(8, True), (8, True), (6, False), (6, False)]:
        memory.edit("e", number, pin=pin)
    memory.close()
    assert [record for record in read_journal(tmp_path / "e.journal") if isinstance(record, Edit)] == [
        Edit(8, True),
        Edit(6, False),
    ]
    again = MemoryService(Settings(), tmp_path, 5)
    again.receive(heartbeat(), 0)
    assert again.status().bank == memory.status().bank
    again.close()


def test_the_stored_sample_still_replays():
    bank = MemoryBank(MemorySpec(), recall=5)
    for record in read_journal(SAMPLES / "edits-v1.journal"):
        replay(bank, record)
    assert (bank.keyframes, list(bank.dropped)) == ([1, 8, 11], [6])


def test_an_edited_episode_counts_as_assisted():
    memory, monitor = remembering(), Monitor()
    monitor.start(Goal("e", "t", 0, "go", 60), None, 0)
    for edit in (None, (8, True), (6, False), (6, True)):
        if edit:
            memory.edit("e", edit[0], pin=edit[1])
        (bank,) = memory.step(0)
        monitor.receive(bank, 0)
    monitor.end("timeout", "", 0)
    told = [(event.kind, event.frame) for event in monitor.result.events]
    assert told == [("keyframe", 1), ("keyframe", 6), ("keyframe", 11), ("pin", 8), ("drop", 6), ("pin", 6)]
    assert monitor.result.assisted


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.sampled_from(["keyframes", "votes"]),
    st.lists(st.tuples(st.sets(st.integers(0, 4), max_size=2), st.integers(0, 9), st.booleans()), max_size=12),
)
def test_pins_stay_drops_stay_out_and_the_bank_never_overflows(kind, calls):
    bank, edits = MemoryBank(MemorySpec(capacity=3, vote_gap=1), kind, recall=3), {}
    for call, (picks, back, pin) in enumerate(calls):
        for number in range(5 * call, 5 * call + 5):
            bank.add(frame(number))
        bank.commit(bank.newest, [Nomination(5 * call + pick, pick / 5) for pick in picks])
        number = bank.newest - back if pin or not bank.keyframes else bank.keyframes[back % len(bank.keyframes)]
        with contextlib.suppress(RefusedError):
            bank.edit(number, pin=pin)
            edits[number] = pin
        kept = bank.keyframes
        assert [bank.frame(number).number for number in kept] == sorted(set(kept))
        assert len(kept) <= 3
        assert all((number in kept) == pinned for number, pinned in edits.items())
