import json
import os
import shutil
import subprocess
import sys

import numpy as np
import peft
import pytest
import safetensors.torch
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.config import read_config
from predimem.core.errors import InputError
from predimem.core.protocols import Nomination, Query
from predimem.memory.bank import MemoryBank
from predimem.planner.checkpoint import BUILTIN
from predimem.planner.prefix_cache import PrefixCache
from predimem.planner.weights import OutOfMemoryError, load_network
from predimem.runtime.registry import find_planner
from predimem.training import devices, features, state
from predimem.training.calls import recall
from predimem.training.language_model import LanguageWithHeads
from predimem.training.packing import IGNORE
from predimem.training.planner import TrainingJob, Validation
from predimem.training.recipe import Recipe, choose_recipe
from support import SAMPLES, SUPPORT, fine_tuning_job
from support.fine_tuning_job import KEYFRAMES, LABELS, lay_out, recipe, train
from support.small_models import FRAMES, IMAGES, plain_logits, small_moe
from support.toy_robot import INSTRUCTION

pytestmark = pytest.mark.xdist_group("fine-tuning")  # so that the models are trained once
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
KINDS = [("qwen", None), ("qwen", 2), ("smol", None), ("smol", 2)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    torch.set_num_threads(1)
    lay_out(path := tmp_path_factory.mktemp("fine-tuning"))
    return path


@pytest.fixture(scope="module")
def alone(folder):
    """One process's run, with the whole batch in one pass."""
    runs = {}

    def run(family, lora):
        out = folder / f"{family}-{lora}"
        if out not in runs:
            runs[out] = train(folder, out, recipe(folder, family, lora), micro_batch=4)
        return out, *runs[out]

    return run


def weights(out):
    (file,) = out.glob("*model.safetensors")
    return safetensors.torch.load_file(file)


def assert_alike(out, other):
    """Sums in another order differ in their last bits, which Adam magnifies where a gradient is nearly zero."""
    ours, theirs = weights(out), weights(other)
    assert ours.keys() == theirs.keys()
    assert torch.cat([(ours[key] - theirs[key]).flatten() for key in ours]).abs().mean() < 1e-6  # a step is 1e-3
    ours, theirs = (json.loads((path / "validation.json").read_text()) for path in (out, other))
    for scores in ("before", "language"):
        assert ours[scores] == pytest.approx(theirs[scores], rel=1e-4)


def spy_on_passes(monkeypatch):
    passes, forward = [], LanguageWithHeads.forward
    monkeypatch.setattr(
        LanguageWithHeads, "forward", lambda self, *inputs: passes.append(inputs) or forward(self, *inputs)
    )
    return passes


@pytest.mark.parametrize(("family", "lora"), KINDS)
def test_plain_transformers_gives_the_output_the_loss_that_training_reported(folder, alone, family, lora):
    out, _, validation = alone(family, lora)
    source = json.loads((out / "adapter_config.json").read_text())["base_model_name_or_path"] if lora else out
    model, report = transformers.AutoModelForImageTextToText.from_pretrained(source, output_loading_info=True)
    assert not any(report.values())
    ours = load_network(out)
    ours.untouched = (peft.PeftModel.from_pretrained(model, out) if lora else model).eval().requires_grad_(False)
    losses = []
    for end in range(0, 20, 5):
        recent = range(max(0, end - 4), end + 1)
        answer = ours.layout.answer_ids(LABELS[end], {0: [1], 5: [1, 4], 10: [1], 15: [4]}[end])
        logits = plain_logits(ours, [frame for frame in KEYFRAMES if frame <= end - 5], recent, answer[:-1])
        losses += torch.nn.functional.cross_entropy(logits[-len(answer) :], torch.tensor(answer), reduction="none")
    assert np.mean(losses) == pytest.approx(validation.language["text_loss"], rel=1e-4)
    assert validation.language["text_loss"] < validation.before["text_loss"] - 0.01
    assert {path.suffix for path in out.rglob("*.*")} <= {".json", ".jinja", ".safetensors", ".sft", ".npy", ".npz"}
    before, after = weights(folder / family), weights(out)
    if lora:
        assert all(".lora_" in key and ".layers." in key and "vision" not in key for key in after)
    else:
        same = {key for key in before if torch.equal(before[key], after[key])}
        assert before.keys() == after.keys()
        assert same == {key for key in before if any(part in key for part in ("visual", "vision", "connector"))}


@pytest.mark.parametrize(
    ("kind", "memory", "prompt"),
    [
        (("qwen", None), "keyframes", {}),
        (("smol", 2), "votes", {}),
        (("qwen", 2), "memer", {"keyframes": "{frames} kept:", "no_keyframes": "", "closing": "Answer."}),
    ],
)
def test_the_planner_reads_the_tokens_that_it_was_trained_on(folder, tmp_path, monkeypatch, kind, memory, prompt):
    spec = {"window": 3, "merge": 0.2, "vote_gap": 4}
    chosen = recipe(folder, *kind, memory=memory, prompt=prompt, spec=spec, language={"steps": 1, "batch": 1})
    passes = spy_on_passes(monkeypatch)
    _, validation = train(folder, tmp_path, chosen)
    batch = passes[-1][0]
    planner, bank = find_planner(str(tmp_path)).load(), MemoryBank(chosen.spec, memory)
    reads, read = [], PrefixCache.read
    monkeypatch.setattr(PrefixCache, "read", lambda *given, **more: reads.append(given[1]) or read(*given, **more))
    right, banks = 0, []
    for index, end in enumerate(range(0, 20, 3)):
        for frame in FRAMES[: end + 1]:
            bank.add(frame)
        window = bank.window()
        banks.append(window.keyframes)
        reads.clear()
        query = Query(INSTRUCTION, [FRAMES[n] for n in window.keyframes], [FRAMES[n] for n in window.recent])
        right += planner.plan(query).subtask == LABELS[end]
        bank.commit(end, [Nomination(frame, 1) for frame in KEYFRAMES if frame in window.recent])

        last = int(((batch.branch[0] == index) & (batch.targets[0] != IGNORE)).nonzero()[0])
        visible = batch.mask[0, 0, last] == 0
        prompt = reads[0][: int(visible.sum())]
        assert batch.ids[0, visible].tolist() == [token.id for token in prompt]
        assert batch.positions[0, visible].tolist() == [list(token.position) for token in prompt]
        assert reads[0][len(prompt)].id == batch.targets[0, last]
        shown = batch.where[:, visible[batch.ids[0] == next(token.id for token in prompt if token.image)]]
        assert [(frame % 20, chosen.cameras[camera], patch) for frame, camera, patch in shown.T.tolist()] == [
            (*token.image[1:], token.patch) for token in prompt if token.image
        ]
    assert banks[-1] == (KEYFRAMES if memory == "keyframes" else (4,))
    assert validation.language["subtask_chosen"] == pytest.approx(right / validation.calls)


@given(
    st.lists(st.tuples(st.integers(1, 3), st.sets(st.integers(0, 2))), max_size=6),
    st.sampled_from(["votes", "memer"]),
    st.integers(0, 4),
    st.integers(1, 3),
)
def test_training_recalls_the_bank_that_votes_give_at_run_time(calls, memory, gap, capacity):
    chosen = Recipe(memory=memory, spec={"window": 3, "vote_gap": gap, "capacity": capacity})
    bank, votes = MemoryBank(chosen.spec, memory), []
    for new, listed in calls:
        for frame in FRAMES[bank.newest + 1 :][:new]:
            bank.add(frame)
        cast = [bank.newest - back for back in listed if back <= bank.newest]
        bank.commit(bank.newest, [Nomination(frame, 1) for frame in cast])
        votes += cast
        assert recall(votes, chosen, bank.seen) == bank.keyframes


@pytest.mark.parametrize(("cached", "ahead"), [(True, 1), (False, 3)])
def test_the_head_predicts_the_same_cameras_next_frames(folder, tmp_path, monkeypatch, cached, ahead):
    monkeypatch.setattr(features, "MAX_CACHE_BYTES", cached << 30)
    passes = spy_on_passes(monkeypatch)
    chosen = recipe(folder, "qwen", looks=1, language={"steps": 1, "predict_frames": ahead})
    train(folder, tmp_path, chosen, micro_batch=4)
    assert bool(list(tmp_path.rglob("features-*"))) == cached
    seen = load_network(folder / "qwen").encode(torch.from_numpy(IMAGES).flatten(0, 1)).unflatten(0, (20, 2))
    batch, now, then, _ = passes[1]
    frames, cameras, patches = batch.where
    assert torch.equal(batch.has_next, frames % 20 < 19)
    torch.testing.assert_close(now, seen[frames % 20, cameras, patches], atol=1e-4, rtol=0)
    later = [seen[(frames % 20 + step + 1).clamp(max=19), cameras, patches, 0] for step in range(ahead)]
    torch.testing.assert_close(then, torch.stack(later, 1), atol=1e-4, rtol=0)


def test_a_pretrained_model_sees_other_looks_and_wordings_whether_or_not_its_features_are_cached(
    folder, tmp_path, monkeypatch
):
    passes, chosen = spy_on_passes(monkeypatch), recipe(folder, "qwen", language={"steps": 1, "batch": 8, "tokens": 1})
    seen = []
    for limit in (1 << 30, 0):
        monkeypatch.setattr(features, "MAX_CACHE_BYTES", limit)
        train(folder, tmp_path / str(limit), chosen, micro_batch=8)
        seen.append(next(inputs for inputs in reversed(passes) if len(inputs) > 3))
    torch.testing.assert_close(seen[0][1], seen[1][1], atol=1e-4, rtol=0)
    batch = seen[0][0]
    assert set((batch.where[0] // 60).tolist()) == {0, 1}
    prompts = load_network(folder / "qwen").tokenizer.batch_decode(batch.ids)
    assert {INSTRUCTION in text for text in prompts} == {True, False}


def test_a_run_resumes_from_a_state_in_parts_and_names_a_lost_one(folder, alone, tmp_path, monkeypatch):
    monkeypatch.setattr(state, "PART_BYTES", 20_000)
    chosen = recipe(folder, "smol", 2)
    train(folder, tmp_path, chosen, stop_after=2, micro_batch=4)
    part = tmp_path / "work" / "language.2-1.safetensors"
    part.rename(tmp_path / "away")
    with pytest.raises(InputError, match=f"{part.name} is damaged or missing; delete"):
        train(folder, tmp_path, chosen)
    (tmp_path / "away").rename(part)
    losses, validation = train(folder, tmp_path, chosen, micro_batch=4)
    out, _, unbroken = alone("smol", 2)
    assert (len(losses), validation) == (2, unbroken)
    torch.testing.assert_close(weights(tmp_path), weights(out), atol=0, rtol=0)
    assert not part.exists()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.slow
def test_a_team_trains_as_one_process_does(folder, alone, tmp_path, device):
    settings = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    command = [sys.executable, "-m", fine_tuning_job.__name__, folder, tmp_path, device]
    subprocess.run(command, cwd=SUPPORT.parent, env=os.environ | settings, timeout=400, check=True)
    reports = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("report-*.json"))]
    (adapter, adapter_losses, _), (full, full_losses, _) = alone("smol", 2), alone("qwen", None)
    assert reports[0]["ddp"] == pytest.approx(adapter_losses, abs=2e-3)  # shown to three places
    assert reports[0]["fsdp"] == pytest.approx(full_losses[:1], abs=2e-3)
    assert_alike(tmp_path / "ddp", adapter)
    assert_alike(tmp_path / "fsdp", full)
    # What the team left half done, one process finishes.
    assert len(train(folder, tmp_path / "half", recipe(folder, "qwen"))[0]) == 2
    assert_alike(tmp_path / "half", full)
    assert all("holds a run whose 'recipe' differs" in report["refusal"] for report in reports)


@pytest.mark.parametrize(
    ("family", "lora", "device"),
    [("qwen", 2, "cpu"), *(pytest.param(*kind, "cuda", marks=needs_cuda) for kind in KINDS)],
)
def test_mixed_precision_stays_near_full_precision(folder, tmp_path, family, lora, device):
    chosen = recipe(folder, family, lora, language={"steps": 2, "batch": 1})
    setup = {"device": device, "precision": "bf16", "recompute": True}
    train(folder, tmp_path, chosen, stop_after=1, **setup)
    _, validation = train(folder, tmp_path, chosen, **setup)
    _, exact = train(folder, tmp_path / "exact", chosen)
    loss = validation.language["text_loss"]
    assert loss == pytest.approx(exact.language["text_loss"], rel=0.02)
    assert exact.language["text_loss"] != loss < validation.before["text_loss"]
    assert find_planner(str(tmp_path)).load().plan(Query(INSTRUCTION, [], FRAMES[:1])).subtask in LABELS


def test_neither_training_nor_planning_lets_cudnn_plan_for_each_new_length(folder, tmp_path):
    short = recipe(folder, "qwen", language={"steps": 1, "batch": 1})
    for work in (lambda: train(folder, tmp_path, short), lambda: load_network(tmp_path)):
        torch.backends.cuda.enable_cudnn_sdp(True)
        work()
        assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    ("family", "lora", "name"), [("qwen", None, "preprocessor_config.json"), ("smol", 2, "processor_config.json")]
)
def test_a_server_gets_from_the_outputs_processor_the_pixels_of_training(folder, tmp_path, family, lora, name):
    base = shutil.copytree(folder / family, tmp_path / family)
    images = json.loads((base / "preprocessor_config.json").read_text())
    (base / "preprocessor_config.json").unlink()
    # As the published models have them.
    if family == "qwen":
        images |= {"size": {"shortest_edge": 65536, "longest_edge": 16777216}, "min_pixels": 65536}
    else:
        images |= {"do_image_splitting": True, "size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}}
    nested = {"image_processor": images, "image_seq_len": 64}
    (base / name).write_text(json.dumps(nested if name == "processor_config.json" else images))
    train(folder, out := tmp_path / "out", recipe(tmp_path, family, lora, language={"steps": 1, "batch": 1}))
    network = load_network(out)
    picture = IMAGES[0, 0, :, : network.manifest.image.width]
    served = type(network.processor).from_pretrained(out)([picture], return_tensors="pt")["pixel_values"]
    pixels = torch.from_numpy(picture)[None]
    trained = network.patches(pixels)[0] if family == "qwen" else network.normalise(pixels.permute(0, 3, 1, 2))[None]
    torch.testing.assert_close(served, trained)
    tokens = network.grid[0] * network.grid[1]
    assert json.loads((out / name).read_text()).get("image_seq_len", tokens) == tokens


@pytest.mark.parametrize("lora", [None, 2])
def test_a_mixture_of_experts_learns(folder, tmp_path, lora):
    small_moe().save(tmp_path / "qwen")
    _, validation = train(folder, tmp_path / "out", recipe(tmp_path, "qwen", lora, language={"steps": 2, "batch": 1}))
    assert validation.language["text_loss"] < validation.before["text_loss"]
    assert find_planner(str(tmp_path / "out")).load().plan(Query(INSTRUCTION, [], FRAMES[:1])).subtask in LABELS


def test_running_out_of_memory_names_a_remedy(folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(devices, "free_memory", lambda: 1000)
        with pytest.raises(OutOfMemoryError, match=r"training needs .* use --lora"):
            train(folder, tmp_path, recipe(folder, "qwen"))
    monkeypatch.setattr(LanguageWithHeads, "forward", lambda *_: torch.empty(1 << 60, dtype=torch.uint8))
    with pytest.raises(OutOfMemoryError, match=r"while training; .* --micro-batch"):
        train(folder, tmp_path, recipe(folder, "qwen"))


def test_what_cannot_be_trained_is_refused_before_the_folder_is_made(folder, alone, tmp_path):
    for changes, message in [
        ({"cameras": ["cam_high"]}, "lacks the camera cam_high; .* eye, wrist"),
        ({"model": str(tmp_path / "none")}, "no model at"),
        ({"model": str(alone("smol", 2)[0])}, "is a LoRA adapter"),
        ({"image": {"width": 40, "height": 40}}, "must be a multiple of 16"),
        ({"vision": {"steps": 5}}, "sets vision, which a pretrained model brings"),
        ({"model": None, "lora": 2}, "name one with --model"),
    ]:
        with pytest.raises(InputError, match=message):
            train(folder, tmp_path / "out", recipe(folder, "qwen", **changes))
    assert not (tmp_path / "out").exists()


def test_recipes_lie_over_one_another(tmp_path):
    assert choose_recipe([], {}) == Recipe()
    old = choose_recipe([str(SAMPLES / "recipe-v1.yaml")], {})
    assert (old.language.steps, old.language.optimizer, old.image.width) == (4000, "muon", 96)
    paper = choose_recipe(["paper"], {})
    assert (paper.memory, paper.language.epochs, paper.language.optimizer) == ("votes", 2, "adamw")
    (mine := tmp_path / "mine.yaml").write_text("language: {steps: 7}\nlora: {}")
    changed = choose_recipe(["paper", str(mine)], {"model": "other/model"})
    assert (changed.model, changed.language.epochs, changed.language.learning_rate) == ("other/model", None, 1e-5)
    assert choose_recipe([str(mine)], {"model": "other/model"}).language.learning_rate == 2e-4
    with pytest.raises(InputError, match="did you mean 'memer'"):
        choose_recipe(["memmer"], {})


def test_memers_recipe_trains_on_single_calls_whose_answers_lie_ahead(folder, tmp_path, monkeypatch):
    options = {"model": str(folder / "qwen"), "cameras": ["eye"], "image": {"width": 48, "height": 32}}
    chosen = choose_recipe(["memer"], options | {"language": {"epochs": 0.5, "batch": 10}})
    passes = spy_on_passes(monkeypatch)
    losses, _ = train(folder, tmp_path, chosen, micro_batch=10)
    assert len(losses) == 2  # half of 40 frames, ten calls at a time
    batch = passes[1][0]
    assert batch.branch.max() == 9
    assert batch.subtask.tolist() == [min(frame % 20 + 2, 19) // 5 for frame in batch.where[0].tolist()]


def test_the_builtin_planner_was_made_by_the_builtin_recipe():
    made = read_config(TrainingJob, BUILTIN / "training.json", "").recipe
    assert made.model_copy(update={"model": "builtin"}) == choose_recipe(["builtin-third"], {"model": "builtin"})
    assert not read_config(Validation, BUILTIN / "validation.json", "").rehearsed


def test_the_builtin_planner_has_each_tensor_from_the_file_that_its_index_names():
    """Both files hold a language model."""
    index = json.loads((BUILTIN / "model.safetensors.index.json").read_text())["weight_map"]
    files = {name: safetensors.torch.load_file(BUILTIN / name) for name in set(index.values())}
    loaded = load_network(BUILTIN).model.state_dict()
    assert loaded.keys() == index.keys()
    assert all(torch.equal(loaded[key], files[name][key].float()) for key, name in index.items())


def test_the_commands_options_reach_the_run(folder, tmp_path):
    command = pytest.importorskip("predimem_cli.commands.train")
    from typer.testing import CliRunner

    (short := tmp_path / "short.yaml").write_text(
        "image: {width: 16, height: 16}\nlanguage: {steps: 1, batch: 1, tokens: 1}"
    )
    line = f"{folder}/data --recipe paper --recipe {short} --model {folder}/qwen --lora 3 --camera wrist --device cpu"
    result = CliRunner().invoke(command.app, f"planner {line} --out {tmp_path}/out".split(), catch_exceptions=False)
    assert "In 4 calls on 1 held-out episodes" in result.stdout
    assert "--memory votes" in result.stdout
    assert load_network(tmp_path / "out").manifest.cameras == ("wrist",)
    assert json.loads((tmp_path / "out" / "adapter_config.json").read_text())["r"] == 3
