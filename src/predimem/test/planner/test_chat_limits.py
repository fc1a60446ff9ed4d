"""A chat server's limits on context and images, and a run's budget."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from predimem.core.errors import InputError, PrediMemError
from predimem.core.protocols import Query
from predimem.core.usage import VARIABLE, counting
from predimem.planner.chat.address import parse_address
from predimem.planner.chat.client import ChatServerError
from predimem.planner.chat.segmenter import Segmenter
from predimem.runtime.registry import find_planner
from support.chat_server import FRAMES, GOOD, QUERY, Server, completion


def parts_of(handler):
    return handler.server.requests[-1]["messages"][-1]["content"]


def size(parts, image):
    return sum(len(part["text"].split()) if "text" in part else image for part in parts)


def ollama(context):
    """As `chatPrompt` in its server/prompt.go: the system's text and the last part stay, and an image counts as 768."""

    def reply(handler):
        parts = parts_of(handler)
        while len(parts) > 1 and 90 + size(parts, 768) > context:
            parts = parts[1:]
        handler.answer(200, GOOD[1] | {"usage": {"prompt_tokens": 90 + size(parts, 66)}})

    return reply


def growing(url):
    """The queries of a warm-up and an episode, in turn."""
    planner = find_planner(url).load()
    planner.plan(Query("pick up the object", [], FRAMES[:5]))
    planner.plan(Query("Pour twice.", [], FRAMES[:1]))
    for kept in range(6):
        planner.plan(Query("Pour twice.", FRAMES[:kept], FRAMES[5:]))


@pytest.mark.parametrize(
    ("context", "words"),
    [
        (2048, "5 images.*fewer cameras"),
        (4096, "6 images.*fewer cameras"),
        (8 * 768 + 200, "8 images.*--memory-capacity 2"),  # only the instruction is lost
        (7168, "10 images.*--memory-capacity 4"),
    ],
)
def test_a_server_that_drops_the_instruction_is_found_out_at_the_first_such_call(context, words):
    with Server(ollama(context)) as server, pytest.raises(ChatServerError, match=f"drops the start.*{words}"):
        growing(server.url)


@pytest.mark.parametrize(
    ("reply", "probes"), [(ollama(32768), 2), ((200, GOOD[1] | {"usage": {"prompt_tokens": 7}}), 1)]
)
def test_a_server_that_reads_all_is_asked_no_more_than_that_after_its_first_call(reply, probes):
    with Server(reply) as server:
        growing(server.url)
    assert len(server.requests) == 8 + probes


@pytest.mark.parametrize(
    "message",
    [
        "At most 8 image(s) may be provided in one prompt. (parameter=image)",
        "This model's maximum context length is 2048 tokens. However, your request has 1900 plus 256 'max_tokens'.",
        "The decoder prompt (length 2100) is longer than the maximum model length of 2048.",
        "request (2100 tokens) exceeds the available context size (2048 tokens), try increasing it",
    ],
)
def test_a_bank_that_outgrows_the_server_names_the_capacity_that_fits(message):
    def limited(handler):
        fits = sum("image_url" in part for part in parts_of(handler)) <= 8
        handler.answer(*(GOOD if fits else (400, {"error": {"message": message}})))

    with Server(limited) as server, pytest.raises(ChatServerError, match=r"had 9 images.*--memory-capacity 3$"):
        growing(server.url)
    assert all("max_tokens" in request for request in server.requests)


def test_a_served_planners_bank_stays_within_the_images_that_vllm_takes():
    assert find_planner("http://127.0.0.1:1/v1?cameras=a,b,c").describe().spec.capacity == 999 // 3 - 5


USAGE = {
    "prompt_tokens": 90,
    "completion_tokens": 4,
    "total_tokens": 100,
    "prompt_tokens_details": {"cached_tokens": 64},
}


def spend(url):
    planner = find_planner(url).load()
    with pytest.raises(PrediMemError, match="spent its budget"):
        list(map(planner.plan, [QUERY] * 99))


@pytest.mark.parametrize(("budget", "clients"), [("call_budget=20", 4), ("token_budget=1901", 1)])
def test_a_budget_is_the_whole_runs_and_what_was_spent_is_said(budget, clients):
    said = []
    with Server((200, GOOD[1] | {"usage": USAGE})) as server, counting(said.append), ThreadPoolExecutor() as pool:
        list(pool.map(spend, [f"{server.url}?{budget}"] * clients))
        file = os.environ[VARIABLE]
    assert (len(server.requests), os.path.exists(file)) == (20, False)  # noqa: PTH110
    assert said == ["planner's server: 20 calls, 2,000 tokens (1,800 read, 1,280 of them cached; 200 written)"]


def test_a_budget_that_cannot_be_kept_is_refused(monkeypatch):
    with Server(GOOD) as server:
        with pytest.raises(InputError, match="reports no tokens"):
            find_planner(f"{server.url}?token_budget=9").load().plan(QUERY)
        monkeypatch.setenv(VARIABLE, "")
        with pytest.raises(InputError, match="cannot share a budget"):
            find_planner(f"{server.url}?call_budget=9").load()
    assert len(server.requests) == 1


def test_a_recording_is_shown_in_smaller_parts_to_a_server_that_takes_few_images():
    def limited(handler):
        fits = sum("image_url" in part for part in parts_of(handler)) <= 4
        answer = completion('{"subtasks": [{"frame": 2, "subtask": "pour"}]}')
        handler.answer(*(answer if fits else (400, {"error": {"message": "Too many images provided"}})))

    with Server(limited) as server:
        assert list(Segmenter(parse_address(server.url), 60, ()).segment("Pour.", FRAMES[:7])) == [1, 3, 5]
