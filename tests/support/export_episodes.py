"""Episodes whose every picture and value says when it was taken, and the export command in process."""

import json
from functools import cache

import av
import numpy as np
import pyarrow.parquet
from typer.testing import CliRunner

from aloha_bringup.profiles import find_profile
from predimem.core.images import encode_jpeg
from predimem.core.profile import ImageSize
from predimem.data.episode import write_episode
from predimem.data.episode_info import EpisodeInfo, NoteLabel, Origin, Signals, Span
from predimem_cli.commands.dataset import app

ROBOT = find_profile("cobot_magic").model_copy(update={"image": ImageSize(width=32, height=24)})
COLOURS = dict(zip(ROBOT.camera_names, [(220, 20, 20), (20, 220, 20), (20, 20, 220)], strict=True))
INSTRUCTION = "Pour twice, then stop."
FIRST, SECOND = "pick up the bottle", 'pour the "crème"'
SWITCH = 0.5  # seconds
LEAD = 0.1  # of a command over the joints, in seconds
LEVELS = 30
NOTES = tuple(
    NoteLabel(frame=frame, text=text)
    for frame, text in ((None, "cup: left; blue"), (10, "pours: +1"), (20, "pours: +1"), (25, "cup:"))
)


def joints_at(times, names=ROBOT.joint_names):
    """The left arm swings, the right one is idle, and a base drives."""
    home = dict(zip(ROBOT.joint_names, (ROBOT.limit("min") + ROBOT.limit("max")) / 2, strict=True))
    sizes = [0.0 if "right" in name else 0.03 if "gripper" in name else 0.2 for name in names]
    return np.array([home.get(name, 0) for name in names]) + np.outer(np.sin(3 * np.asarray(times)), sizes)


@cache
def jpeg(camera, frame):
    image = np.full((48, 64, 3), COLOURS[camera], np.uint8)
    image[:, 32:] = 8 * (frame % LEVELS) + 8
    return encode_jpeg(image)


def frame_shown(image):
    return round(float(image[:, -4:].mean()) / 8) - 1


def write(path, *, frames=range(30), rate=30, times=None, commands=None, pictures=None, **changes):
    """`frames` are the camera's own numbers, so one that is not listed is a gap."""
    frame_times = np.array(frames) / rate
    times = np.arange(0, frame_times[-1] + 0.01, 0.005) if times is None else times
    switch = int(np.searchsorted(frame_times, SWITCH - 1e-9))
    fields = {
        "task": "lab/pour",
        "instruction": INSTRUCTION,
        "labelled_by": "construction",
        "period": 1 / rate,
        "frames": len(frames),
        "cameras": ("cam_high",),
        "image": ROBOT.image,
        "joints": ROBOT.joint_names,
        "subtasks": (Span(start=0, subtask=FIRST), Span(start=switch, subtask=SECOND)),
        "keyframes": (0, switch),
        "origin": Origin(format="test", name=path.stem, robot=ROBOT.name),
    }
    info, none = EpisodeInfo(**fields | changes), np.zeros((len(frames), 0))
    commands = joints_at(times + LEAD, info.joints) if commands is None else commands
    signals = Signals(times, joints_at(times, info.joints), commands, frame_times, none, none)
    jpegs = {name: [jpeg(name, frame) for frame in frames] for name in info.cameras}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_episode(path, info, signals, jpegs | (pictures or {}))
    return path


def arguments(folder, kind="lerobot-v2.1", *more, robot=ROBOT):
    listed = ["export", str(folder / "data"), "--format", kind, "--out", str(folder / kind), "--json"]
    if robot and kind != "qwen-vl":
        (folder / "robot.json").write_text(robot.model_dump_json(exclude_none=True))
        listed += ["--profile", str(folder / "robot.json")]
    return [*listed, "--workers", "1", *more]


def export(*args, **options):
    return json.loads(CliRunner().invoke(app, arguments(*args, **options), catch_exceptions=False).stdout)


def read_export(out):
    """Each episode's columns, with `prompt` and a list of pictures for each camera."""
    info = json.loads((out / "meta/info.json").read_text())
    if info["codebase_version"] == "v2.1":
        prompts = [json.loads(line)["task"] for line in (out / "meta/tasks.jsonl").read_text().splitlines()]
    else:
        prompts = pyarrow.parquet.read_table(out / "meta/tasks.parquet")["task"].to_pylist()
    episodes = []
    for index in range(info["total_episodes"]):
        place = {"episode_chunk": 0, "episode_index": index, "chunk_index": 0, "file_index": index}
        table = pyarrow.parquet.read_table(out / info["data_path"].format(**place))
        columns = {name: np.array(values) for name, values in table.to_pydict().items()}
        columns["prompt"] = [prompts[number] for number in columns["task_index"]]
        for key in (key for key in info["features"] if "images" in key):
            with av.open(out / info["video_path"].format(video_key=key, **place)) as file:
                columns[key.split(".")[-1]] = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
        episodes.append(columns)
    return episodes


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def shown(episode):
    return [frame_shown(image) for image in episode["cam_high"]]
