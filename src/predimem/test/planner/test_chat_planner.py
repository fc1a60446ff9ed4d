"""The planner behind a chat server, over real sockets. The last test needs a real server."""

import base64
import contextlib
import json
import os
import socket
import threading
import time
from dataclasses import replace

import pytest

from predimem.core.errors import AnswerError, InputError
from predimem.core.images import decode_compressed
from predimem.core.notes import Note
from predimem.core.protocols import Answer, Nomination, Query
from predimem.planner.answer import format_reply
from predimem.planner.calibration import CALIBRATION
from predimem.planner.chat.briefing import OfferedPlanner
from predimem.planner.chat.client import ChatServerError
from predimem.planner.checkpoint import READER
from predimem.runtime.registry import find_planner
from support.chat_server import FRAMES, GOOD, QUERY, Server, completion

KEY = "sk-0123456789abcdef"
FULL = 500, {"error": {"message": "CUDA out of memory"}}


def test_a_request_has_the_frames_in_order_the_schema_and_the_key(monkeypatch):
    monkeypatch.setenv("PREDIMEM_PLANNER_KEY", KEY)
    with Server(GOOD) as server:
        assert find_planner(server.url).load().plan(QUERY) == Answer("pour", (Nomination(3),))
    (request,) = server.requests
    urls = [part["image_url"]["url"] for part in request["messages"][1]["content"] if "image_url" in part]
    pictures = [decode_compressed(base64.b64decode(url.partition(",")[2])) for url in urls]
    assert [picture[0, 0].tolist() for picture in pictures] == [[25 * n, 0, 9] for n in (0, 2, 3, 4, 5, 6)]
    schema = request["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["keyframe_positions"]["items"]["enum"] == [1, 2, 3, 4, 5]
    assert (request["model"], request["temperature"], server.keys) == ("only", 0, [f"Bearer {KEY}"])


def test_a_request_begins_as_the_last_one_did_while_the_bank_grows():
    with Server(GOOD) as server:
        planner = find_planner(server.url).load()
        planner.plan(Query("Pour twice.", FRAMES[:2], FRAMES[2:7]))
        planner.plan(Query("Pour twice.", FRAMES[:3], FRAMES[5:]))
    first, second = (request["messages"] for request in server.requests)
    assert (first[0], first[1]["content"][:5]) == (second[0], second[1]["content"][:5])


def test_frames_of_two_episodes_that_share_a_number_are_each_sent_as_they_are():
    other = replace(FRAMES[1], episode="another", number=0)
    with Server(GOOD) as server:
        find_planner(server.url).load().plan(Query("Pour twice.", [other], FRAMES[:2]))
    kept, first, second = (part for part in server.requests[0]["messages"][1]["content"] if "image_url" in part)
    assert kept == second != first


def test_a_manifest_gives_the_memory_the_cameras_and_all_that_may_be_answered(tmp_path):
    (tmp_path / "predimem.json").write_text('{"subtasks": ["pour", "done"], "spec": {"window": 3}}')
    with Server(completion(format_reply("done", [])), completion(format_reply("dance", []))) as server:
        url = f"{server.url}?manifest={tmp_path}&model=m"
        assert (find_planner(url).describe().spec.window, find_planner(url).describe().name) == (
            3,
            f"m at {server.url}",
        )
        planner = find_planner(url).load()
        for _ in range(2):
            with pytest.raises(AnswerError, match="may not answer"):
                planner.plan(Query("Pour.", [], FRAMES[:3], frozenset({"done"})))
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["current_primitive"]["enum"] == ["pour"]


def test_passing_trouble_is_retried():
    def hang_up(handler):
        handler.close_connection = True

    with Server((503, {"error": "loading"}), hang_up, (429, b"slow down"), GOOD) as server:
        assert find_planner(server.url).load().plan(QUERY).subtask == "pour"
    assert len(server.requests) == 4


def test_the_first_call_waits_for_a_server_that_starts_late():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with contextlib.ExitStack() as stack:
        late = threading.Timer(0.4, lambda: stack.enter_context(Server(GOOD, port=port)))
        late.start()
        assert find_planner(f"http://127.0.0.1:{port}?timeout=0.1").load().plan(QUERY).subtask == "pour"
        late.join()


@pytest.mark.parametrize("stall", [lambda h: h.server.over.wait(), lambda h: h.answer(*GOOD, pause=0.2)])
def test_a_silent_or_trickling_server_meets_the_deadline_and_its_late_reply_is_never_read(stall):
    with Server(GOOD, stall, completion(format_reply("stir", []))) as server:
        planner = find_planner(f"{server.url}?timeout=1").load()
        planner.plan(QUERY)
        with pytest.raises(ChatServerError, match="did not answer in time"):
            planner.plan(QUERY)
        assert planner.plan(QUERY).subtask == "stir"


def test_a_retry_that_meets_the_deadline_still_names_the_servers_fault():
    with Server(GOOD, FULL, lambda h: h.server.over.wait()) as server:
        planner = find_planner(f"{server.url}?timeout=3").load()
        planner.plan(QUERY)
        with pytest.raises(ChatServerError, match=r"did not answer in time.*500: 'CUDA out of memory'"):
            planner.plan(QUERY)


def test_parameters_that_a_hosted_model_refuses_are_replaced():
    refusals = [(400, {"error": {"message": "unsupported", "param": name}}) for name in ("max_tokens", "temperature")]
    with Server(*refusals, GOOD) as server:
        planner = find_planner(server.url).load()
        planner.plan(QUERY)
        planner.plan(QUERY)
    assert len(server.requests) == 4
    assert server.requests[-1].keys() == {"model", "max_completion_tokens", "messages", "response_format"}


@pytest.mark.parametrize(
    "error",
    [
        {"message": "invalid temperature: only 1 is allowed for this model", "type": "invalid_request_error"},
        {"message": f"litellm.BadRequestError: {'.' * 300} `temperature` is deprecated for this model.", "param": None},
    ],
    ids=["Kimi", "LiteLLM"],
)
def test_a_parameter_that_only_the_message_names_is_dropped(error):
    with Server((400, {"error": error}), GOOD) as server:
        assert find_planner(server.url).load().plan(QUERY).subtask == "pour"
    assert ["temperature" in request for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, reasoning_content=format_reply("pour", [2])),
        completion("", reasoning=format_reply("pour", [2])),
        completion(format_reply("pour", [2]), reasoning=format_reply("stir", [])),
        completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": format_reply("pour", [2])}]),
        completion(f"<think>{'Hm. ' * 6000}</think>{format_reply('pour', [2])}"),
    ],
)
def test_an_answer_is_found_wherever_the_server_has_put_it_and_after_an_empty_reply(reply):
    with Server(completion(None), reply) as server:
        assert find_planner(server.url).load().plan(QUERY) == Answer("pour", (Nomination(3),))


def openai_reasoner(handler):
    """Its thoughts are hidden, and count against max_completion_tokens."""
    request = handler.server.requests[-1]
    if "max_tokens" in request:
        return handler.answer(400, {"error": {"message": "Unsupported parameter", "param": "max_tokens"}})
    needed = 40 if request.get("reasoning_effort") == "none" else 900
    return handler.answer(
        *(GOOD if request.get("max_completion_tokens", needed) >= needed else completion("", "length"))
    )


def test_a_reasoning_model_gets_the_room_that_it_needs_unless_the_url_limits_it():
    with Server(openai_reasoner) as server:
        planner = find_planner(server.url).load()
        assert planner.plan(QUERY) == planner.plan(QUERY) == Answer("pour", (Nomination(3),))
        assert len(server.requests) == 4
        with pytest.raises(ChatServerError, match="cut its reply off at 300 tokens"):
            find_planner(f"{server.url}?tokens=300").load().plan(QUERY)
        url = f'{server.url}?tokens=300&reasoning_effort=none&chat_template_kwargs={{"enable_thinking":false}}'
        assert find_planner(url).load().plan(QUERY).subtask == "pour"
    assert server.requests[-1]["chat_template_kwargs"] == {"enable_thinking": False}
    assert find_planner(url).describe().name != find_planner(server.url).describe().name


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (completion(f"Sure! My key is {KEY}."), AnswerError, "not an answer: 'Sure"),
        (completion(None, refusal="I cannot"), AnswerError, "refused: 'I cannot'"),
        (completion('{"current_primitive": "' + "po " * 250, "length"), AnswerError, "does not end"),
        (completion(None), ChatServerError, "an empty reply"),
        (completion(" \n"), ChatServerError, "an empty reply"),
        (completion("<think>Hm.</think>\n"), ChatServerError, "only reasoning, '<think>Hm."),
        (completion("", reasoning=f"Is it {KEY}?"), ChatServerError, "only reasoning, 'Is it"),
        (completion('{"current_primitive": "po', "length"), ChatServerError, "cut its reply off at its own limit"),
        (completion(None, "length", reasoning=format_reply("pour", [])), ChatServerError, "cut its reply off"),
        (completion('{"current', "abort"), ChatServerError, r"broke its reply off \(abort"),
        ((200, b"<html>"), ChatServerError, "not JSON"),
        ((200, b""), ChatServerError, "not JSON"),
        ((200, {"choices": []}), ChatServerError, "no completion"),
        ((200, b" " * (2 << 20)), ChatServerError, "more than the limit"),
        ((401, {"error": {"message": f"bad key {KEY}"}}), ChatServerError, "put its key in PREDIMEM_PLANNER_KEY"),
        ((400, {"error": {"message": f"{KEY}\nmay send 1 image"}}), ChatServerError, "may send 1 image"),
        (lambda h: h.answer(*FULL, retry_after=3600), ChatServerError, "500: 'CUDA out of memory'"),
        ((307, b""), ChatServerError, "answered 307"),
    ],
)
def test_a_bad_reply_is_one_line_without_the_key(monkeypatch, reply, kind, cause):
    monkeypatch.setenv("PREDIMEM_PLANNER_KEY", KEY)
    with Server(reply) as server, pytest.raises(kind, match=cause) as caught:
        find_planner(f"{server.url}?timeout=60").load().plan(QUERY)
    assert KEY not in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"https://host/v1?api_key={KEY}", "put it in PREDIMEM_PLANNER_KEY"),
        (f"https://me:{KEY}@host/v1", "put it in PREDIMEM_PLANNER_KEY"),
        ("ws://host:8000", "must look like http"),
        ("http://host:port/v1", "bad host or port"),
        ("http://host/v1?modle=a", "did you mean 'model'"),
        ("http://host/v1?chat_template_kwargs=no", "chat_template_kwargs: Invalid JSON"),
        ("http://host/v1?manifest=/nowhere", "cannot read the planner's manifest"),
    ],
)
def test_a_bad_url_is_refused_without_a_request(url, cause):
    with pytest.raises(InputError, match=cause) as caught:
        find_planner(url).describe()
    assert KEY not in str(caught.value)


def test_a_server_with_several_models_needs_a_choice():
    with Server(GOOD, models=("a", "b")) as server, pytest.raises(InputError, match=r"'a', 'b'.*\?model="):
        find_planner(server.url).load().plan(QUERY)


@pytest.mark.skipif("PREDIMEM_TEST_CHAT_URL" not in os.environ, reason="set PREDIMEM_TEST_CHAT_URL to a real server's")
def test_a_real_server_keeps_to_the_schema(tmp_path):
    (tmp_path / "predimem.json").write_text('{"subtasks": ["pick up the cup", "watch", "done"]}')
    planner = find_planner(f"{os.environ['PREDIMEM_TEST_CHAT_URL']}?manifest={tmp_path}&timeout=600").load()
    for bank in (FRAMES[:1], FRAMES[:2]):
        began = time.monotonic()
        answer = planner.plan(Query("Pick up the cup.", bank, FRAMES[len(bank) + 3 :][:2], frozenset({"done"})))
        print(answer, f"{time.monotonic() - began:.1f} s")
        assert answer.subtask in ("pick up the cup", "watch")
        assert all(nomination.frame > len(bank) for nomination in answer.nominations)


def test_a_served_model_reads_notes_after_the_bank_and_answers_with_changes(tmp_path):
    (tmp_path / "predimem.json").write_text('{"trained_with": "notes"}')
    query = replace(QUERY, notes=[Note("butter", "tray"), Note("pours", "37", 0, 700)], ages=[65], subtask="pour")
    good = completion(format_reply("pour", [], "Done", ["Pours: +1"]))
    with Server(good, completion(format_reply("pour", [], "done", ["no colon"]))) as server:
        planner = find_planner(f"{server.url}?manifest={tmp_path}").load()
        assert planner.plan(query) == Answer("pour", (), "done", ("pours: +1",))
        with pytest.raises(AnswerError, match="not an answer"):
            planner.plan(replace(query, ages=[130]))
    first, second = (request["messages"][-1]["content"] for request in server.requests)
    assert first[:2] == second[:2]
    assert first[2]["text"].endswith(
        "keyframes: (1 min)\nNotes:\n- butter: tray (before this task)\n- pours: 37 (10 min)\nLast subtask: pour"
        "\nNewest frames:"
    )
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["required"][2:] == ["status", "notes"]


def text_of(request):
    return "".join(part.get("text", " [picture]") for part in request["messages"][-1]["content"])


def test_an_untrained_model_is_told_the_subtasks_the_notes_and_each_frames_age():
    noted = replace(QUERY, notes=[Note("pours", "1", 0, 2)], ages=[65], subtask="pour")
    with Server(GOOD, GOOD, completion(format_reply("dance", []))) as server:
        source = find_planner(server.url)
        planner = OfferedPlanner(source.load(), ["pour", "done", "lift", "pour"])
        assert planner.plan(noted) == planner.plan(QUERY) == Answer("pour", (Nomination(3),))
        with pytest.raises(AnswerError, match="may not answer"):
            planner.plan(QUERY)
    with_notes, without = map(text_of, server.requests[:2])
    assert (source.memory(None), source.memory("keyframes")) == ("notes", "keyframes")
    assert (
        "\n- lift\n- pour\n- watch\n- done\nKeyframe 1: [picture]\nKeyframe 1 is 65 s old.\nNotes:\n- pours: 1 (2 s)"
        "\nLast subtask: pour\nNewest frames:\nPosition 1, 0.8 s ago: [picture]\n"
    ) in with_notes
    assert "Keyframe 1 is 1 s old.\nNewest frames:" in without
    assert without.endswith("Position 4, 0.2 s ago: [picture]\nPosition 5, now: [picture]")


@pytest.mark.parametrize("manifest", [{"tasks": ["pour"]}, {"prompt": {}}, {"trained_with": "keyframes"}])
def test_a_trained_model_gets_its_own_prompt_and_no_more(tmp_path, manifest):
    (tmp_path / "predimem.json").write_text(json.dumps(manifest))
    with Server(GOOD) as server:
        source = find_planner(f"{server.url}?manifest={tmp_path}")
        assert source.load().plan(replace(QUERY, subtasks=["lift"])).subtask == "pour"
    assert source.memory(None) == "keyframes"
    assert text_of(server.requests[0]) == f"Task: Pour twice.\nKeyframes: [picture]\nNewest frames:{' [picture]' * 5}"


def test_a_served_checkpoint_has_its_instruction_reader_and_its_doubts(tmp_path):
    from predimem.planner.instruction_reader import RESERVED, InstructionReader, ReaderNetwork, Taught

    taught = Taught(paraphrases={"Pour twice.": ()}, vocabulary=RESERVED)
    network = ReaderNetwork(taught)
    network.meanings.bias.data[0] = 1000  # so it knows only other spellings of the same words
    InstructionReader(taught, network).save(tmp_path / READER)
    (tmp_path / "predimem.json").write_text('{"tasks": ["pour"]}')
    scenes = [{"task": "pour", "instructions": ["Pour twice."], "views": {}}]
    (tmp_path / CALIBRATION).write_text(json.dumps({"cameras": {}, "scenes": scenes}))
    with Server(GOOD) as server:
        planner = find_planner(f"{server.url}?manifest={tmp_path}/predimem.json").load()
        assert planner.plan(replace(QUERY, instruction="POUR two times!")).doubt is None
        assert planner.plan(replace(QUERY, instruction="Do not move.")).doubt.kind == "instruction"
    assert text_of(server.requests[0]).startswith("Task: Pour twice.\n")
