"""A pause leaves the plan and the bank as they would have been."""

from dataclasses import replace
from itertools import groupby
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predimem import Director
from predimem.core.messages import Frame, Phase, Subtask
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemoryKind, Settings
from predimem.memory.service import MemoryService
from support.toy_robot import RED, Script, heartbeat, picture

NOISE = np.random.default_rng(0).normal(0, 4, (7, 32, 32, 3))


def scene(place, lamp=False, noise=None):
    """An arm at one of 56 places, and a lamp."""
    image = picture(40)
    row, column = divmod(place, 8)
    image[4 * row : 4 * row + 4, 4 * column : 4 * column + 4] = 220
    image[28:, :4] = RED if lamp else 40
    return image if noise is None else np.clip(image + NOISE[noise % 7], 0, 255).astype(np.uint8)


def place_of(frame):
    return int(frame.images["eye"][2:28:4, 2::4, 1].argmax())


def is_lit(frame):
    return frame.images["eye"][30, 2, 0] > 150


def count_events(query):
    """As a trained planner does, it takes an arm at rest for an event, and counts the events in its bank."""
    places = list(map(place_of, query.recent))
    events = [frame for frame, place in zip(query.recent, places, strict=True) if place % 14 in (0, 1)]
    if not any(map(is_lit, query.keyframes)):
        events += list(filter(is_lit, query.recent))[:1]
    if places[-1:] == places[-2:-1]:
        events.append(query.recent[-1])
    return Answer(f"step {len(query.keyframes) // 3}", tuple(Nomination(frame.number) for frame in events))


def direct(images, memory="keyframes", planner=count_events):
    director = Director(Script(planner), memory)
    director.start("Count.")
    return [director.step({"eye": image}, 0.2 * number) for number, image in enumerate(images)], director.keyframes


def with_pause(at, length, last=40):
    return [
        *map(scene, range(at + 1)),
        *(scene(at, noise=i) for i in range(length)),
        *map(scene, range(at + 1, last + 1)),
    ]


@settings(max_examples=20)
@given(st.integers(6, 34), st.integers(5, 45), st.sampled_from(get_args(MemoryKind)))
def test_a_pause_changes_neither_the_bank_nor_a_later_answer(at, length, memory):
    def planner(query):
        return replace(count_events(query), subtask="move")

    _, expected = direct(with_pause(at, 0), memory, planner)
    _, keyframes = direct(with_pause(at, length), memory, planner)
    assert keyframes == tuple(number + length * (number > at) for number in expected)


@pytest.mark.parametrize("length", [8, 23, 300])
def test_a_planner_that_counts_keyframes_keeps_its_count(length):
    expected, _ = direct(with_pause(11, 0))
    said, _ = direct(with_pause(11, length))
    assert said == [*expected[:12], *[expected[11]] * length, *expected[12:]]


@pytest.mark.parametrize("phase", range(5))
def test_a_change_in_a_pause_is_kept_once_however_near_to_a_keyframe(phase):
    def planner(query):
        return replace(count_events(query), subtask="move")

    lit = [scene(14, lamp=True, noise=i) for i in range(40)]
    images = [*with_pause(14, 30 + phase, last=14), *lit]
    assert direct(images, planner=planner)[1] == (0, 14, 45 + phase)
    after = [scene(place, lamp=True) for place in range(15, 27)]
    assert direct([*images, *after], planner=planner)[1][:3] == (0, 14, 45 + phase)


def test_rest_that_ends_a_subtask_is_kept_and_the_new_subtask_stands():
    def planner(query):
        rested = len(query.recent) > 1 and place_of(query.recent[-2]) == place_of(query.recent[-1])
        subtask = "second" if rested or query.keyframes else "first"
        return Answer(subtask, (Nomination(query.recent[-1].number),) if rested else ())

    said, keyframes = direct(with_pause(12, 100), planner=planner)
    assert ([text for text, _ in groupby(said)], keyframes) == (["first", "second"], (12,))


@pytest.mark.parametrize(("at", "kept"), [(12, (0, 12, 115, 128)), (16, (0, 14, 128))])
def test_rest_that_passed_for_an_event_moves_to_the_pauses_start_and_merges_there(at, kept):
    def planner(query):
        rested = query.recent[1:] and place_of(query.recent[-2]) == place_of(query.recent[-1])
        late = query.recent[-1].number > at + 1
        return replace(count_events(query), subtask="second" if rested or late else "first")

    assert direct(with_pause(at, 100), planner=planner)[1] == kept


def test_arms_that_wait_for_a_new_subtask_are_in_no_pause():
    director = Director(planner := Script(lambda query: "first" if query.recent[-1].number < 10 else "second"))
    director.start("Count.")
    for number, image in enumerate(with_pause(10, 12, last=18)):
        director.step({"eye": image}, 0.2 * number)
    assert [frame.number for query in planner.queries for frame in query.recent] == list(range(31))


def test_a_planner_that_watches_is_shown_every_frame_of_a_still_scene():
    director = Director(planner := Script(lambda query: "watch"))
    director.start("Wait.")
    for number in range(41):
        director.step({"eye": scene(3, noise=number)}, 0.2 * number)
    assert [frame.number for query in planner.queries for frame in query.recent] == list(range(41))


class Graph:
    """The memory as its node has it, with a planner that is called at every third frame."""

    def __init__(self):
        self.memory, self.number, self.windows = MemoryService(Settings()), 0, []

    def show(self, images, phase=Phase.RUNNING):
        memory = self.memory
        memory.receive(heartbeat(phase=phase), 0)
        for image in images:
            memory.receive(Frame("e", 0, self.number, {"eye": image}), 0)
            self.number += 1
            if self.number % 3 == 1 and (view := memory.read("e", ())).recent:
                frames = {frame.number: frame for frame in view.frames}
                self.windows.append([frames[number] for number in view.recent])
                memory.commit("e", view.recent[-1], [])
                memory.receive(Subtask("e", 0, view.recent[-1], "move"), 0)


def test_a_stop_is_never_shown_as_rest_and_its_subtask_stays_fresh():
    graph = Graph()
    graph.show(map(scene, range(9)))
    graph.show((scene(8, noise=i) for i in range(61)), Phase.PAUSED)
    assert graph.windows[-1][-1].number == 69
    graph.show([scene(8), scene(8), *map(scene, range(9, 20))])
    for window in graph.windows:
        assert (np.diff(list(map(place_of, window))) == 1).all()


def test_braking_for_a_stop_is_no_event_and_what_a_person_does_next_is():
    graph = Graph()
    graph.show(map(scene, range(11)))
    graph.show([scene(11), scene(11), scene(11, lamp=True)], Phase.PAUSED)
    graph.memory.commit("e", 13, [Nomination(11), Nomination(13)])
    assert graph.memory.bank.keyframes == [13]


def test_arms_that_do_not_start_after_a_stop_are_shown_to_rest():
    graph = Graph()
    graph.show(map(scene, range(9)))
    graph.show([scene(8)] * 10, Phase.PAUSED)
    graph.show([scene(8)] * 30)
    assert [8] * 5 in [list(map(place_of, window)) for window in graph.windows]


def test_a_call_that_was_under_way_when_its_frames_were_cut_changes_nothing():
    graph = Graph()
    graph.show([*map(scene, range(8)), scene(7)])
    late = graph.memory.read("e", ()).recent[-1]
    graph.show([scene(7), scene(8)], Phase.PAUSED)
    graph.memory.commit("e", late, [Nomination(late), Nomination(7)])
    assert graph.memory.read("e", ()).keyframes == ()
