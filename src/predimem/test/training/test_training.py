import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.config import read_json
from predimem.core.errors import InputError
from predimem.core.protocols import Query
from predimem.core.settings import MemorySpec
from predimem.data.episode import open_dataset, write_episode
from predimem.data.episode_info import Intervention, NoteLabel, Origin, Signals, spans_of
from predimem.evaluation.swap import try_swap
from predimem.planner.checkpoint import BUILTIN, describe_checkpoint, open_checkpoint
from predimem.planner.constrained_decoding import SubtaskWriter
from predimem.planner.instruction_reader import find_reader
from predimem.planner.vlm import load_vlm_planner
from predimem.planner.weights import load_network
from predimem.training.calls import call_at, draw_bank
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode
from predimem.training.devices import DeviceSetup
from predimem.training.muon import Muon
from predimem.training.planner import TrainingJob, train_planner
from predimem.training.pretrained import find_model
from predimem.training.recipe import BankNoise, Recipe, choose_recipe
from predimem.training.rehearsal import REHEARSAL, Rehearsal
from predimem.training.vision_tower import FrameLabels
from support import SAMPLES
from support.toy_robot import INSTRUCTION, frame, lamp_story, write_lamp_episode

SPEC = MemorySpec()


def recipe(steps, looks=1, **changes):
    return Recipe(
        looks=looks,  # the pictures are single colours
        cameras=("eye",),
        image={"width": 16, "height": 16},
        vision={
            "patch": 8,
            "merge": 2,
            "width": 8,
            "depth": 1,
            "steps": min(steps, 40),
            "batch": 16,
            "learning_rate": 0.01,
            "warmup": 5,
        },
        language={
            "width": 32,
            "depth": 2,
            "heads": 2,
            "steps": steps,
            "tokens": 100,
            "learning_rate": 0.01,
            "warmup": 5,
        },
        **changes,
    )


def quiet(*_):
    pass


class Lamp:
    def __init__(self, seed):
        colours, subtasks, _ = lamp_story(seed)
        self.frames = [frame(number, colour, f"lamp{seed}") for number, colour in enumerate(colours)]
        self.instructions, self.subtask = [INSTRUCTION] * len(colours), subtasks[-1]


def swaps(checkpoint, device=None):
    pairs = [(Lamp(seed), Lamp(seed + 1)) for seed in range(0, 10, 2)]
    return [trial.swapped for trial in try_swap(load_vlm_planner(checkpoint, device), SPEC, pairs)]


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("data")
    for seed in range(22):
        write_lamp_episode(folder, seed, latency=0.9 - seed / 35, version=2)
    return open_dataset(folder)


@pytest.fixture
def checkpoint(tmp_path):
    return shutil.copytree(SAMPLES / "checkpoint-v1", tmp_path / "planner")


@pytest.fixture(scope="module")
def trained(episodes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return folder, train_planner(episodes, folder, recipe(250), quiet)


@pytest.mark.xdist_group("lamp")
def test_training_makes_a_planner_that_keeps_a_frame_and_answers_from_it(trained):
    folder, validation = trained
    assert validation.held_out_episodes == 2
    assert validation.language["predictive_loss"] < 0.7  # an untrained head scores about 1
    assert all(swaps(folder))
    assert load_vlm_planner(folder).least_latency == 0.3
    _, report = transformers.AutoModelForImageTextToText.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    assert len({file.stat().st_mode for file in folder.glob("*.*")}) == 1


@pytest.mark.xdist_group("lamp")
def test_a_planner_that_fails_is_corrected_and_succeeds_and_forgets_nothing(trained, tmp_path):
    """Under a new instruction it is to cheer. It gets only the corrections, and no old episode."""
    told, rollout = "Cheer if the lamp is red.", Origin(format="bag", name="", rollout=True)
    for seed in range(0, 10, 2):
        _, subtasks, flash = lamp_story(seed)
        labels = {"subtasks": spans_of([text.replace("say red", "shout hurrah") for text in subtasks])}
        labels["stretches"] = [Intervention(kind="correction", start=flash, end=len(subtasks))]
        write_lamp_episode(tmp_path, seed, task="toy/cheer", instruction=told, origin=rollout, **labels)
    frames, (base, _), out = Lamp(0).frames, trained, tmp_path / "on"
    query = Query(told, [frames[0], frames[3]], frames[-5:])
    assert load_vlm_planner(base).plan(query).subtask != "shout hurrah"

    language = {"steps": 80, "tokens": 100, "learning_rate": 0.003}
    chosen = choose_recipe([], {"model": str(base), "looks": 1, "language": language})
    assert train_planner(open_dataset(tmp_path), out, chosen, quiet).rehearsed == 20
    assert load_vlm_planner(out).plan(query).subtask == "shout hurrah"
    assert all(swaps(out))
    old, new = (load_network(folder).layout for folder in (base, out))
    assert (len(new.plain("shout hurrah")), new.plain(INSTRUCTION)) == (2, old.plain(INSTRUCTION))
    assert {clip.task for clip in Rehearsal.read(out / REHEARSAL, (), 0).clips} == {"toy/cheer", "toy/lamp"}


def test_a_version_1_rehearsal_opens_and_numbers_on_from_a_corpus():
    rehearsal = Rehearsal.read(SAMPLES / "rehearsal-v1.npz", ["watch", "ring"], 100)
    assert rehearsal.subtasks == ("watch", "ring", "say blue", "say red")
    assert [(clip.first, clip.subtasks[0]) for clip in rehearsal.clips] == [(100, 0), (118, 0)]
    assert {clip.subtasks[-1] for clip in rehearsal.clips} == {2, 3}
    seen = rehearsal.after(lambda where: torch.ones(where.shape[1], 1, 32))(np.array([[99, 135], [0, 0], [0, 0]]))
    assert torch.equal(seen, torch.stack([torch.ones(1, 32), torch.from_numpy(rehearsal.features[35, 0, 0])]))


def test_a_base_whose_instructions_are_unknown_gets_no_reader_and_may_learn_notes(checkpoint, tmp_path):
    write_lamp_episode(tmp_path, 0, task="toy/bell", notes=[NoteLabel(frame=2, text="hue: crimson")])
    options = {"model": str(checkpoint), "memory": "notes", "language": {"steps": 1, "batch": 1}}
    train_planner(open_dataset(tmp_path), out := tmp_path / "on", choose_recipe([], options), quiet)
    assert open_checkpoint(out).reader is None
    network = load_network(out)
    assert {len(network.layout.fixed(piece)) for piece in network.manifest.notes.fixed_pieces()} == {1}
    assert load_vlm_planner(out).plan(Query(INSTRUCTION, [], [frame(0)], notes=[])).subtask


def test_builtin_trains_on_with_its_own_settings():
    chosen, own = choose_recipe([], {"model": "builtin"}), read_json(TrainingJob, BUILTIN / "training.json", "").recipe
    assert (chosen.image, chosen.memory, chosen.noise, chosen.reword) == (own.image, own.memory, own.noise, 0)
    assert find_model("builtin")[0].model == BUILTIN


def test_a_planner_may_be_left_its_own_words(checkpoint, episodes, tmp_path, monkeypatch):
    chosen = choose_recipe([], {"model": str(checkpoint), "own_words": True, "language": {"steps": 1, "batch": 1}})
    train_planner(episodes[:2], out := tmp_path / "free", chosen, quiet)
    manifest = open_checkpoint(out).manifest
    assert (manifest.subtasks, manifest.allowed) == (("say blue", "say red", "watch"), ())
    assert manifest.limited_to(["wave"]).allowed == ("wave",)
    monkeypatch.setattr(SubtaskWriter, "_write", lambda writer, *_: writer._layout.plain("wave"))
    assert load_vlm_planner(out).plan(Query(INSTRUCTION, [], [frame(0)])).subtask == "wave"


def test_two_recordings_added_to_generated_episodes_are_not_both_held_out(episodes, tmp_path):
    for seed in (98, 99):
        write_lamp_episode(tmp_path, seed, origin=Origin(format="bag", name=str(seed)))
    corpus = Corpus([*episodes, *open_dataset(tmp_path)], recipe(1))
    assert sorted(name.startswith(tmp_path.name) for name in corpus.held_out_names) == [False, False, True]
    assert len(corpus.training) == 21


def test_a_run_of_version_1_goes_on_with_the_episodes_that_it_held_out(episodes, tmp_path):
    job = TrainingJob(version=1, recipe=recipe(1), dataset=Corpus(episodes, recipe(1)).fingerprint)
    (tmp_path / "training.json").write_text(job.model_dump_json())
    assert train_planner(episodes, tmp_path, recipe(1), quiet).held_out == ("lamp-020.episode", "lamp-021.episode")


def test_one_episode_without_joints_trains_with_its_tasks_paraphrases_and_gets_no_score(tmp_path):
    command = pytest.importorskip("predimem_cli.commands.train")
    from typer.testing import CliRunner

    write_lamp_episode(tmp_path, 0, joints=())
    (short := tmp_path / "short.json").write_text(recipe(2).model_dump_json())
    (task := tmp_path / "lamp.yaml").write_text("name: lamp\ninstruction: Watch it.\nparaphrases: [Which hue]")
    line = f"planner {tmp_path} --recipe {short} --task {task} --out {tmp_path}/out"
    with pytest.raises(InputError, match="no `paraphrases` of an instruction that the data has"):
        CliRunner().invoke(command.app, line.split(), catch_exceptions=False)
    task.write_text(task.read_text().replace("Watch it.", INSTRUCTION))
    told = CliRunner().invoke(command.app, line.split(), catch_exceptions=False).stdout
    assert "Nothing was held out" in told
    assert "%" not in told.replace(str(tmp_path), "")
    validation = json.loads((tmp_path / "out" / "validation.json").read_text())
    assert [validation[key] for key in ("training_episodes", "held_out", "vision", "language")] == [1, [], {}, {}]
    assert open_checkpoint(tmp_path / "out").manifest.subtasks == ("say red", "watch")
    assert find_reader(open_checkpoint(tmp_path / "out")).taught.paraphrases == {INSTRUCTION: ("Which hue",)}


def test_training_on_keeps_what_the_checkpoint_knew_and_how_it_read(checkpoint, tmp_path):
    path = checkpoint / "predimem.json"
    known = {"seeds": {"toy/lamp": [[0, 21]]}, "follow": ["high"], "least_latency": 0.3, "trained_with": "votes"}
    path.write_text(json.dumps(json.loads(path.read_text()) | known | {"spec": {"window": 3}}))
    for seed, task in ((22, "toy/lamp"), (7, "toy/bell")):
        write_lamp_episode(tmp_path, seed, task=task, subtasks=spans_of(["ring"]), latency=0.9, version=2)
    chosen = choose_recipe([], {"model": str(checkpoint), "language": {"steps": 1, "batch": 1, "tokens": 1}})
    validation = train_planner(open_dataset(tmp_path), tmp_path / "on", chosen, quiet)
    before, after = (open_checkpoint(folder).manifest for folder in (checkpoint, tmp_path / "on"))
    assert validation.kept_subtasks == before.subtasks == ("say blue", "say red", "watch")
    assert after == before.model_copy(
        update={
            "subtasks": ("ring", *before.subtasks),
            "tasks": ("toy/bell", "toy/lamp"),
            "seeds": {"toy/bell": ((7, 7),), "toy/lamp": ((0, 22),)},
        }
    )


@pytest.mark.slow
def test_compiled_layers_train_as_plain_ones_do(episodes, tmp_path):
    plain, compiled = (
        train_planner(episodes, tmp_path / str(on), recipe(10), quiet, setup=DeviceSetup(compiled=on))
        for on in (False, True)
    )
    assert compiled.language["text_loss"] == pytest.approx(plain.language["text_loss"], rel=0.01)


def test_muon_steps_each_matrix_of_a_shape_as_it_would_alone():
    gradients = torch.randn(3, 12, 5, generator=torch.Generator().manual_seed(0)) * torch.tensor([[[1]], [[50]], [[0]]])

    def stepped(gradients):
        parameters = [torch.zeros(12, 5) for _ in gradients]
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient
        optimizer = Muon(parameters, 0)
        optimizer.param_groups[0]["lr"] = 1 / (0.2 * 12**0.5)
        optimizer.step()
        return torch.stack(parameters)

    together = stepped(gradients)
    torch.testing.assert_close(together, torch.cat([stepped([gradient]) for gradient in gradients]))
    assert (torch.linalg.svdvals(together[:2]) - 1).abs().max() < 0.35


def test_a_version_1_checkpoint_opens():
    assert all(swaps(SAMPLES / "checkpoint-v1"))


def test_the_swap_test_fails_a_planner_trained_without_a_bank(episodes, tmp_path):
    train_planner(episodes, tmp_path, recipe(30, memory="recent"), quiet)
    assert not all(swaps(tmp_path))


@pytest.mark.parametrize("phase", ["vision tower", "encoding frames", "language model"])
def test_an_interrupted_run_resumes_to_the_same_weights(episodes, tmp_path, phase):
    def interrupt(name, done, *_):
        if name == phase and done >= 5:
            raise KeyboardInterrupt

    train_planner(episodes, tmp_path / "whole", recipe(10, 2), quiet)
    with pytest.raises(KeyboardInterrupt):
        train_planner(episodes, tmp_path / "cut", recipe(10, 2), interrupt)
    steps = []
    train_planner(episodes, tmp_path / "cut", recipe(10, 2), lambda name, done, *_: steps.append((name, done)))
    assert ("vision tower", 1) not in steps
    assert describe_checkpoint(tmp_path / "cut", "") == describe_checkpoint(tmp_path / "whole", "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1_000_000}, "are for evaluation"),
        ({"period": 0.4}, "a frame every 0.4 s"),
        ({"joints": ("a", "b")}, "other joints"),
    ],
)
def test_unfit_data_is_refused(episodes, tmp_path, changes, message):
    write_lamp_episode(tmp_path, **{"seed": 99} | changes)
    with pytest.raises(InputError, match=message):
        train_planner([*episodes, *open_dataset(tmp_path)], tmp_path / "out", recipe(5), quiet)


def test_an_episode_without_joints_teaches_the_tower_its_keyframes_and_no_pose(episodes, tmp_path):
    info, signals = episodes[0].info, episodes[0].signals()
    none = np.zeros((info.frames, 0))
    bare = Signals(signals.frame_times, none, none, signals.frame_times, none, none)
    filmed = info.model_copy(update={"joints": (), "facts": ()})
    write_episode(tmp_path / "person.episode", filmed, bare, {"eye": episodes[0].pictures("eye")})
    alone, mixed = (FrameLabels(Corpus(some + episodes[:3], recipe(1))) for some in ([], open_dataset(tmp_path)))
    assert mixed.measured.flatten().tolist() == [False] * info.frames + [True] * len(alone.flags)
    assert torch.equal(mixed.values[info.frames :], alone.values)
    assert mixed.flags[: info.frames, mixed.universal].flatten().nonzero().flatten().tolist() == list(info.keyframes)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json", "predimem.json"])
def test_a_truncated_or_missing_file_of_a_checkpoint_is_named(checkpoint, name):
    path = checkpoint / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        describe_checkpoint(checkpoint, "")
    path.unlink()
    with pytest.raises(InputError, match=name):
        describe_checkpoint(checkpoint, "")


def test_missing_weights_are_not_filled_with_noise(checkpoint):
    weights = safetensors.torch.load_file(checkpoint / "model.safetensors")
    del weights["lm_head.weight"]
    safetensors.torch.save_file(weights, checkpoint / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match="lacks weights, such as lm_head"):
        load_vlm_planner(checkpoint)


def test_a_checkpoint_of_a_later_release_asks_for_an_upgrade(checkpoint):
    manifest = checkpoint / "predimem.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2, "new": 1}))
    with pytest.raises(InputError, match="upgrade PrediMem"):
        describe_checkpoint(checkpoint, "")


@given(st.sets(st.integers(1, 39)), st.integers(0, 99), st.integers(1, 39))
def test_a_training_call_sees_only_a_bank_that_the_memory_could_hold(labels, seed, end):
    clip = CorpusEpisode(0, "", np.zeros(40, int), (0, *sorted(labels)))
    bank = draw_bank(clip, SPEC, BankNoise(add=0.2), np.random.default_rng(seed))
    call = call_at(clip, bank, SPEC, end, end - 1)
    assert (np.diff(bank) > SPEC.merge_frames).all()
    assert all(number < end for number in bank[: call.known])
    assert {call.recent[position - 1] for position in call.positions} >= labels & set(call.recent)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_training_on_a_gpu_resumes_and_makes_a_planner_that_runs_on_either(episodes, tmp_path):
    def interrupt(name, done, *_):
        if name == "language model" and done >= 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_planner(episodes, tmp_path, recipe(250), interrupt, device="cuda")
    train_planner(episodes, tmp_path, recipe(250), quiet, device="cuda")
    assert all(swaps(tmp_path))
    assert all(swaps(tmp_path, "cuda"))


@given(st.lists(st.sampled_from([0, 1, 2, UNTAUGHT]), min_size=1, max_size=12))
def test_the_following_subtask_is_the_next_other_one_that_is_known(labels):
    following = CorpusEpisode(0, "", np.array(labels), (0,)).following
    for at, own in enumerate(labels):
        later = next((label for label in labels[at:] if label != own), own)
        assert following[at] == (own if UNTAUGHT in (own, later) else later)


def test_the_options_for_many_tasks_train_and_a_misspelt_task_is_refused(episodes, tmp_path):
    plain, task = recipe(4), episodes[0].info.task
    rich = plain.model_copy(
        update={
            "emphasis": {task: 2.0},
            "noise": BankNoise(features=0.5),
            "vision": plain.vision.model_copy(update={"keyframe_share": 1.0}),
            "language": plain.language.model_copy(update={"following_weight": 1.0}),
        }
    )
    scores = [train_planner(episodes, tmp_path / str(n), chosen, quiet) for n, chosen in enumerate((plain, rich))]
    assert scores[0].vision != scores[1].vision
    assert scores[0].parameters == scores[1].parameters  # no head is saved
    with pytest.raises(InputError, match="emphasis"):
        train_planner(episodes, tmp_path / "wrong", recipe(4, emphasis={task + "x": 2}), quiet)


def test_a_planner_is_held_back_only_if_all_its_episodes_are_from_the_generator_that_knew_no_short_latency(tmp_path):
    least = []
    for version in (2, 3):
        write_lamp_episode(tmp_path, version, latency=0.5, version=version)
        least.append(Corpus(open_dataset(tmp_path), recipe(1)).least_latency)
    assert least == [0.5, 0]
