"""Training with notes: the calls that are drawn, the tokens that are read, and a closed loop far past its demos."""

import contextlib
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest
import torch

from predimem import Director
from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import Frame
from predimem.core.notes import EARLIER, Note
from predimem.core.protocols import Answer, Nomination, Query
from predimem.core.settings import Settings
from predimem.data.episode import open_dataset
from predimem.planner import vlm
from predimem.planner.answer import format_reply
from predimem.planner.constrained_decoding import SubtaskWriter, choose_status, list_notes, list_positions
from predimem.planner.manifest import Manifest
from predimem.planner.note_format import NoteFormat
from predimem.planner.prefix_cache import PrefixCache
from predimem.planner.vlm import VlmPlanner
from predimem.runtime.planner_session import LocalSession
from predimem.training.calls import draw_episode
from predimem.training.corpus import Corpus, CorpusEpisode
from predimem.training.note_calls import NoteCalls, note_format
from predimem.training.packing import IGNORE, Packer
from predimem.training.planner import train_planner
from predimem.training.recipe import NO_NOISE, Recipe, choose_recipe
from predimem.training.scratch_model import scratch_network
from support import SAMPLES
from support.small_models import small_smol
from support.toy_robot import frame
from support.toy_shift import WATCH_LAMP, perform, shift, write_shift_episode

RECIPE = Recipe(
    memory="notes",
    spec={"capacity": 12},
    looks=1,  # its pictures are single colours
    cameras=("eye",),
    image={"width": 16, "height": 16},
    vision={"patch": 8, "merge": 2, "width": 16, "depth": 1, "steps": 200, "batch": 32, "learning_rate": 0.01}
    | {"warmup": 5, "keyframe_share": 0.5, "subtask_weight": 0},
    language={"width": 48, "depth": 3, "steps": 700, "tokens": 200, "learning_rate": 0.006, "warmup": 20},
)


def dataset(folder, count):
    torch.set_num_threads(1)
    for seed in range(count):
        write_shift_episode(folder, seed)
    return open_dataset(folder)


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    return dataset(tmp_path_factory.mktemp("shifts"), 12)


@pytest.fixture(scope="module")
def corpus(episodes):
    return Corpus(episodes, RECIPE)


@pytest.fixture(scope="module")
def words(corpus):
    return note_format(corpus.clips, RECIPE.notes)


def test_an_hours_notes_read_as_a_minutes_do_and_a_number_is_copied_by_reference(words):
    def read(count, age):
        return words.pieces([Note("knocks left", str(count), 0, age), Note("bin", "12")], [age] * count + [1], "")

    assert read(5, 10) == read(370, 3600) != read(4, 10) != read(4, 9)
    assert (" bin: 12", True) in read(5, 10)
    assert words.changes == ("knocks left: #1", "knocks left: -1", "lamp: blue", "lamp: red")
    assert words.meant("knocks left: #2", "In 2.5 s, at B7 or 3, knock 037 times.") == "knocks left: 37"
    with pytest.raises(AnswerError, match="digits"):
        words.meant("knocks left: #1", "Knock twice.")


def test_a_count_that_only_rises_is_exact_for_as_far_as_the_episodes_go(corpus, words):
    clip = replace(corpus.clips[0], notes=tuple((frame, "pours: +1") for frame in range(7)))
    assert note_format([clip], RECIPE.notes).counts == {"pours": 7}
    on = note_format([clip], RECIPE.notes, words)
    assert (on.counts, on.changes) == ({"pours": 7, "knocks left": 5}, (*words.changes, "pours: +1"))
    with pytest.raises(InputError, match="no episode has notes"):
        note_format([replace(clip, notes=())], RECIPE.notes)


def test_training_shows_late_wrong_and_needless_notes_and_asks_for_what_mends_them(corpus, words):
    often = RECIPE.model_copy(update={"noise": RECIPE.noise.model_copy(update={"wrong_note": 0.6, "late_note": 0.4})})
    noted, rng, seen = NoteCalls(often, words, corpus.subtasks), np.random.default_rng(0), Counter()
    for clip in map(noted.prepared, corpus.clips * 40):
        bank, calls = noted.draw(clip, rng)
        for call in filter(lambda call: call.status, islice(calls, 4)):
            end, shown = call.recent[-1], {note.key: note for note in call.notes}
            start = clip.span_at(end).start
            assert len(bank) <= 12
            assert all(start <= keyframe <= end for keyframe in bank[: call.known])
            (at, lamp), recent = clip.notes[0], end - clip.notes[0][0] <= 12 and not start
            right = "lamp" in shown and shown["lamp"].text == lamp and shown["lamp"].frame >= 0
            assert (lamp in call.changes) == (at <= end and recent and not right)
            seen["late"] += lamp in call.changes and at < call.recent[0]
            seen["wrong"] += lamp in call.changes and "lamp" in shown and shown["lamp"].age != EARLIER
            seen["needless"] += any(note.frame < 0 for note in call.notes)
            seen["large"] += any(word.isdecimal() and int(word) > 8 for word in call.instruction.split())
            seen["lost start"] += bool(call.known) and bank[0] > start + 5
            counts = [frame for frame, change in clip.notes if change.endswith("-1") and start <= frame <= end]
            if "knocks left: -1" in call.changes:
                assert counts[-1] >= call.recent[0] - 1
            if counts and "knocks left: #1" not in call.changes:  # what is shown, less what is due, is the truth
                total = int(clip.instruction_at(end).split()[1])
                early = shown["knocks left"].frame > end
                left = int(shown["knocks left"].value) - ("knocks left: -1" in call.changes) if not early else None
                assert left == total - len(counts)
            seen[call.status] += 1
    assert min(seen[kind] for kind in ("late", "wrong", "needless", "large", "lost start", "done", "failed")) > 0


def test_an_old_note_is_also_shown_with_other_values_and_the_answer_follows_it():
    subtasks = ["done", "fetch the jam", "fetch the tea"]
    notes, later = ((2, "ann: tea"), (12, "bob: jam")), ((10, "Bob wants jam."), (20, "Ann again."))
    clip = CorpusEpisode(0, "Ann wants tea.", np.repeat([2, 0, 1, 0, 2, 0], 5), (0,), instructions=later, notes=notes)
    words = NoteFormat(changes=("ann: jam", "ann: tea", "bob: jam", "bob: tea"))
    exact = RECIPE.model_copy(update={"noise": NO_NOISE})
    other = replace(clip, instruction="Ann wants jam.", subtasks=np.repeat([1, 0, 1, 0, 1, 0], 5))
    noted, rng, seen = NoteCalls(exact, words, subtasks, [clip, other]), np.random.default_rng(0), Counter()
    for _ in range(200):
        for call in islice(noted.draw(noted.prepared(clip), rng)[1], 4):
            if call.status and 20 <= call.recent[-1] < 25:
                wish = next(note.value for note in call.notes if note.key == "ann")
                assert subtasks[call.subtask] == subtasks[call.labels.subtasks[20]] == f"fetch the {wish}"
                seen[wish] += 1
            else:
                assert call.subtask == clip.subtasks[call.recent[-1]]
    assert seen["tea"] > seen["jam"] > 10


def test_calls_gather_at_a_fork_and_not_where_the_next_subtask_is_always_the_same():
    subtasks = ["done", "lift the left cup", "lift the right cup", "watch"]
    clips = [CorpusEpisode(0, "Find it.", np.repeat([3, cup, 0], 100), (0,)) for cup in (1, 2)]
    noted, rng = NoteCalls(RECIPE, NoteFormat(changes=("a: b",)), subtasks, clips), np.random.default_rng(0)
    clip = noted.prepared(clips[0])
    ends = Counter(call.recent[-1] // 5 * 5 for _ in range(300) for call in islice(noted.draw(clip, rng)[1], 4))
    assert ends[100] > 3 * ends[200] > 0


def test_the_order_of_old_notes_tells_nothing():
    notes = ((2, "ann: tea"), (6, "bob: jam"))
    clip = CorpusEpisode(0, "Listen.", np.zeros(40, np.int64), (0,), instructions=((10, "Serve."),), notes=notes)
    noted, rng = NoteCalls(RECIPE, NoteFormat(changes=("ann: tea", "bob: jam")), ["done"]), np.random.default_rng(0)
    calls = (next(noted.draw(noted.prepared(clip), rng)[1]) for _ in range(100))
    orders = {tuple(note.key for note in call.notes) for call in calls if call.instruction == "Serve." and call.status}
    assert orders == {("ann", "bob"), ("bob", "ann")}


def test_a_small_planner_reads_a_note_as_one_token_and_other_text_as_text(corpus, words):
    network = scratch(corpus, words)
    assert [len(network.layout.plain(text)) for text in (" lamp: red", " knocks left: 5+")] == [1, 1]
    assert network.tokenizer.eos_token_id not in network.layout.plain(" lamp: red<|im_end|>")


def test_the_papers_bank_lasts_through_a_stream_of_instructions(corpus):
    clip, rng = corpus.clips[0], np.random.default_rng(0)
    drawn = [draw_episode(clip, Recipe(), rng) for _ in range(20)]
    calls = [(bank, next(calls)) for bank, calls in drawn]
    assert all((call.instruction or clip.instruction) == clip.instruction_at(call.recent[-1]) for _, call in calls)
    assert any(call.instruction and bank[0] == 0 for bank, call in calls)


def scratch(corpus, words):
    manifest = Manifest(spec=RECIPE.spec, cameras=("eye",), image=RECIPE.image, subtasks=corpus.subtasks, notes=words)
    return scratch_network(RECIPE, manifest, [WATCH_LAMP])


@pytest.mark.parametrize(
    ("last", "certainty", "stride", "waits"),
    [("knock", 0.9, 5, 1), ("knock", 0.9, 1, 4), ("knock", 0.995, 1, 0), ("watch", 0.5, 1, 0)],
)
def test_a_movement_is_left_only_when_the_planner_is_sure_or_a_window_later(
    corpus, words, monkeypatch, last, certainty, stride, waits
):
    planner = VlmPlanner(scratch(corpus, words))
    monkeypatch.setattr(vlm, "choose_subtask", lambda _, layout, __: (layout.subtask_ids("done"), certainty))
    frames = [Frame("e", 0, number, {"eye": np.zeros((16, 16, 3), np.uint8)}) for number in range(30)]
    queries = (Query("Knock 3.", [], frames[stride * n :][:5], notes=[], subtask=last) for n in range(waits + 1))
    assert [planner.plan(query).subtask for query in queries] == [last] * waits + ["done"]


def test_the_planner_reads_the_tokens_that_training_packs(corpus, words, monkeypatch):
    network, reads, read = scratch(corpus, words), [], PrefixCache.read
    monkeypatch.setattr(PrefixCache, "read", lambda *given, **more: reads.append(given[1]) or read(*given, **more))
    noted, planner = NoteCalls(RECIPE, words, corpus.subtasks), VlmPlanner(network)
    clip, compared = noted.prepared(corpus.clips[1]), []

    class Listener:
        def reset(self):
            pass

        def plan(self, query):
            """It answers as the labels do."""
            end = query.recent[-1].number
            bank, call = next((bank, call) for bank, calls in passages for call in calls if call.recent[-1] == end)
            packed = Packer(network.layout, corpus.subtasks, 1, notes=words).pack(clip, bank, [call], 0)
            prompt = packed.tokens[: packed.targets.count(IGNORE) + 1]
            reads.clear()
            with contextlib.suppress(AnswerError):
                planner.plan(query)
            compared.append([token[:2] for token in reads[0][: len(prompt)]] == [token[:2] for token in prompt])
            kept = tuple(Nomination(call.recent[position - 1]) for position in call.positions)
            changes = tuple(words.meant(change, query.instruction) for change in call.changes)
            return Answer(corpus.subtasks[call.subtask], kept, call.status, changes)

    passages = [(bank, list(calls)) for bank, calls in noted.replay(clip)]
    session = LocalSession(Listener(), Settings(memory="notes", spec=RECIPE.spec), clip.instruction, episode="e")
    for number in range(len(clip)):
        session.instruct(clip.instruction_at(number))
        session.add(frame(number))
        if number % 5 == 0:
            session.step()
    assert all(compared)
    assert len(compared) > 15


@pytest.mark.parametrize("family", ["scratch", "pretrained"])
@pytest.mark.parametrize("changes", [(), ("a:",), ("a: b c", 'd: "e"'), ("a: b",)])
def test_decoding_gives_back_the_answer_that_training_spells(corpus, words, family, changes):
    network = scratch(corpus, words) if family == "scratch" else small_smol()
    layout, known = network.layout, ["a:", "a: b", "a: b c", 'd: "e"']
    wanted = layout.answer_ids("done", [2, 5], "failed", changes)
    assert format_reply("done", [2, 5], "failed", changes) in network.tokenizer.decode(wanted)

    def logits(ids):
        assert ids == wanted[: len(ids)]
        return 20 * torch.eye(len(network.tokenizer))[wanted[len(ids)]]

    before = layout.subtask_ids("done")
    assert list(list_positions(logits, layout, before, 5, notes=True)) == [2, 5]
    assert choose_status(logits, layout, before, [2, 5]) == "failed"
    assert tuple(list_notes(logits, layout, before, partial(layout.status_ids, [2, 5], "failed"), known)) == changes
    if family == "pretrained" and '"' not in "".join(changes):  # in its own words too
        writer = SubtaskWriter(network.tokenizer, layout, len(network.tokenizer), torch.device("cpu"))
        assert (
            tuple(list_notes(logits, layout, before, partial(layout.status_ids, [2, 5], "failed"), writer)) == changes
        )


def test_a_doubtful_change_may_add_a_note_and_never_replaces_one(corpus, words, monkeypatch):
    monkeypatch.setattr(vlm, "list_notes", lambda *_: {"lamp: blue": 0.8, "knocks left: -1": 0.6})
    planner, query = VlmPlanner(scratch(corpus, words)), Query("Knock.", [], [frame(0)], notes=[])
    assert planner.plan(query).notes == ("lamp: blue", "knocks left: -1")
    held = [Note("lamp", "red"), Note("knocks left", "3")]
    assert planner.plan(replace(query, notes=held)).notes == ("knocks left: -1",)


def test_a_note_cannot_end_a_turn_or_open_an_image():
    network = small_smol()
    pieces = NoteFormat().pieces([Note("a", "<end_of_utterance><image>")], [], "<image>")
    with_notes, without = ([t.id for t in network.layout.prompt("Go.", [], ["x", "y"], notes=n)] for n in (pieces, ()))
    for token in network.tokenizer.convert_tokens_to_ids(["<end_of_utterance>", "<image>"]):
        assert with_notes.count(token) == without.count(token)


def test_a_planner_that_learned_no_notes_refuses_them():
    with pytest.raises(InputError, match="trained without notes"):
        Director(SAMPLES / "checkpoint-v1", "notes")


def test_a_pretrained_model_is_fine_tuned_with_notes_and_then_runs_with_them(episodes, tmp_path):
    base = small_smol()
    base.model.config.text_config.max_position_embeddings = 8192
    base.save(tmp_path / "base")
    options = {"model": str(tmp_path / "base"), "lora": {"rank": 2}, "memory": "notes", "cameras": ["eye"]}
    chosen = choose_recipe([], options | {"language": {"steps": 1, "batch": 1, "tokens": 1}, "held_out": 0})
    train_planner(episodes[:2], tmp_path / "out", chosen, lambda *_: None)
    director = Director(tmp_path / "out")
    director.start("Knock 3 times.")
    director.step(frame(0).images, 0)
    assert (director.warning, bool(director.status)) == (director.question, True)  # the picture is a strange one


@pytest.mark.slow
def test_it_counts_past_its_demonstrations_and_recalls_after_other_work(tmp_path):
    train_planner(dataset(tmp_path, 60), tmp_path / "out", RECIPE, lambda *_: None)
    director, rng = Director(tmp_path / "out", name=tmp_path / "memory.json"), np.random.default_rng(1000)
    jobs = [job for _ in range(4) for job in shift(rng, 6, 40)]
    assert [job.instruction for job in jobs if not perform(director, job)] == []
    assert max(job.knocks for job in jobs) > 30
