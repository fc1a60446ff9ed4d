import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import InputError
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.memory.bank import MemoryBank
from predimem.memory.journal import Commit, journal_path, read_journal
from predimem.memory.service import MemoryService, MemoryUnavailableError
from predimem.memory.votes import cluster
from support import SAMPLES
from support.toy_robot import GREY, RED, frame, heartbeat

SPEC = MemorySpec()


def filled(count, colour=None):
    bank = MemoryBank(SPEC)
    for number in range(count):
        bank.add(frame(number, colour))
    return bank


def service(journals=None, frames=5, **settings):
    memory = MemoryService(Settings(**settings), journals)
    memory.receive(heartbeat(), 0)
    for number in range(frames):
        memory.receive(frame(number), 0)
    return memory


@given(st.lists(st.tuples(st.integers(0, 14), st.sets(st.integers(0, 4))), max_size=25))
def test_every_frame_is_seen_and_the_bank_only_grows(calls):
    bank, made, shown = MemoryBank(SPEC), 0, set()
    for arrivals, picks in [*calls, *[(0, set())] * 70]:
        for _ in range(arrivals):
            bank.add(frame(made))
            made += 1
        if window := bank.window():
            assert window.recent == tuple(range(max(0, window.recent[-1] - 4), window.recent[-1] + 1))
            shown.update(window.recent)
            bank.commit(window.recent[-1], [Nomination(window.recent[i]) for i in picks if i < len(window.recent)])
            assert tuple(bank.keyframes[: len(window.keyframes)]) == window.keyframes
    assert shown == set(range(made))
    assert (np.diff(bank.keyframes) > SPEC.merge_frames).all()


def test_one_event_nominated_again_is_one_keyframe_and_two_like_events_stay_two():
    bank = MemoryBank(SPEC)
    for end, nominated in ((4, [3, 4]), (7, [3, 5]), (12, [11])):
        for number in range(end + 1):
            bank.add(frame(number, RED))
        bank.commit(end, [Nomination(number) for number in nominated])
    assert bank.keyframes == [3, 11]


def nominate_all(colours, confidences, limit):
    bank = MemoryBank(SPEC.capped(limit))
    for number, colour in enumerate(colours):
        bank.add(frame(number, colour))
        if number % 5 == 4 or number == len(colours) - 1:
            bank.commit(number, [Nomination(*pair) for pair in confidences.items() if number - 5 < pair[0] <= number])
    return bank


@given(st.lists(st.lists(st.floats(0.5, 1), min_size=1, max_size=4), min_size=1, max_size=6), st.integers(0, 3))
def test_a_count_of_like_events_survives_eviction(pours, room):
    """Each pour is nominated one or more times, and the rest between two never is."""
    colours, confidences, pour_of = [], {}, {}
    for pour, nominations in enumerate(pours):
        for confidence in nominations:
            confidences[len(colours)], pour_of[len(colours)] = confidence, pour
            colours += [RED] * 3
        colours.append(GREY)
    bank = nominate_all(colours, confidences, len(pours) + room)
    assert len(bank.keyframes) == min(len(confidences), len(pours) + room)
    assert not bank.forgotten
    for pour, nominations in enumerate(pours):
        assert max(bank.confidence[number] for number in bank.keyframes if pour_of[number] == pour) == max(nominations)


@pytest.mark.parametrize(("capacity", "kept"), [(4, [0, 9, 15, 24]), (3, [0, 9, 24]), (2, [0, 24]), (1, [24])])
def test_with_no_repeat_the_most_crowded_goes_and_not_the_oldest(capacity, kept):
    bank = nominate_all([None] * 25, {0: 0.6, 9: 0.7, 12: 0.9, 15: 0.7, 24: 0.6}, capacity)
    assert (bank.keyframes, bank.forgotten) == (kept, 5 - capacity)


def test_clusters_are_those_of_the_released_code_and_of_memer():
    votes = [10, 12, 12, 18, 40, 46, 58]
    assert cluster(votes, 6, upper=True) == [12, 46, 58]
    assert cluster([*votes, 52], 6, upper=True) == [12, 52]
    assert cluster(votes, 6, upper=False) == [12, 40, 58]


@given(
    st.lists(st.tuples(st.integers(1, 5), st.sets(st.integers(1, 5), max_size=3)), max_size=40),
    st.sampled_from(["votes", "memer"]),
    st.integers(0, 8),
    st.integers(1, 6),
)
def test_a_voting_bank_is_what_clustering_every_vote_anew_would_give(calls, kind, gap, capacity):
    bank, made, votes = MemoryBank(MemorySpec(vote_gap=gap, capacity=capacity), kind), 0, []
    for arrivals, picks in calls:
        for number in range(made, made + arrivals):
            bank.add(frame(number))
        made += arrivals
        recent = bank.window().recent
        votes += (cast := [recent[pick - 1] for pick in picks if pick <= len(recent)])
        bank.commit(recent[-1], map(Nomination, cast))
        older = [number for number in cluster(votes, gap, kind == "votes") if number < recent[0]]
        assert [bank.frame(number).number for number in bank.keyframes] == older[-capacity:]
        assert bank.forgotten == max(0, len(older) - capacity)


def test_a_bank_that_votes_have_emptied_is_announced():
    memory, announced = service(memory="votes", frames=0), []
    for end, nominated in ((4, [4]), (9, []), (14, [10])):
        for number in range(end - 4, end + 1):
            memory.receive(frame(number), 0)
        memory.commit("e", end, [Nomination(number) for number in nominated])
        announced += [bank.keyframes for bank in memory.step(0)]
    assert announced == [(4,), ()]


def test_a_frame_that_the_planner_was_not_shown_cannot_be_kept():
    bank = filled(12)
    bank.commit(4, [Nomination(9), Nomination(-1), Nomination(99)])
    assert bank.keyframes == []


def test_a_slow_planner_catches_up_on_a_still_scene_and_misses_no_change():
    bank, shown = MemoryBank(SPEC), []
    for number in range(200):
        bank.add(frame(number, RED if number == 101 else GREY))
        if number % 20 == 19:
            recent = bank.window().recent
            shown += recent
            bank.commit(recent[-1], [])
    assert 101 in shown
    assert bank.backlog <= SPEC.window


def test_pixels_travel_once_and_a_keyframe_is_in_view_from_the_next_call():
    memory = service()
    first = memory.read("e", [])
    memory.commit("e", 4, [Nomination(1)])
    for number in (5, 6):
        memory.receive(frame(number), 0)
    second = memory.read("e", first.recent)
    assert (second.keyframes, second.recent) == ((1,), (2, 3, 4, 5, 6))
    assert [sent.number for sent in second.frames] == [5, 6]


def test_recent_memory_keeps_nothing():
    memory = service(memory="recent")
    memory.commit("e", 4, [Nomination(1)])
    assert memory.read("e", []).keyframes == ()


def test_nothing_crosses_between_episodes():
    memory = service()
    memory.commit("e", 4, [Nomination(1)])
    memory.receive(frame(0, episode="f"), 0)  # ahead of the word that its episode has begun
    memory.receive(heartbeat(episode="f"), 0)
    memory.receive(frame(5), 0)
    view = memory.read("f", [])
    assert (view.keyframes, view.recent) == ((), (0,))
    with pytest.raises(MemoryUnavailableError):
        memory.commit("e", 5, [])


@pytest.mark.parametrize("torn", [0, 1, 7, 20, 60])
def test_a_restart_resumes_from_the_journal_wherever_the_kill_cut_it(tmp_path, torn):
    before = service(tmp_path)
    before.commit("e", 4, [Nomination(1, 0.75)])
    for number in (5, 6, 7):
        before.receive(frame(number), 0)
    before.close()
    path = journal_path(tmp_path, "e")
    path.write_bytes(path.read_bytes()[: path.stat().st_size - torn])

    after = service(tmp_path, frames=9)  # the transport sends past frames again
    view = after.read("e", [])
    after.close()
    assert (view.keyframes, view.recent) == ((1,), (4, 5, 6, 7, 8))
    assert np.array_equal(view.frames[0].images["eye"], frame(1).images["eye"])
    assert [record.number for record in read_journal(path) if not isinstance(record, Commit)] == list(range(9))


def test_memory_goes_on_and_warns_when_the_journal_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    memory = service(tmp_path / "file")
    assert memory.read("e", []).recent == (0, 1, 2, 3, 4)
    assert "journal cannot be written" in memory.warning


def test_a_journal_of_a_later_release_is_left_untouched(tmp_path):
    journal_path(tmp_path, "e").write_bytes(b"predimem-journal 3\nprecious")
    assert "not a journal that this release reads" in service(tmp_path).warning
    assert journal_path(tmp_path, "e").read_bytes().endswith(b"precious")


def test_an_episode_id_cannot_name_another_folder(tmp_path):
    with pytest.raises(InputError, match="letters and digits"):
        journal_path(tmp_path, "../e")


def test_a_version_1_journal_opens():
    *frames, commit = read_journal(SAMPLES / "v1.journal")
    assert [(f.number, f.stamp, int(f.images["eye"][0, 0, 0])) for f in frames] == [(0, 0, 0), (1, 200_000_000, 67)]
    assert commit == Commit(1, (Nomination(1, 0.75),))
