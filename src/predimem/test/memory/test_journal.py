"""The journal through restarts and a full disk."""

import contextlib
import resource
import shutil
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predimem.core.messages import Frame, Phase, Subtask
from predimem.core.protocols import Nomination
from predimem.core.settings import MemoryKind, MemorySpec, Settings
from predimem.core.units import to_ns
from predimem.memory import journal
from predimem.memory.bank import MemoryBank
from predimem.memory.bank_journal import SNAPSHOT_FRAMES
from predimem.memory.journal import read_journal, read_records, replay
from predimem.memory.service import FRAME_HISTORY, MemoryService, MemoryUnavailableError
from support import SAMPLES
from support.toy_robot import frame, heartbeat

RECALL = 5


def started(folder, at=0, **settings):
    memory = MemoryService(Settings(**settings), folder, RECALL)
    memory.receive(heartbeat(to_ns(0.2 * at)), 0)
    return memory


def call(memory):
    if recent := memory.read("e", ()).recent:
        memory.commit("e", recent[-1], [Nomination(number, 0.5) for number in recent if number % 10 == 3])
        memory.receive(Subtask("e", 0, recent[-1], "move"), 0)
    return recent


def run(memory, numbers):
    for number in numbers:
        memory.receive(frame(number), 0)
        if number % 5 == 4:
            call(memory)


def restarted(folder, newest):
    """As the transport has it: the last frames are sent again."""
    memory = started(folder, newest)
    for number in range(max(0, newest + 1 - FRAME_HISTORY), newest + 1):
        memory.receive(frame(number), 0)
    return memory


def seen_by_planner(memory):
    view = memory.read("e", ())
    return view.keyframes, view.recent, [(f.number, f.stamp, f.images["eye"].tobytes()) for f in view.frames]


@contextlib.contextmanager
def room_for(size):
    """The kernel then cuts a write short and fails the next, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(["move", "rest", "stop", "lag", "kill"]), st.integers(1, 22)), max_size=12),
    st.sampled_from(get_args(MemoryKind)),
)
def test_restarts_at_any_moment_change_nothing(tmp_path_factory, spells, kind):
    folder, chosen = tmp_path_factory.mktemp("journal"), {"memory": kind, "spec": MemorySpec(capacity=4)}
    steady, killed, number, shade = started(None, **chosen), started(folder, **chosen), 0, 0
    for spell, length in spells:
        if spell == "kill":
            killed.close()
            killed = started(folder, **chosen)
            continue
        for _ in range(length):
            shade += spell == "move" or (spell == "lag" and number % 4 == 0)
            for memory in (steady, killed):
                memory.receive(heartbeat(phase=Phase.PAUSED if spell == "stop" else Phase.RUNNING), 0)
                memory.receive(frame(number, shade * 67 % 256), 0)
                if spell != "lag" and number % 3 == 0:
                    call(memory)
            number += 1
            assert seen_by_planner(killed) == seen_by_planner(steady)
    killed.close()
    bank = MemoryBank(chosen["spec"], kind, RECALL)
    for record in read_records(folder / "e.journal"):
        replay(bank, record)
    assert (bank.keyframes, bank.window()) == (steady.bank.keyframes, steady.bank.window())


def test_a_restart_reads_the_bank_and_the_last_seconds_and_not_the_whole_episode(tmp_path, monkeypatch):
    before = started(tmp_path, spec=MemorySpec(capacity=8))
    run(before, range(310))
    before.close()
    read, payload = [], journal._payload
    monkeypatch.setattr(journal, "_payload", lambda *args: read.append(args) or payload(*args))
    after = started(tmp_path, spec=MemorySpec(capacity=8))
    assert len(read) < 3 * SNAPSHOT_FRAMES
    assert after.status().bank == before.status().bank
    after.close()


@pytest.mark.parametrize("spare", [0, 30, 400])
def test_after_a_full_disk_it_goes_on_says_what_it_lost_and_survives_a_restart(tmp_path, spare):
    memory, path = started(tmp_path), tmp_path / "e.journal"
    run(memory, range(32))
    with room_for(path.stat().st_size + spare):
        run(memory, range(32, 200))
        memory.edit("e", 53, pin=False)
    assert "journal cannot be written" in memory.warning
    run(memory, range(200, 212))
    numbers = [record.number for record in read_journal(path) if isinstance(record, Frame)]
    assert numbers == sorted(set(numbers))
    assert f"up to frame 200 it lost {212 - len(numbers)} frames" in memory.warning
    assert memory.counters["journal_errors"] == 1
    memory.close()

    after, bank = restarted(tmp_path, 211), MemoryBank(MemorySpec(), recall=RECALL)
    assert (after.fault, after.warning) == ("", memory.warning)
    assert seen_by_planner(after) == seen_by_planner(memory)
    after.close()
    for record in read_records(path):
        replay(bank, record)
    assert bank.keyframes == [number for number in range(3, 210, 10) if number != 53]


@pytest.mark.parametrize("written", [0, 30])
def test_a_restart_that_cannot_have_the_whole_bank_is_a_fault(tmp_path, written):
    memory = started(tmp_path)
    run(memory, range(written))
    with room_for((tmp_path / "e.journal").stat().st_size + 10):
        run(memory, range(written, 200))
        memory.close()
    after = restarted(tmp_path, 199)
    assert f"cannot rebuild its bank: frames {written} to 135" in after.fault
    with pytest.raises(MemoryUnavailableError, match="cannot rebuild"):
        after.read("e", ())
    after.receive(heartbeat(episode="f"), 0)
    assert not after.fault
    after.close()


def test_calls_that_a_full_disk_lost_are_made_again_while_their_frames_are_still_to_be_had(tmp_path):
    memory = started(tmp_path)
    run(memory, range(30))
    with room_for((tmp_path / "e.journal").stat().st_size):
        run(memory, range(30, 60))
        memory.close()
    after = restarted(tmp_path, 64)
    after.commit("e", 64, [])  # of the call that was under way
    while call(after):
        pass
    assert (after.fault, after.bank.keyframes) == ("", list(range(3, 65, 10)))
    after.close()


def test_a_damaged_keyframe_is_a_fault(tmp_path):
    memory, path = started(tmp_path), tmp_path / "e.journal"
    run(memory, range(3))
    place = path.stat().st_size + 20
    run(memory, range(3, 60))
    memory.close()
    with path.open("r+b") as file:
        file.seek(place)
        file.write(b"rot")
    assert "is damaged at byte" in restarted(tmp_path, 59).fault


def noisy(number):
    pixels = frame(number).images["eye"][0, 0] * 0.9 + np.random.default_rng(number).integers(0, 8, (120, 160, 3))
    return Frame("e", to_ns(0.2 * number), number, {"eye": pixels.astype(np.uint8), "other": pixels.astype(np.uint8)})


def test_noisy_frames_are_exact_while_the_bank_holds_them_and_jpegs_after(tmp_path):
    memory, frames = started(tmp_path), list(map(noisy, range(83)))
    for each in frames:
        memory.receive(each, 0)
        if each.number % 5 == 4:
            call(memory)
    memory.close()
    assert seen_by_planner(started(tmp_path, 82)) == seen_by_planner(memory)
    assert (tmp_path / "e.journal").stat().st_size < len(frames) * frames[0].images["eye"].size / 10
    read = [record.images["eye"] for record in read_journal(tmp_path / "e.journal") if isinstance(record, Frame)]
    errors = [np.abs(got - each.images["eye"].astype(int)).mean() for got, each in zip(read, frames, strict=True)]
    assert max(errors) < 3
    assert {number for number in range(60) if not errors[number]} == {*memory.bank.keyframes} - {63, 73}
    (tmp_path / "e.frames" / "13").unlink()
    assert "13 is missing or damaged" in started(tmp_path, 82).fault


def test_an_episode_goes_on_from_a_version_1_journal(tmp_path):
    shutil.copy(SAMPLES / "v1.journal", tmp_path / "e.journal")
    memory = started(tmp_path)
    run(memory, range(2, 40))
    memory.close()
    after = restarted(tmp_path, 39)
    assert after.bank.keyframes == [1, 13, 23, 33]
    after.close()


def test_a_version_2_journal_opens(tmp_path):
    """It has a stop, a gap of a full disk, and a pin."""
    bank = MemoryBank(MemorySpec(), recall=RECALL)
    for record in read_records(SAMPLES / "v2.journal"):
        replay(bank, record)
    shutil.copy(SAMPLES / "v2.journal", tmp_path / "e.journal")
    memory = started(tmp_path)
    memory.close()
    assert bank.keyframes == memory.bank.keyframes == [3, 33, 43, 53, 58]
    assert np.array_equal(memory.bank.frame(43).images["eye"], frame(43).images["eye"])
