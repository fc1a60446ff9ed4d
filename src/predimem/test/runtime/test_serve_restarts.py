"""openpi's stock client repeats a task on one connection, and says nothing of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aloha_bringup.profiles import find_profile
from predimem.core.protocols import Answer, Nomination
from predimem.runtime.serve.requests import ClientRequest
from predimem.runtime.serve.restarts import RestartDetector
from support.openpi_server import Peer

Client = pytest.importorskip("openpi_client.websocket_client_policy").WebsocketClientPolicy

# openpi's client opens its connection outside a `with`.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

PROFILE = find_profile("cobot_magic_sim")
POSE = np.array([0.1, 1.0, -1.0, 0.2, 0.3, 0.4, 0.5] * 2)
REACH = np.array([1.2, 0.5, -0.4, 0, 0, 0, 0] + [0] * 7)
NOISE = np.random.default_rng(0)


def picture(out, item):
    """An arm that is `out` of 1 from its first pose, and an item in one of four places."""
    image = np.full((64, 64, 3), 60.0)
    image[: 8 + round(32 * out), :16] = 200
    image[48:, 16 * item : 16 * item + 16] = (220, 30, 30)
    return np.clip(image + NOISE.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def seen(out=0.0, item=0, **more):
    return {"state": POSE + out * REACH, "images": {"cam_high": picture(out, item)}, "prompt": "move it"} | more


class Mover:
    """Says `done` once its memory has shown the item in the last place."""

    def reset(self):
        pass

    def plan(self, query):
        there = [f.number for f in (*query.keyframes, *query.recent) if f.images["cam_high"][56, 56, 0] > 150]
        return Answer("done" if there else "move the item", tuple(map(Nomination, there[:1])))


@pytest.fixture
def planner():
    return Mover()


def reach(client, **more):
    replies = [client.infer(seen(out, **more)) for out in np.linspace(0, 1, 11)]
    assert [reply["new_episode"] for reply in replies[1:]] == [""] * 10
    return replies[0]


@pytest.mark.parametrize(
    ("last", "first", "sign"),
    [
        ([(1, 3)], (0, 0), "the arms moved after `done`"),
        ([(1, 3), (1.01, 3), (1.05, 3), (1, 3), (1, 3)], (1, 1), "the scene changed after `done`"),
        ([], (0, 1), "the arms jumped back"),
        ([(out, 1) for out in np.linspace(1, 0, 11)], (0, 0), "the scene jumped back"),
    ],
)
def test_a_repeated_task_starts_afresh_and_the_reply_says_why(start, last, first, sign):
    client = Client("127.0.0.1", start())
    assert reach(client)["new_episode"] == "a new connection"
    for out, item in last:
        reply = client.infer(seen(out, item))
        assert (reply["new_episode"], reply["done"]) == ("", item == 3)
    client.reset()
    reply = client.infer(seen(*first))
    assert sign in reply["new_episode"]
    assert (reply["subtask"], reply["frame"], reply["keyframes"]) == ("move the item", 0, [])


def test_a_client_that_names_its_episode_is_believed(start):
    client = Client("127.0.0.1", start())
    reach(client, episode_id=1)
    client.infer(seen(1, 3, episode_id=1))
    assert client.infer(seen(episode_id=1))["done"]
    assert client.infer(seen(episode_id=2))["new_episode"] == "another `episode_id`"


@pytest.mark.parametrize("sent_home", [False, True])
def test_a_client_that_seldom_asks_is_held_against_the_actions_that_it_got(start, stack, sent_home):
    goals = iter([1, 0 if sent_home else 1.2, 1])
    policy = Peer(lambda asked: {"actions": np.linspace(asked["state"], POSE + next(goals) * REACH, 20)})
    client = Client("127.0.0.1", start(stack.enter_context(policy)))
    frames = [client.infer(seen(out))["frame"] for out in (0, 1, 0)]
    assert frames == [0, 1, 2 if sent_home else 0]


@settings(max_examples=40)
@given(st.integers(1, 70), st.integers(0, 69), st.booleans())
def test_an_episode_that_keeps_returning_to_its_start_is_one_however_seldom_the_client_asks(stride, offset, timed):
    def request(tick):
        """Each 30 ticks the arm goes out and back, and rests. In turn it takes the item away and puts it back."""
        out = np.sin(np.pi * min(tick % 30, 20) / 20) ** 2
        images = {"cam_high": picture(out, (tick + 20) // 30 % 2)}
        return ClientRequest("move it", None, 0.2 * tick if timed else None, POSE + out * REACH, images, libero=False)

    first = offset % stride
    detector = RestartDetector(request(first), PROFILE)
    assert not any(detector.check(request(tick), "move the item", None) for tick in range(first + stride, 150, stride))


def test_a_pause_leaves_the_bank_of_a_served_client_as_it_was(start, planner):
    planner.plan = lambda query: Answer("move the item", (Nomination(query.recent[-1].number),))
    outs = list(np.linspace(0, 1, 9))

    def bank(pause):
        client = Client("127.0.0.1", start())
        replies = [client.infer(seen(out)) for out in [*outs[:6], *[outs[5]] * pause, *outs[6:], *outs[-2::-1]]]
        assert [reply["frame"] for reply in replies] == list(range(len(replies)))
        return [number - pause * (number > 5) for number in replies[-1]["keyframes"]]

    assert bank(40) == bank(0) == [0, 3, 6, 9, 12, 15]
