import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import AnswerError, PrediMemError
from predimem.planner.constrained_decoding import SubtaskWriter, choose_subtask, list_positions
from support.small_models import SUBTASKS, small_qwen, small_smol

QWEN, SMOL = small_qwen(), small_smol()
SIZE = SMOL.model.lm_head.out_features
WRITER = SubtaskWriter(SMOL.tokenizer, SMOL.layout, SIZE, torch.device("cpu"))


def wanting(*answers):
    """A model that would give the first of these token lists that it still can."""

    def logits(ids):
        scores = torch.zeros(SIZE)
        for rank, answer in reversed(list(enumerate(answers))):
            if answer[: len(ids)] == ids:
                scores[answer[len(ids)]] = 50.0 - 10 * rank
        return scores

    return logits


@given(st.sampled_from([QWEN, SMOL]), st.sampled_from(SUBTASKS), st.sets(st.integers(1, 5)).map(sorted))
def test_a_model_that_keeps_to_the_schema_gets_its_own_answer(network, subtask, positions):
    layout = network.layout
    logits = wanting(layout.answer_ids(subtask, positions))
    ids, _ = choose_subtask(logits, layout, SUBTASKS)
    assert ids == layout.subtask_ids(subtask)
    assert list(list_positions(logits, layout, ids, 5)) == positions


def test_an_empty_list_is_spelt_as_the_tokenizer_spells_it():
    text = ' {"current_primitive": "watch", "keyframe_positions": []}<end_of_utterance>'
    assert SMOL.layout.answer_ids("watch", []) == SMOL.tokenizer(text)["input_ids"]
    assert SMOL.layout.list_ids((), closed=False)[-1] not in SMOL.layout.list_ids((), closed=True)


@pytest.mark.parametrize("subtask", ["say red", "öffne die Tür ☃", "done"])
def test_without_a_list_it_answers_in_its_own_words(subtask):
    assert WRITER.write_subtask(wanting(SMOL.layout.answer_ids(subtask, [2])), ()) == SMOL.layout.subtask_ids(subtask)


@pytest.mark.parametrize("first", ["done", "\n", "\\", " ", '"', "<image>", "<end_of_utterance>"])
def test_what_is_excluded_or_would_break_the_schema_gives_way_to_the_next_best(first):
    layout = SMOL.layout
    logits = wanting(layout.open_ids() + layout.fixed(first) * 2, layout.answer_ids("watch", []))
    assert WRITER.write_subtask(logits, {"done"}) == layout.subtask_ids("watch")


def test_a_subtask_without_an_end_is_no_answer():
    with pytest.raises(AnswerError, match="does not end"):
        WRITER.write_subtask(wanting(SMOL.layout.subtask_ids("watch " * 99)), ())


def test_doubt_between_two_frames_still_keeps_one_unless_decoding_is_greedy():
    layout = QWEN.layout
    start = layout.subtask_ids("watch")

    def logits(ids):
        shares = torch.full((SIZE,), 1e-9)
        shares[layout.list_ids((), closed=True)[1]] = 0.4
        if ids == start + layout.list_ids((), closed=False):
            shares[layout.plain("2")], shares[layout.plain("3")] = 0.29, 0.31
        return shares.log()

    assert list_positions(logits, layout, start, 5) == {3: pytest.approx(0.6)}
    assert list_positions(logits, layout, start, 5, greedy=True) == {}


def test_nan_is_no_answer():
    with pytest.raises(PrediMemError, match="not finite"):
        choose_subtask(lambda _: torch.full((SIZE,), torch.nan), SMOL.layout, SUBTASKS)
    with pytest.raises(PrediMemError, match="not finite"):
        WRITER.write_subtask(lambda _: torch.full((SIZE,), torch.nan), ())
