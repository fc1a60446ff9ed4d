"""Episodes as an import leaves them, made from a script of two Piper arms' motion."""

import json
from functools import cache

import numpy as np
from typer.testing import CliRunner

from predimem.core.images import encode_jpeg
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, Origin, Signals, Span
from predimem_cli.commands import dataset

JOINTS = tuple(
    f"{side}_{part}" for side in ("left", "right") for part in (*(f"joint{n}" for n in range(1, 7)), "gripper")
)
REST = np.array([0.0, 1.4, -1.0, 0.0, -0.4, 0.0, 0.07] * 2)
RATE = 30


def ease(times, *knots):
    """Moves through (time, value) pairs, starting and ending each move at rest."""
    when, values = zip(*knots, strict=True)
    leg = np.interp(times, when, range(len(when)))
    return np.interp(leg // 1 + (1 - np.cos(np.pi * (leg % 1))) / 2, range(len(values)), values)


def scripted(seconds, **moves):
    """Each keyword is a joint, and its knots as offsets from the rest pose."""
    times = np.arange(0, seconds, 0.005)
    joints = np.tile(REST, (len(times), 1))
    for name, knots in moves.items():
        joints[:, JOINTS.index(name)] += ease(times, *knots)
    return times, joints


def table(cup=10):
    """A shaded table with a red cup on it."""
    image = np.broadcast_to(np.linspace(70, 190, 64).astype(np.uint8)[None, :, None], (48, 64, 3)).copy()
    image[20:28, cup : cup + 6] = (200, 30, 30)
    return image


def describe(frames, **changes):
    fields = {
        "task": "pour",
        "instruction": "Pour twice.",
        "labelled_by": "operator",
        "period": 1 / RATE,
        "frames": frames,
        "cameras": ("cam_high",),
        "joints": JOINTS,
        "subtasks": (Span(start=0, subtask="pick up the cup"), Span(start=frames // 2, subtask="pour")),
        "keyframes": (0, frames // 2),
        "origin": Origin(format="bag", name="take", follow="high"),
    }
    return EpisodeInfo(**fields | changes)


def signals_of(times, joints, frame_times, **more):
    nothing = np.zeros((len(frame_times), 0))
    return Signals(times, joints, joints, frame_times, nothing, nothing, **more)


@cache
def moving_cup(frame):
    return encode_jpeg(table(frame % 50))


def write(path, seconds=4, *, frame_times=None, alter=None, picture=moving_cup, camera_times=None, **changes):
    """Every joint moves. `alter` takes and returns the times and the joints."""
    frame_times = np.arange(seconds * RATE) / RATE if frame_times is None else frame_times
    times = np.arange(0, seconds, 0.02)
    joints = REST + np.outer(np.sin(2 * times) ** 2, np.tile([0.5, 0.1, 0.1, 0.1, 0.1, 0.1, -0.05], 2))
    times, joints = alter(times, joints) if alter else (times, joints)
    info = describe(len(frame_times), **changes)
    more = {} if camera_times is None else {"camera_times": camera_times}
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = [picture(frame) for frame in range(info.frames)]
    write_episode(path, info, signals_of(times, joints, frame_times, **more), dict.fromkeys(info.cameras, pictures))
    return path


def command(*arguments):
    """`predimem dataset ... --json`, in this process."""
    return json.loads(printed(*arguments, "--json"))


def printed(*arguments):
    result = CliRunner().invoke(dataset.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
