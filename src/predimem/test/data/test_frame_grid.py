"""A recorded episode gives training and a replay what the live graph would have given the planner."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import InputError
from predimem.core.images import encode_png, resize
from predimem.core.messages import CameraImage, Frame
from predimem.core.profile import ImageSize
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.core.units import to_ns
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import EpisodeInfo, Intervention, Origin, Signals, Span
from predimem.data.frame_grid import pick_grid
from predimem.data.labels.replay import replay
from predimem.observation.observer import Observer
from predimem.training.calls import draw_episode
from predimem.training.corpus import Corpus
from predimem.training.recipe import BankNoise, Recipe
from support.toy_robot import PROFILE, Script, heartbeat, picture, play

RECIPE = Recipe(cameras=("eye",), image=ImageSize(width=16, height=16), noise=BankNoise(jitter=0, drop=0, add=0))
TIMES = np.delete(np.arange(90) / 30, range(28, 41))  # the grid's points 5 and 6 fall in the gap


def live_frames(times, images, rate=30, period=0.2):
    profile = PROFILE.model_copy(update={"rates": PROFILE.rates.model_copy(update={"camera": rate})})
    observer, sent = Observer(profile, MemorySpec(period=period)), []
    observer.receive(heartbeat(), 0)
    for time, image in zip(times, images, strict=True):
        observer.receive(CameraImage("eye", to_ns(time), image.view), 0)
        sent += [message for message in observer.step(0) if isinstance(message, Frame)]
    return sent


def record(path, times=TIMES, images=None, **changes):
    fields = {
        "task": "pour",
        "instruction": "Pour.",
        "labelled_by": "operator",
        "period": 1 / 30,
        "frames": len(times),
        "cameras": ("eye",),
        "image": PROFILE.image,
        "joints": PROFILE.joint_names,
        "subtasks": (Span(start=0, subtask="lift"), Span(start=40, subtask="pour")),
        "keyframes": (0, 13, 76),
        "origin": Origin(format="bag", name="a"),
    }
    joints, nothing = np.column_stack([times, times]), np.zeros((len(times), 0))
    pictures = [encode_png(image) for image in images or [picture(0)] * len(times)]
    signals = Signals(times, joints, joints, times, nothing, nothing)
    write_episode(path.with_suffix(".episode"), EpisodeInfo(**fields | changes), signals, {"eye": pictures})


@given(st.lists(st.integers(1, 500), max_size=40), st.sampled_from([10, 30]), st.sampled_from([0.1, 0.2, 0.5]))
def test_the_grid_is_the_observers(steps, rate, period):
    times = np.cumsum([-20, *steps]) / 1000
    grid, live = pick_grid(times, 1 / rate, period), live_frames(times, [picture(0)] * len(times), rate, period)
    assert list(zip(grid.numbers, map(to_ns, grid.times), strict=True)) == [(f.number, f.stamp) for f in live]


def test_training_reads_the_live_pixels_and_the_labels_of_the_grid(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (2, 75, 100, 3), np.uint8)
    images = [np.roll(noise[frame % 2], frame) for frame in range(len(TIMES))]
    for name in "ab":
        record(tmp_path / name, images=images)
    corpus = Corpus(open_dataset(tmp_path), RECIPE)
    live = [resize(frame.images["eye"], 16, 16) for frame in live_frames(TIMES, images)]
    assert np.array_equal(corpus.pixels(tmp_path, lambda *_: None)[: len(live), 0], live)
    clip = corpus.clips[0]
    assert (clip.subtasks.tolist(), clip.keyframes) == ([0] * 8 + [1] * 6, (0, 3, 13))
    assert corpus.measurements()[:7, 0] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 41 / 30, 1.4])


def test_a_rollout_teaches_only_its_corrections_with_a_bank_from_before_them(tmp_path):
    rollout = Origin(format="bag", name="a", rollout=True)
    wrong = (Span(start=0, subtask="a planner's slip"), Span(start=40, subtask="pour"))
    record(tmp_path / "a")
    record(
        tmp_path / "b", origin=rollout, subtasks=wrong, stretches=(Intervention(kind="correction", start=40, end=60),)
    )
    record(tmp_path / "c", origin=rollout, subtasks=())
    corpus, rng = Corpus(open_dataset(tmp_path), RECIPE), np.random.default_rng(0)
    clip, _ = corpus.training
    assert (corpus.held_out, corpus.unused_names) == ([], ("c.episode",))
    calls = islice(draw_episode(clip, RECIPE, rng)[1], 100)
    assert corpus.subtasks == ("lift", "pour")
    assert {(call.recent[-1], call.subtask, call.known) for call in calls} == {(end, 1, 2) for end in (8, 9, 10, 11)}


@pytest.mark.parametrize("kind", ["subtasks", "keyframes"])
def test_training_names_an_unlabelled_episode(tmp_path, kind):
    record(tmp_path / "a", **{kind: ()})
    with pytest.raises(InputError, match=f"a.episode has no {kind}; run `predimem dataset label"):
        Corpus(open_dataset(tmp_path), RECIPE)


@pytest.mark.parametrize(("memory", "latency"), [("keyframes", 0.94), ("keyframes", 0.3), ("votes", 0.94)])
def test_a_replay_makes_the_calls_of_a_live_run(tmp_path, memory, latency):
    def planner():
        return Script(
            lambda query: Answer("watch", tuple(Nomination(f.number) for f in query.recent if f.number % 9 < 2))
        )

    def calls(script):
        return [[[frame.number for frame in part] for part in (q.keyframes, q.recent)] for q in script.queries]

    settings, live, replayed = Settings(memory=memory, planner_latency=latency), planner(), planner()
    play(live, settings=settings, time_limit=6)
    record(tmp_path / "a", np.arange(0, 8, 1 / PROFILE.rates.camera), period=1 / PROFILE.rates.camera, keyframes=())
    replay(open_dataset(tmp_path)[0], replayed, ("eye",), settings)
    assert len(calls(live)) > 5
    assert calls(replayed)[: len(calls(live))] == calls(live)
