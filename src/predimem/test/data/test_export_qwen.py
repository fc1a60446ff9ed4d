"""`predimem dataset export --format qwen-vl`."""

import json
import re

import numpy as np
import pytest

from predimem.core.config import read_config
from predimem.core.errors import InputError
from predimem.core.images import decode_compressed
from predimem.data.episode_info import Intervention, NoteLabel, Origin
from predimem.planner import prompt
from predimem.planner.answer import parse_reply
from predimem.planner.checkpoint import BUILTIN
from predimem.planner.manifest import Manifest
from predimem.planner.tokens import PromptLayout
from support.export_episodes import FIRST, INSTRUCTION, ROBOT, SECOND, contents, export, frame_shown, write

LONG = {"frames": range(29), "rate": 10}  # every second frame is on the memory grid
EXACT = "image: {width: 32, height: 32}\nnoise: {jitter: 0, drop: 0, add: 0}\n"


def samples_of(folder, recipe=EXACT):
    (folder / "recipe.yaml").write_text(recipe)
    report, out = export(folder, "qwen-vl", "--recipe", str(folder / "recipe.yaml")), folder / "qwen-vl"
    samples = [json.loads(line) for line in (out / "samples.jsonl").read_text().splitlines()]
    assert len(samples) == report["samples"]
    return report, samples, read_config(Manifest, out / "predimem.json", "the manifest")


def test_samples_show_the_bank_and_the_window_and_answer_rightly(tmp_path):
    for name in "abc":
        write(tmp_path / f"data/{name}.episode", **LONG)
    _, samples, manifest = samples_of(tmp_path)
    assert (manifest.subtasks, manifest.cameras) == ((FIRST, SECOND), ("cam_high",))
    banks = set()
    for sample in samples:
        question, answer = (turn["value"] for turn in sample["conversations"])
        images = [decode_compressed((tmp_path / "qwen-vl" / name).read_bytes()) for name in sample["image"]]
        assert (images[0].shape, question.count("<image>")) == ((32, 32, 3), len(images))
        frames, known = list(map(frame_shown, images)), question.partition("Newest frames")[0].count("<image>")
        bank, window, reply = frames[:known], frames[known:], parse_reply(answer, 5)
        assert window == list(range(max(0, window[-1] - 8), window[-1] + 1, 2))
        assert reply.subtask == (SECOND if window[-1] >= 5 else FIRST)
        assert {window[at - 1] for at in reply.positions} >= {0, 6} & {*window}
        assert all(frame < window[-1] for frame in bank)
        banks.add(tuple(bank))
    assert {(0,), (0, 6)} <= banks <= {(), (0,), (0, 6)}


def test_samples_with_notes_show_them_and_ask_for_their_changes(tmp_path):
    for name in "abc":
        write(tmp_path / f"data/{name}.episode", notes=[NoteLabel(frame=6, text="lid: off")], **LONG)
    _, samples, manifest = samples_of(tmp_path, f"{EXACT}memory: notes")
    turns = [[turn["value"] for turn in sample["conversations"]] for sample in samples]
    assert (manifest.trained_with, manifest.notes.changes) == ("notes", ("lid: off",))
    assert {parse_reply(answer, 5, notes=True).notes for _, answer in turns} == {(), ("lid: off",)}
    assert any("\nNotes:\n- lid: off (1 s)" in question for question, _ in turns)


@pytest.mark.parametrize("wording", ["", 'prompt: {keyframes: "\\n{images} kept:\\n", closing: "\\nAnswer. "}'])
def test_a_trainer_reads_what_the_planner_will_be_asked(tmp_path, wording):
    """The turns are made as Qwen's fine-tuning code makes them: no system turn, and each text stripped."""
    from transformers.utils.chat_template_utils import render_jinja_template

    write(tmp_path / "data/a.episode", cameras=ROBOT.camera_names, **LONG)
    _, samples, manifest = samples_of(tmp_path, f"{EXACT}cameras: [cam_left_wrist, cam_high]\n{wording}")
    assert manifest.prompt.task.startswith(prompt.PromptText().system)
    layout = PromptLayout(
        lambda text, _: [*map(ord, text.replace(prompt.IMAGE_PAD, "#"))], manifest, prompt.QWEN, (1, 1)
    )
    for sample in samples:
        question, answer = (turn["value"] for turn in sample["conversations"])
        parts = [part.strip() for part in re.split("(<image>)", question)]
        content = [{"type": "image"} if part == "<image>" else {"type": "text", "text": part} for part in parts]
        turns = [{"role": "user", "content": content}, {"role": "assistant", "content": answer}]
        (trained,), _ = render_jinja_template([turns], chat_template=(BUILTIN / "chat_template.jinja").read_text())

        known, reply = question.partition("Newest frames")[0].count("<image>"), parse_reply(answer, 5)
        asked = [token.id for token in layout.prompt(INSTRUCTION, sample["image"][:known], sample["image"][known:])]
        live = "".join(map(chr, asked + layout.answer_ids(reply.subtask, reply.positions)))
        assert trained.rstrip() == live.replace("#", prompt.IMAGE_PAD)
        first = decode_compressed((tmp_path / "qwen-vl" / sample["image"][0]).read_bytes())
        assert np.argmax(first[16, 4]) == 1


def test_only_what_a_person_vouches_for_becomes_an_answer(tmp_path):
    rollout = {"origin": Origin(format="test", name="a", rollout=True), **LONG}
    write(tmp_path / "data/corrected.episode", stretches=[Intervention(kind="correction", start=0, end=5)], **rollout)
    write(tmp_path / "data/alone.episode", **rollout)
    write(tmp_path / "data/bare.episode", keyframes=())
    write(tmp_path / "data/markup.episode", instruction="Put <image> down")
    write(tmp_path / "data/torn.episode", pictures={"cam_high": [b"junk"] * 30})
    report, samples, manifest = samples_of(tmp_path)
    words = ["rollout", "no keyframes", "<image>", "damaged"]
    assert [word in each["reason"] for word, each in zip(words, report["skipped"], strict=True)] == [True] * 4
    answers = {parse_reply(each["conversations"][1]["value"], 5).subtask for each in samples}
    assert answers == {*manifest.subtasks} == {FIRST}
    assert len(list((tmp_path / "qwen-vl/images").iterdir())) == 1


def test_a_rerun_doubles_nothing_and_follows_the_dataset(tmp_path):
    write(tmp_path / "data/b.episode", frames=[*range(10), *range(16, 29)], rate=10)
    report, _, _ = samples_of(tmp_path)
    assert "3 memory frames are missing" in report["warnings"][0]
    before = contents(tmp_path / "qwen-vl")
    added = write(tmp_path / "data/a.episode")
    assert samples_of(tmp_path)[0]["reused"] == 1
    added.unlink()
    samples_of(tmp_path)
    assert contents(tmp_path / "qwen-vl") == before
    with pytest.raises(InputError, match="--prompt means nothing"):
        export(tmp_path, "qwen-vl", "--prompt", "instruction")
