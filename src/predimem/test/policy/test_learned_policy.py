"""Trains small policies on a toy robot that must swing the way a lamp says, and runs them in closed loop."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch

from predimem.core.config import read_config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.images import encode_jpeg
from predimem.core.messages import Observation
from predimem.core.protocols import PolicyRequest
from predimem.core.units import to_ns
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import EpisodeInfo, Signals, spans_of
from predimem.policy.checkpoint import BUILTIN, read_manifest, velocity_at
from predimem.runtime.lockstep import run_episode
from predimem.runtime.registry import find_policy
from predimem.training.policy.recipe import SHIPPED, choose_recipe
from predimem.training.policy.run import PolicyJob, PolicyValidation, Resources, TrainingSources, train_policy
from support import SAMPLES
from support.toy_robot import BLUE, GREY, PROFILE, RED, Referee, Script, World, picture, write_lamp_episode

SAMPLE = SAMPLES / "policy-v1"
TEXTS = {"follow the lamp": 1, "defy the lamp": -1}
LAMPS = {RED: 1, BLUE: -1}
SMALL = {
    "senses": {"cameras": ["eye"], "image": {"width": 16, "height": 16}},
    "shape": {"channels": 4, "width": 32, "depth": 1},
    "batch": 32,
    "warmup": 5,
    "held_out": 0.1,
}


def write_swings(folder):
    """From anywhere, the joint closes in on 1 rad or on -1."""
    rng, times = np.random.default_rng(0), 0.2 * np.arange(16)
    for seed in range(24):
        text, colour = list(TEXTS)[seed % 2], list(LAMPS)[seed // 2 % 2]
        goal = TEXTS[text] * LAMPS[colour]
        swing = goal + (rng.uniform(-0.4, 0.4) - goal) * np.exp(-0.8 * times)
        joints, nothing = np.column_stack([swing, np.zeros_like(swing)]), np.zeros((len(times), 0))
        info = EpisodeInfo(
            task="toy/swing",
            seed=seed,
            instruction=text,
            labelled_by="construction",
            period=0.2,
            frames=len(times),
            cameras=("eye",),
            joints=PROFILE.joint_names,
            units=("rad", "m"),
            facts=(),
            subtasks=spans_of([text] * len(times)),
            keyframes=(0,),
        )
        signals = Signals(times, joints, joints, times, nothing, nothing)
        write_episode(folder / f"{seed}.episode", info, signals, {"eye": [encode_jpeg(picture(colour))] * len(times)})
    return open_dataset(folder)


def train(episodes, out, *recipes, steps=(3,), meter=lambda *_: None, **changes):
    options = SMALL | changes | {"rounds": [{"steps": count, "learning_rate": 0.01} for count in steps]}
    if "blind" in recipes:
        del options["senses"]
    return train_policy(TrainingSources(episodes), out, choose_recipe(recipes, options), meter, Resources())


def request(seconds=0.0, text="follow the lamp", images=None):
    seen = Observation("e", to_ns(seconds), np.zeros(2), {"eye": picture(RED)} if images is None else images)
    return PolicyRequest(seen, text, PROFILE.action_period, to_ns(0.3))


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    return write_swings(tmp_path_factory.mktemp("swings"))


@pytest.fixture(scope="module")
def trained(episodes, tmp_path_factory):
    train(episodes, folder := tmp_path_factory.mktemp("policy"), steps=(200,))
    return folder


class Lit(World):
    def __init__(self, colour):
        self._colour, self.swings = colour, []

    def render(self, camera):
        return picture(self._colour)

    def step(self, targets, seconds):
        super().step(targets, seconds)
        self.swings.append(targets[0])


def swings(spec, colour, text):
    world, policy = Lit(colour), find_policy(str(spec), PROFILE).load()
    run_episode(world, Script(lambda _: text), policy, Referee(), profile=PROFILE, task="toy", seed=0, time_limit=5)
    return np.array(world.swings)


@pytest.mark.parametrize("colour", LAMPS)
@pytest.mark.parametrize("text", TEXTS)
def test_the_policy_follows_the_picture_and_the_text(trained, colour, text):
    assert swings(trained, colour, text)[-1] == pytest.approx(TEXTS[text] * LAMPS[colour], abs=0.25)


def test_only_a_blocking_loop_stands_still_between_chunks(trained):
    def pauses(chunking):
        swung = swings(f"{trained}?chunking={chunking}", RED, "follow the lamp")
        assert swung[-1] > 0.6
        return np.mean(np.abs(np.diff(swung))[(swung[1:] > 0.05) & (swung[1:] < 0.6)] < 5e-4)

    assert pauses("rtc") == pauses("blending") == 0
    assert pauses("blocking") > 0.15


@pytest.mark.parametrize("recipe", sorted(set(SHIPPED) - {"builtin", "builtin-panda", "core"}))
def test_only_the_baselines_with_a_memory_depend_on_the_past_and_a_reset_forgets_it(episodes, tmp_path, recipe):
    train(episodes, tmp_path, recipe)
    policy, replies = find_policy(f"{tmp_path}?chunking=blending", PROFILE).load(), []
    for before in (RED, GREY, RED):
        policy.reset()
        policy.act(request(images={"eye": picture(before)}))
        replies.append(policy.act(request(1.8)))  # by then the first chunk has run out
    assert np.array_equal(replies[0], replies[2])
    assert np.array_equal(replies[0], replies[1]) == (recipe in ("blind", "reactive"))


@pytest.mark.parametrize("period", [1 / 30, 0.1, 0.2, 0.28, 0.6])
def test_a_velocity_is_the_same_at_any_rate_of_calls_and_zero_after_a_gap(period):
    times, velocity = period * np.arange(12), np.array([0.5, -0.02])
    joints = np.outer(times, velocity)
    assert velocity_at(times, joints) == pytest.approx(velocity)
    assert not velocity_at(times[:1], joints[:1]).any()
    assert not velocity_at(np.append(times, times[-1] + 1), np.vstack([joints, joints[0]])).any()


def test_a_withheld_subtask_teaches_nothing(episodes, tmp_path):
    whole, half = (train(episodes, tmp_path / str(len(w)), withheld=w, held_out=0) for w in ([], ["defy the lamp"]))
    assert half.rounds[0].examples == pytest.approx(whole.rounds[0].examples / 2, abs=5)
    assert find_policy(str(tmp_path / "1"), PROFILE).strange_words("defy the lamp") == ["defy"]


def test_the_held_out_are_named_and_come_from_each_task_that_can_spare_one(episodes, tmp_path):
    own = open_dataset(episodes[0].path.parent)
    for episode, task in zip(own, ("toy/pair", "toy/pair", "toy/single"), strict=False):
        episode.info = episode.info.model_copy(update={"task": task})
    held_out = train(own, tmp_path / "all", steps=(1, 1)).held_out
    assert sorted(e.info.task for e in own if e.path.name in held_out) == ["toy/pair", *["toy/swing"] * 3]
    alone = train(own[:1], tmp_path / "one")
    assert (alone.held_out, alone.rounds[0].scores) == ((), {})


def test_a_run_of_version_1_goes_on_with_the_episodes_that_it_held_out(episodes, tmp_path):
    train(episodes, tmp_path)
    job = read_config(PolicyJob, tmp_path / "training.json", "")
    (tmp_path / "training.json").write_text(job.model_copy(update={"version": 1}).model_dump_json())
    assert train(episodes, tmp_path).held_out == tuple(episode.path.name for episode in episodes[1::10])


def test_a_finished_policy_of_version_1_is_not_replaced_when_its_command_runs_again(episodes, tmp_path):
    train(episodes, tmp_path)
    for name in ("policy.json", "model.safetensors"):
        shutil.copy(SAMPLE / name, tmp_path)
    train(episodes, tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == (SAMPLE / "model.safetensors").read_bytes()


def test_a_training_that_is_broken_off_ends_as_an_unbroken_one(episodes, tmp_path):
    def interrupt(phase, done, *_):
        if (phase, done) == ("round 2", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(episodes, tmp_path / "broken", steps=(2, 5), meter=interrupt)
    steps = []
    train(episodes, tmp_path / "broken", steps=(2, 5), meter=lambda *told: steps.append(told[:2]))
    train(episodes, tmp_path / "whole", steps=(2, 5))
    assert steps == [("round 2", 4), ("round 2", 5)]
    assert len({find_policy(str(tmp_path / name), PROFILE).describe().sha256 for name in ("broken", "whole")}) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seed": 1_000_000}, "for evaluation"),
        ({"joints": ()}, "a planner but no policy"),
        ({"subtasks": ()}, "has no subtask"),
        ({}, "no episode shows the arms"),
    ],
)
def test_unfit_data_is_refused(tmp_path, changes, words):
    write_lamp_episode(tmp_path, **{"seed": 0} | changes)
    with pytest.raises(InputError, match=words):
        train(open_dataset(tmp_path), tmp_path / "out")


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (request(text="follow the cat"), "never trained on the word 'cat'"),
        (request(text="..."), "never trained on '...'"),
        (request(images={}), "needs the camera eye"),
    ],
)
def test_what_the_policy_cannot_know_gives_no_motion(asked, words):
    with pytest.raises(PrediMemError, match=words):
        find_policy(str(SAMPLE), PROFILE).load().act(asked)


def edit(folder, **changes):
    (folder / "policy.json").write_text(json.dumps(json.loads((folder / "policy.json").read_text()) | changes))


def poison(folder):
    weights = safetensors.torch.load_file(SAMPLE / "model.safetensors")
    safetensors.torch.save_file(weights | {"reach": weights["reach"] / 0}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "option", "words"),
    [
        (lambda folder: (folder / "policy.json").unlink(), "", "lacks policy.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"\0" * 20), "", "truncated or damaged"),
        (lambda folder: edit(folder, version=3), "", "upgrade"),
        (lambda folder: edit(folder, shape={"width": 4096}), "", "do not fit"),
        (lambda folder: edit(folder, joints=["swing", "claw"]), "", "moves swing, claw"),
        (poison, "", "NaN or infinity"),
        (shutil.rmtree, "", "no policy checkpoint at"),
        (str, "?chunking=blend", "did you mean 'blending'"),
        (str, "?rate=30", "has one option"),
    ],
)
def test_a_bad_checkpoint_is_refused_with_the_cause(tmp_path, spoil, option, words):
    spoil(folder := shutil.copytree(SAMPLE, tmp_path / "policy"))
    with pytest.raises(InputError, match=words):
        find_policy(f"{folder}{option}", PROFILE).load()


def test_a_quick_policy_keeps_as_much_of_its_running_chunk_as_a_slow_one_and_still_starts_at_once():
    def second_reply(delay):
        policy = find_policy(str(SAMPLE), PROFILE).load()
        policy.act(request())
        return policy.act(replace(request(0.1, "defy the lamp"), delay=to_ns(delay)))

    assert np.array_equal(second_reply(0.02), second_reply(0.28))
    assert not np.array_equal(second_reply(0.5), second_reply(0.28))
    quick, slow = (find_policy(str(SAMPLE), PROFILE).load().act(replace(request(), delay=to_ns(d))) for d in (0, 0.28))
    assert abs(quick[10, 0]) > abs(slow[10, 0])


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_and_still_acts(version):
    sample = SAMPLES / f"policy-v{version}"
    assert find_policy(str(sample), PROFILE).describe().seeds == {"toy/swing": ((0, 23),)}
    assert read_config(PolicyJob, sample / "training.json", "").recipe.batch == 32
    assert read_config(PolicyValidation, sample / "validation.json", "").rounds[0].examples > 100
    assert swings(sample, BLUE, "defy the lamp")[-1] == pytest.approx(1, abs=0.25)


def test_the_builtin_policy_was_made_by_the_builtin_recipe_and_reads_what_was_withheld():
    recipe, manifest = read_config(PolicyJob, BUILTIN / "training.json", "").recipe, read_manifest(BUILTIN)
    assert recipe == choose_recipe(["builtin"], {})
    assert {manifest.can_read(text) and text not in manifest.texts for text in recipe.withheld} == {True}
