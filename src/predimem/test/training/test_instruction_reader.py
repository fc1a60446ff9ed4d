"""From a user's words to the instruction that the planner was taught."""

import random
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import InputError
from predimem.core.protocols import Query
from predimem.planner.checkpoint import READER, describe_checkpoint
from predimem.planner.instruction_reader import ANY_NUMBER, InstructionReader
from predimem.planner.tokens import PromptLayout
from predimem.planner.vlm import load_vlm_planner
from predimem.planner.words import plain_words
from predimem.training.corpus import CorpusEpisode
from predimem.training.instruction_training import train_reader
from predimem.training.paraphrases import Paraphrases, taught_instructions
from support import SAMPLES
from support.toy_robot import INSTRUCTION, frame

pytestmark = pytest.mark.xdist_group("instruction reader")  # so that it is trained once

TWICE, THRICE = (f"Knock {times} on the door." for times in ("twice", "three times"))
ORDER, COUNT = "Put the egg, then the ham, in the pan.", f"Ring the bell {ANY_NUMBER} times."
TAUGHT = {TWICE: ["Give the door (2|two) (knocks|raps)."], THRICE: [], ORDER: [], COUNT: []}
SUBTASKS = ["knock on the door", "put the egg in the pan", "put the ham in the pan", "ring the bell"]


def quiet(*_):
    pass


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    torch.set_num_threads(1)
    train_reader(TAUGHT, SUBTASKS, quiet).save(path := tmp_path_factory.mktemp("reader") / READER)
    return InstructionReader.load(path)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("POUR TWICE!", "pour 2 times"),
        ("pour  two times", "pour 2 times"),
        ("Pour x2; don\u2019t spill", "pour 2 times do not spill"),
        ("one hundred and seventeen, twenty-one, 2.5", "117 21 2.5"),
        ("someone's tent & the 1st box", "someone tent and the first box"),
    ],
)
def test_ways_of_typing_come_to_the_same_words(text, plain):
    assert " ".join(plain_words(text)) == plain


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("knock 2x on the door", TWICE),
        ("Could you give the door three raps, please?", THRICE),  # a paraphrase of the other count serves
        ("place the egg and after that the ham into the skillet", ORDER),
        ("Please ring the bell forty-two times", "Ring the bell 42 times."),
        ("knock on the dorr twice", TWICE),
        ("Knock five times on the door.", None),
        ("Put the ham, then the egg, in the pan.", None),
        ("Put the egg, then the mustard, in the pan.", None),
        ("Do not knock twice on the door.", None),
        ("Ring the bell.", None),
        ("Stop. Do not move.", None),
        ("", None),
    ],
)
def test_a_rewording_is_read_as_taught_and_another_meaning_is_not(reader, text, meant):
    assert reader.read(text) == meant


@given(st.text(max_size=40))
def test_any_text_is_read_as_a_taught_instruction_or_as_none(reader, text):
    for found in (reader.read(text), reader.nearest(text)):
        assert found in (None, *TAUGHT) or found.startswith("Ring the bell ")


def test_a_reader_that_learns_more_keeps_its_instructions(reader):
    assert train_reader({TWICE: []}, SUBTASKS, quiet, base=reader) is reader
    other = "Put the ham, then the egg, in the pan."
    more = train_reader({other: []}, SUBTASKS, quiet, base=reader, most_steps=100)
    assert more.read("please place the ham and then the egg in the pan") == other
    assert more.read("please place the egg and then the ham in the pan") == ORDER
    assert more.read("give the door 2 raps, thanks") == TWICE


def test_a_paraphrase_changes_with_its_instruction_unless_it_has_its_own_word_for_the_change():
    paraphrases = Paraphrases({ORDER: ["The ham follows the egg into the pan.", "Bacon after egg."]}, SUBTASKS)
    forms = paraphrases.of("Put the ham, then the egg, in the pan.")
    assert [" ".join(words) for each in forms[1:] for words in each] == ["the egg follows the ham into the pan"]
    assert len(paraphrases.of("Eat the egg, then the ham, in the pan.")) == 1


def test_the_wordings_of_a_language_model_vary_and_keep_their_count():
    paraphrases, rng = Paraphrases(TAUGHT, SUBTASKS), random.Random(0)
    varied = {paraphrases.vary(THRICE, rng) for _ in range(100)}
    assert {"Give the door three raps.", "knock 3 times on the door"} & varied
    assert all("3" in plain_words(text) for text in varied)
    assert any(text.isupper() for text in varied)


def test_only_a_number_that_a_note_copies_may_be_any():
    clip = CorpusEpisode(0, "Ring 7 times at door 12.", np.zeros(3, int), (0,), notes=((0, "left: 7"),))
    taught = taught_instructions([clip], {"ring seven times at door 12": ["7 rings at 12"]})
    assert taught == {f"Ring {ANY_NUMBER} times at door 12.": [f"{ANY_NUMBER} rings at 12"]}


def test_the_model_gets_the_taught_words_and_a_version_1_reader_opens(tmp_path, monkeypatch):
    folder = shutil.copytree(SAMPLES / "checkpoint-v1", tmp_path / "planner")
    before = describe_checkpoint(folder, "")
    shutil.copy(SAMPLES / "instructions-v1.sft", folder / READER)
    assert describe_checkpoint(folder, "").sha256 != before.sha256
    planner, given, prompt = load_vlm_planner(folder), [], PromptLayout.prompt
    monkeypatch.setattr(PromptLayout, "prompt", lambda *own, **more: given.append(own[1]) or prompt(*own, **more))
    for text in ("please observe the light and name its color", "Make me a sandwich"):
        planner.plan(Query(text, [], [frame(0)]))
    assert given == [INSTRUCTION, "Make me a sandwich"]

    (folder / READER).write_bytes((folder / READER).read_bytes()[:900])
    with pytest.raises(InputError, match=f"{READER} is truncated"):
        load_vlm_planner(folder)
