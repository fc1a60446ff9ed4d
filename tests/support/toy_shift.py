"""A toy stream of instructions that needs notes: a lamp to remember, look-alike lamps, and knocks to count."""

import numpy as np

from predimem.core.images import encode_jpeg
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, LaterInstruction, NoteLabel, Signals, spans_of
from support.toy_robot import BLUE, GREY, RED, picture

GREEN, BLACK = (30, 200, 30), (10, 10, 10)
LAMPS = {"red": RED, "blue": BLUE}
WATCH_LAMP, IGNORE_LAMP, NAME_LAMP = "Watch the lamp.", "Ignore the lamp.", "Name the colour that you watched."


class Job:
    """One instruction. `frames` yields each frame's colour, and acts on `told`. `due` is the right subtask."""

    def __init__(self, rng, kind, value, slips=0.2):
        self.rng, self.kind, self.value, self.slips = rng, kind, value, slips
        self.instruction = f"Knock {value} times." if kind == "knock" else kind
        self.told = self.due = "watch"
        self.knocks, self.said = 0, set()
        self.events = []  # of the newest frame: changes to the notes, or "failed"

    def frames(self):
        yield from self._knock() if self.kind == "knock" else self._lamp()
        self.due = "done"
        for _ in range(self.rng.integers(10, 16)):
            yield GREY

    @property
    def right(self):
        if self.kind == "knock":
            return self.knocks == self.value and self.told == "done"
        return self.told == "done" and self.said == ({f"say {self.value}"} if self.kind == NAME_LAMP else set())

    def _lamp(self):
        self.due = f"say {self.value}" if self.kind == NAME_LAMP else "watch"
        for frame in range(self.rng.integers(7, 15)):
            self.said |= {self.told} - {"watch", "done"} if frame > 5 else set()
            yield GREY
        self.due = "done"
        self.events += [f"lamp: {self.value}"] * (self.kind == WATCH_LAMP)
        yield from [GREEN if self.kind == NAME_LAMP else LAMPS[self.value]] * 3

    def _knock(self):
        self.due, waited = "knock", 0
        self.events.append(f"knocks left: {self.value}")
        while self.knocks < self.value and waited < 40:
            if self.told != "knock":
                waited += 1
                yield GREY
                continue
            for level in np.linspace(150, 250, self.rng.integers(6, 10)):
                yield (int(level),) * 3
            failed = self.rng.random() < self.slips
            self.knocks += not failed
            self.events.append("failed" if failed else "knocks left: -1")
            self.due = "knock" if self.knocks < self.value else "done"
            yield from [BLACK if failed else GREEN] * 2 + [GREY] * self.rng.integers(2, 5)


def shift(rng, fillers, most):
    """The lamp, other work, and the question."""
    colour = str(rng.choice(list(LAMPS)))
    yield Job(rng, WATCH_LAMP, colour)
    for number in range(fillers):
        yield (
            Job(rng, IGNORE_LAMP, str(rng.choice(list(LAMPS))))
            if number % 2
            else Job(rng, "knock", int(rng.integers(1, most + 1)))
        )
    yield Job(rng, NAME_LAMP, colour)


def write_shift_episode(folder, seed):
    rng = np.random.default_rng(seed)
    colours, due, later, notes, failures, keyframes = [], [], [], [], [], [0]
    for job in shift(rng, 1 + seed % 3, 8):
        later.append((len(colours), job.instruction))
        for colour in job.frames():
            at, job.told = len(colours), due[-4] if len(due) > 3 else "watch"
            keyframes += [at] * (colour in (RED, BLUE, GREEN, BLACK) and colours[-1] != colour)
            failures += [at] * ("failed" in job.events)
            notes += [NoteLabel(frame=at, text=text) for text in job.events if text != "failed"]
            job.events.clear()
            colours.append(colour)
            due.append(job.due)
    info = EpisodeInfo(
        task="toy/shift",
        seed=seed,
        instruction=WATCH_LAMP,
        labelled_by="construction",
        period=0.2,
        frames=len(colours),
        cameras=("eye",),
        joints=(),
        facts=("red", "blue", "green", "black", "light"),
        subtasks=spans_of(due),
        keyframes=keyframes,
        notes=notes,
        failures=failures,
        instructions=[LaterInstruction(start=start, instruction=text) for start, text in later[1:]],
    )
    times, none = 0.2 * np.arange(len(colours)), np.zeros((len(colours), 0))
    facts = np.array([[*(c == known for known in (RED, BLUE, GREEN, BLACK)), min(c) / 255] for c in colours], float)
    jpegs = {colour: encode_jpeg(picture(colour)) for colour in set(colours)}
    signals = Signals(times, none, none, times, facts, none)
    write_episode(folder / f"shift-{seed:03d}.episode", info, signals, {"eye": map(jpegs.get, colours)})


def perform(director, job):
    """Whether the director gets one instruction right, in closed loop."""
    director.start(job.instruction)
    for number, colour in enumerate(job.frames()):
        job.told = director.step({"eye": picture(colour)}, 0.2 * number)
    return job.right
