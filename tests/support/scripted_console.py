"""A console with its real server, and a script in place of the graph."""

import contextlib
import time
from concurrent.futures import Future

import numpy as np

from predimem.core.errors import RefusedError
from predimem.core.images import encode_jpeg
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, Signals, Span
from predimem.monitor.status import EpisodeStatus, GraphSetup, GraphStatus
from predimem_console.access import Access
from predimem_console.live_page import LivePage
from predimem_console.operator_requests import OperatorRequests
from predimem_console.pictures import CameraCache, CameraPicture
from predimem_console.state import ConsoleState, Headline, SafetyStatus
from predimem_console.web import serving

FOREVER = 1e12  # what is heard at this time never grows old
SUBTASKS = (Span(start=0, subtask="open it"), Span(start=4, subtask="shut it"), Span(start=8, subtask="done"))


def graph_status(world="robot", *, running=None, history=(), waiting="", **setup):
    usual = dict.fromkeys(("clock", "profile", "planner", "policy", "memory"), "x")
    usual |= {"teleoperate": False, "direct": False, "cameras": {"eye": "/eye"}}
    episode = None
    if running is not None:
        blank = dict.fromkeys(("planned", "correction", "hold", "outcome", "reason"), "")
        blank |= {"episode": "e", "task": "arena/04", "seed": 0, "instruction": "Go.", "phase": "running", "seconds": 1}
        episode = EpisodeStatus(**blank | {"routine": False, "stages": (), "finished": 0, "assisted": False} | running)
    return GraphStatus(
        setup=GraphSetup(world=world, **usual | setup), episode=episode, history=history, waiting=waiting
    )


def safety(state="disarmed", reason="because", blocker=""):
    return SafetyStatus(state=state, reason=reason, blocker=blocker)


class ScriptedConsole:
    """It is also the `GraphServices`. A request's answer is `answers[its name]`: a text, an error, or a future."""

    def __init__(self, clock=time.monotonic):
        self.asked, self.stops, self.answers = [], 0, {"stop": "stopping"}
        self.picture, self.taken, self.decoded = None, 0, 0
        self.state = ConsoleState(Headline("warn", "No graph"), lambda: {"arena/04": "Drawers"})
        self.requests = OperatorRequests(self.state, self, clock)
        self.live = LivePage(self.state, self.requests, CameraCache(self._take))

    def say(self, now=FOREVER, **words):
        for name, word in words.items():
            getattr(self.state, name).hear(word.model_dump_json(), now)

    def shoot(self, colour, published=None):
        def load():
            self.decoded += 1
            return np.full((48, 64, 3), colour, np.uint8)

        self.picture = CameraPicture(time.monotonic() if published is None else published, 64, load)

    def did(self, name):
        return [request for request in self.asked if request.do == name]

    def stop(self):
        self.stops += 1

    def ask(self, request):
        self.asked.append(request)
        answer, call = self.answers.get(request.do, ""), Future()
        if isinstance(answer, Future):
            return answer
        call.set_exception(answer) if isinstance(answer, RefusedError) else call.set_result(answer)
        return call

    def _take(self, camera):
        self.taken += 1
        return self.picture

    @contextlib.contextmanager
    def served(self, token="", port=0):
        with serving(self.live.site, Access(token=token), port) as self.port:
            self.url = f"http://127.0.0.1:{self.port}"
            yield self


def add_episode(folder, name="a", subtasks=SUBTASKS, keyframes=(0, 3, 7), period=0.2, frames=12):
    """Frame n is the grey 20 n."""
    info = EpisodeInfo(
        task="t",
        instruction="Open and shut.",
        labelled_by="operator" if subtasks else "",
        period=period,
        frames=frames,
        cameras=("eye",),
        joints=("j",),
        subtasks=subtasks,
        keyframes=keyframes,
    )
    times, none = period * np.arange(frames), np.zeros((frames, 0))
    jpegs = [encode_jpeg(np.full((12, 16, 3), 20 * number, np.uint8)) for number in range(frames)]
    path = folder / f"{name}.episode"
    write_episode(path, info, Signals(times, times[:, None], times[:, None], times, none, none), {"eye": jpegs})
    return path
