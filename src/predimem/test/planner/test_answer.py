import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.errors import AnswerError
from predimem.planner.answer import ParsedAnswer, format_reply, parse_reply

ANSWER = '{"current_primitive": "open the drawer", "keyframe_positions": [5, 2, 2, 0, 9]}'


@given(st.from_regex(r'[a-z"\\é{}]{1,20}( [a-z]{1,9})?', fullmatch=True), st.sets(st.integers(1, 5)).map(sorted))
def test_what_is_written_is_read_back(subtask, positions):
    assert parse_reply(format_reply(subtask, positions), 5) == ParsedAnswer(subtask, tuple(positions))


@pytest.mark.parametrize(
    "text",
    [ANSWER, f"```json\n{ANSWER}\n```", f"<think>{{hm}}</think>\n{ANSWER}", ANSWER.replace("primitive", "subtask")],
)
def test_the_usual_wrappings_are_read(text):
    assert parse_reply(text, 5) == ParsedAnswer("open the drawer", (2, 5))


@pytest.mark.parametrize(
    "text",
    [
        "open the drawer",
        "",
        ANSWER[:-9],
        "[1]",
        "[" * 15_000,
        "{" * 30_000,
        '{"current_primitive": ""}',
        '{"current_primitive": 3}',
        '{"current_primitive": "\\u001b[2J"}',
        '{"current_primitive": "go", "keyframe_positions": [true]}',
        format_reply("x" * 201, []),
    ],
    ids=lambda text: text[:30],
)
def test_anything_else_is_no_answer(text):
    with pytest.raises(AnswerError):
        parse_reply(text, 5)
