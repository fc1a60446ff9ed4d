"""A two-joint robot and scripted models, for testing the library without a simulator."""

import numpy as np

from predimem.core.images import encode_jpeg
from predimem.core.messages import Episode, Frame, Phase
from predimem.core.profile import load_profile
from predimem.core.protocols import Answer, Briefing, Progress
from predimem.core.units import to_ns
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, Signals, spans_of
from predimem.runtime.lockstep import run_episode
from support import SAMPLES

PROFILE = load_profile(SAMPLES / "profile-v1.yaml")
RED, BLUE, GREY = (220, 30, 30), (30, 30, 220), (128, 128, 128)
INSTRUCTION = "Watch the lamp, then name its colour."


def picture(colour):
    return np.full((32, 32, 3), colour, np.uint8)


def frame(number, colour=None, episode="e"):
    return Frame(
        episode, to_ns(0.2 * number), number, {"eye": picture(number * 67 % 256 if colour is None else colour)}
    )


def heartbeat(now=0, phase=Phase.RUNNING, episode="e"):
    return Episode(episode, now, 0, "go", phase)


class World:
    def reset(self, task, seed):
        self._joints = np.zeros(2)
        return Briefing("swing", 12.0)

    def step(self, targets, seconds):
        self._joints = targets

    def joints(self):
        return self._joints

    def render(self, camera):
        return picture(int(100 * abs(self._joints[0])))

    def state(self):
        return self._joints


class Referee:
    """The task is to swing past 0.5 rad, and never past 1.5."""

    finished = 0

    def update(self, state):
        swing = state.values[0]
        self.finished = max(self.finished, int(swing > 0.5))
        return Progress(("swing",), self.finished, "too far" if swing > 1.5 else "", swing > 0.5)


class Script:
    """A planner whose answer is a function of the query."""

    def __init__(self, answer):
        self._answer = answer
        self.queries = []

    def reset(self):
        pass

    def plan(self, query):
        self.queries.append(query)
        answer = self._answer(query)
        return answer if isinstance(answer, Answer) else Answer(answer)


class Swinger:
    """A policy for subtasks such as "to 0.8"."""

    def __init__(self):
        self.requests = []

    def reset(self):
        pass

    def act(self, request):
        self.requests.append(request)
        return np.tile([float(request.subtask.split()[-1]), 0.0], (40, 1))


def play(planner, policy=None, **options):
    return run_episode(World(), planner, policy or Swinger(), Referee(), profile=PROFILE, task="toy", seed=0, **options)


def lamp_story(seed):
    """A lamp flashes once, red or blue. Later, with nothing in view, the answer is its colour."""
    flash, (name, colour) = 2 + seed // 2 % 5, (("red", RED), ("blue", BLUE))[seed % 2]
    colours = [colour if flash <= number < flash + 2 else GREY for number in range(18)]
    return colours, ["watch" if number < flash else f"say {name}" for number in range(18)], flash


def write_lamp_episode(folder, seed, **changes):
    colours, subtasks, flash = lamp_story(seed % 1000)
    count = len(colours)
    fields = {
        "task": "toy/lamp",
        "seed": seed,
        "instruction": INSTRUCTION,
        "labelled_by": "construction",
        "period": 0.2,
        "frames": count,
        "cameras": ("eye",),
        "joints": PROFILE.joint_names,
        "facts": ("red", "blue"),
        "subtasks": spans_of(subtasks),
        "keyframes": (0, flash + 1),
    }
    times, still = 0.2 * np.arange(count), np.zeros((count, 2))
    facts = np.array([(colour == RED, colour == BLUE) for colour in colours], np.float64)
    path = folder / f"lamp-{seed:03d}.episode"
    jpegs = {"eye": [encode_jpeg(picture(colour)) for colour in colours]}
    info = EpisodeInfo(**fields | changes)
    joints = still[:, : len(info.joints)]
    write_episode(path, info, Signals(times, joints, joints, times, facts, still), jpegs)
    return path
