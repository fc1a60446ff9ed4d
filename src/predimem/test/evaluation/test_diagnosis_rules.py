"""The trace's format, and the rules for causes at their borders. Planted faults are in predimem_cli's tests."""

import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame
from predimem.core.protocols import Answer
from predimem.core.settings import MemorySpec, Settings
from predimem.evaluation.diagnosis.ablation import ablate
from predimem.evaluation.diagnosis.causes import diagnose, fates
from predimem.evaluation.folder import crashed
from predimem.evaluation.results import Method
from predimem.monitor.result import Decision, Event
from predimem.runtime.trace import PLANNER, Call, Due, Keep, Script, States, Trace, TraceWriter, read_trace
from support import SAMPLES, toy_robot

SAMPLE = SAMPLES / "v1.trace"
METHOD = Method(
    planner=ModelInfo(name="p"), policy=ModelInfo(name="skills", reads_state=True), settings=Settings(), profile="x"
)
CALL = Call(seconds=0, seen=0, recent=(0,), subtask="a")


def episode(answers, due="0a", *, outcome="timeout", bank=None, nominated=(), events=()):
    """One letter for each second's call, and `!` for a malformed one. `due` is as in "0a 5b"; the script is a to d."""
    changes = [(int(change[:-1]), change[-1]) for change in due.split()]
    steps = np.maximum.accumulate(["abcd".index(text) for _, text in changes]).tolist()
    trace = Trace(script=Script(fact="", subtasks=(*"abcd", "done")), keep=[Keep(seconds=t) for t, _ in changes])
    trace.due = [Due(seconds=t, subtask=text, step=step) for (t, text), step in zip(changes, steps, strict=True)]
    for second, text in enumerate(answers):
        recent = tuple(range(max(0, 5 * second - 4), 5 * second + 1))
        kept = tuple(frame for frame in ([5 * t for t, _ in changes] if bank is None else bank) if frame < recent[0])
        said = {"problem": "bad", "malformed": True} if text == "!" else {"subtask": text}
        nominations = tuple((frame, 1) for frame in nominated if frame in recent)
        trace.add(Call(seconds=second, seen=second, keyframes=kept, recent=recent, nominations=nominations, **said))
    firsts = {step: due.seconds for due, step in reversed(list(zip(trace.due, steps, strict=True))) if step}
    stages = [Event(seconds=seconds, kind="stage", text="abcd"[step - 1]) for step, seconds in firsts.items()]
    told = sorted([*stages, *events], key=lambda event: event.seconds)
    facts = {
        "outcome": outcome,
        "seconds": len(answers),
        "subtasks": tuple(answers),
        "decisions": tuple(Decision(frame=c.recent[-1], subtask=c.subtask) for c in trace.calls if c.subtask),
        "events": tuple(told),
        "assisted": any(event.kind == "correction" for event in told),
    }
    return crashed(("t", 0), "the end").model_copy(update=facts), trace


def first_cause(*arguments, method=METHOD, **options):
    finding = diagnose(*episode(*arguments, **options), method)[0]
    return finding.cause, finding.call


@pytest.mark.parametrize(
    ("answers", "due", "expected"),
    [
        ("adaaabbbdddd", "0a 5b", ("memory_misread", 9)),  # the first slip was got over
        ("aaaaabbdbbbb", "0a 5b", ("memory_misread", 8)),  # right again, but no stage followed
        ("aaabbbbbdddd", "0a 5b", ("memory_misread", 9)),  # early, and the oracle came to agree
        ("dddd", "0a", ("window_misread", 1)),  # there was no memory yet
        ("aaaaabbccccc", "0a 5b", ("switched_early", 8)),
        ("aaaaaccccccc", "0a 5b", ("memory_misread", 6)),  # it skipped a step, and never began it
        ("aaaaaaaaaaaa", "0a 5b", ("switched_late", 6)),
        ("aaaaaaaddddd", "0a 5b", ("memory_misread", 8)),  # two calls late is no slip
        ("a" * 10 + "b" * 17, "0a 5b", ("policy_failed", None)),  # late, and then the policy had its chance
        ("a" * 17 + "bbbb", "0a", ("policy_failed", None)),  # the planner lost patience with a stalled policy
        ("aaaaabbbbbbb", "0a 5b 8a", ("policy_failed", None)),  # a drop, which the planner then overlooked
        ("aaaaabbaabbdddd", "0a 5b 7a 9b", ("memory_misread", 12)),  # a drop that was made good
        ("aaaaabbaabbb", "0a 5b 7a 9b", ("policy_failed", None)),  # which cost the time
        ("aaaaabb!!!!!", "0a 5b", ("fault", 8)),
        ("a!!!abbbdddd", "0a 5b", ("memory_misread", 9)),
        ("a" * 10 + "bbccc", "0a 3b 12c", ("switched_late", 4)),  # got over, at the cost of half the time
        ("aaaaabbbbbbc", "0a 5b", ("policy_failed", None)),  # too late in the day to matter
    ],
)
def test_the_first_slip_that_stands_is_the_cause(answers, due, expected):
    assert first_cause(answers, due) == expected


@pytest.mark.parametrize(
    ("bank", "cause"),
    [([0, 25], "memory_misread"), ([4, 21], "memory_misread"), ([0, 19], "keyframe_missed"), ([25], "keyframe_missed")],
)
def test_a_keyframe_within_a_second_of_the_oracles_counts(bank, cause):
    assert first_cause("aaaaabbbdddd", "0a 5b", bank=bank) == (cause, 9)


def test_a_missing_keyframe_explains_lateness_but_not_haste():
    assert first_cause("aaaaaaaaaaaa", "0a 5b", bank=[]) == ("keyframe_missed", 6)
    assert first_cause("aaaaabbccccc", "0a 5b", bank=[]) == ("switched_early", 8)


def test_one_keyframe_does_not_stand_for_two_events():
    (finding,) = diagnose(*episode("aaaaabccaaaa", "0a 5b 6c", bank=[0, 29], nominated=[0, 25, 29]), METHOD)
    assert finding.missing == (25,)
    assert "did not hold what it nominated near frame 25." in finding.explanation


def test_a_full_bank_is_named_with_its_capacity():
    method = METHOD.model_copy(update={"settings": Settings(spec=MemorySpec(capacity=1))})
    (finding,) = diagnose(*episode("aaaaabbbdddd", "0a 5b", bank=[0], nominated=[0, 25]), method)
    assert finding.explanation.endswith("near frame 25: it was full, at its capacity of 1.")


def test_a_silent_planner_is_a_fault_and_not_the_policys_failure():
    result, trace = episode("aaa", events=[Event(seconds=6, kind="hold", text="the subtask has expired")])
    assert [f.cause for f in diagnose(result.model_copy(update={"seconds": 40}), trace, METHOD)] == ["fault"]


def test_nothing_is_guessed():
    result, trace = episode("aaaaaddd")
    assert [f.cause for f in diagnose(result, Trace(calls=trace.calls), METHOD)] == ["unknown"]
    assert not diagnose(result.model_copy(update={"outcome": "unjudged"}), trace, METHOD)
    learned = METHOD.model_copy(update={"policy": ModelInfo(name="pi")})
    assert first_cause("xxxxyyyy", method=learned)[0] == "unknown"
    assert first_cause("AAAAddddd", method=learned) == ("memory_misread", 5)
    helped = [Event(seconds=3, kind="correction", text="a")]
    assert first_cause("aaaaaddd", events=helped)[0] == "unknown"


def test_an_answer_that_the_monitor_never_heard_is_dropped_and_blames_nobody():
    result, trace = episode("a!ad", outcome="violation")
    result = result.model_copy(update={"decisions": result.decisions[:-1]})
    assert fates(trace.calls, result) == ["sent", "malformed", "sent", "dropped"]
    assert diagnose(result, trace, METHOD)[0].cause == "policy_failed"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("abcd!", max_size=25), st.sampled_from(["0a", "0a 5b", "0a 2b 4a 6b 9c"]), st.booleans())
def test_every_failure_has_a_cause_and_a_planner_is_blamed_only_for_a_wrong_answer(answers, due, timed_out):
    result, trace = episode(answers, due, outcome="timeout" if timed_out else "violation")
    findings = diagnose(result, trace, METHOD)
    assert findings
    for finding in findings:
        if finding.cause not in ("policy_failed", "fault"):
            assert answers[finding.call - 1] == finding.answered != finding.expected


@pytest.mark.parametrize(("needed", "expected"), [({3}, [(3,)]), ({3, 5}, [(3, 5)]), ({9}, [])])
def test_leaving_keyframes_out_finds_the_one_or_the_neighbours_that_an_answer_rests_on(needed, expected):
    class Planner:
        def reset(self):
            pass

        def plan(self, query):
            return Answer("seen" if needed & {frame.number for frame in query.keyframes} else "unseen")

    call, frames = CALL.model_copy(update={"keyframes": (1, 3, 5, 7)}), {n: Frame("e", 0, n, {}) for n in range(10)}
    found = ablate(Planner(), "", 1, call, frames=frames, missing=[9])
    assert [change.without for change in found.changes] == expected
    assert (found.without_bank, found.with_missing) == ("unseen", "seen")


def test_ablation_names_the_note_that_a_decision_rested_on():
    planner = toy_robot.Script(
        lambda query: next((note.value for note in query.notes if note.key == "butter"), "search")
    )
    shown = {"keyframes": (1, 3), "ages": (4, 2), "notes": (("jam: pan", 1, 4), ("butter: tray", -1, None))}
    frames = {n: Frame("e", 0, n, {}) for n in range(10)}
    found = ablate(planner, "", 1, CALL.model_copy(update=shown), frames=frames)
    assert [(change.without, change.answer) for change in found.notes] == [("butter: tray", "search")]
    assert (found.again, found.changes, planner.queries[1].ages) == ("tray", (), (4, 2))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(arrays(np.float64, st.tuples(st.integers(1, 6), st.integers(1, 6))))
def test_states_come_back_bit_for_bit(values):
    back = States.pack({2 * number: row for number, row in enumerate(values)}).unpack()
    assert list(back) == list(range(0, 2 * len(values), 2))
    assert np.array(list(back.values())).tobytes() == values.tobytes()


def test_a_restarted_writer_goes_on_after_half_a_line(tmp_path):
    TraceWriter(tmp_path, PLANNER)("e", CALL)
    path = tmp_path / f"e{PLANNER}"
    path.write_bytes(path.read_bytes() + b'{"call":{"sec')
    TraceWriter(tmp_path, PLANNER)("e", CALL)
    trace = read_trace([path])
    assert (trace.calls, trace.damaged) == ([CALL, CALL], 1)
    TraceWriter(path / "not a folder", PLANNER)("e", CALL)  # which must not end an episode


def test_a_version_1_trace_opens_and_a_later_one_asks_for_an_upgrade(tmp_path):
    trace = read_trace([SAMPLE])
    assert (trace.script.subtasks, trace.due[1].step, len(trace.keep)) == (("open the top drawer", "done"), 1, 2)
    assert [call.output for call in trace.calls] == ["", "I think"]
    assert trace.calls[0].nominations == ((0, 0.75),)
    assert (trace.states.unpack()[1].tolist(), trace.damaged) == ([0.2, 1.0, -3.5], 0)
    later = tmp_path / "x.trace.gz"
    later.write_bytes(gzip.compress(SAMPLE.read_bytes().replace(b'"version": 1', b'"version": 2')))
    with pytest.raises(InputError, match="upgrade"):
        read_trace([later])
