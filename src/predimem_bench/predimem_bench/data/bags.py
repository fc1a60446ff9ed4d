"""Bags for `predimem bench data` to import: the robot's three cameras at 640x480 and 30 Hz, laid out as recorded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from aloha_bringup import profiles
from predimem.core import marks
from predimem.core.images import encode_jpeg
from predimem.core.profile import Profile
from predimem.core.units import SECOND, Array, Image, to_ns
from predimem.data.recording import topics

WIDTH, HEIGHT = 640, 480
LOOP = 60  # different pictures for each camera; making every one anew would take longer than the import
SUBTASK_SECONDS = 4
SUBTASKS = ("pick up the cup", "pour into the bowl", "put the cup down")
EPOCH = 1_800_000_000 * SECOND


def textured_pictures(count: int, seed: int) -> list[Image]:
    """A camera that circles over a scene with detail at every scale, as a photograph has, and a sensor's noise."""
    import cv2

    random, margin = np.random.default_rng(seed), 48
    size = WIDTH + 2 * margin, HEIGHT + 2 * margin
    scene = np.full((size[1], size[0], 3), 120, np.float32)
    for cells in (3, 6, 12, 24, 48, 96, 192):
        layer = random.normal(0, 1, (cells, cells, 1)) + random.normal(0, 0.4, (cells, cells, 3))
        scene += np.asarray(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC), np.float32) * (40 / cells**0.5)
    for left, top, wide, high in random.integers((0, 0, 15, 15), (*size, 120, 120), (25, 4)):
        scene[top : top + high, left : left + wide] += random.normal(0, 40, 3)
    pictures = []
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
        left, top = (round(margin * (1 + side)) for side in (np.cos(angle), np.sin(angle)))
        noise = 2 * random.standard_normal((HEIGHT, WIDTH, 1), np.float32)
        pictures.append((scene[top : top + HEIGHT, left : left + WIDTH] + noise).clip(0, 255).astype(np.uint8))
    return pictures


def write_bags(folder: Path, count: int, seconds: float, *, raw: bool = False) -> list[Path]:
    """`count` different bags of `seconds` each. With `raw` the images are `rgb8`, and not JPEG."""
    profile = profiles.find_profile("cobot_magic")
    loop = max(1, min(LOOP, round(seconds * profile.rates.camera)))
    pictures = [
        [picture.tobytes() if raw else encode_jpeg(picture) for picture in textured_pictures(loop, seed)]
        for seed in range(len(profile.cameras))
    ]
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"episode-{number + 1:06d}" for number in range(count)]
    for number, path in enumerate(paths):
        _write_bag(path, profile, pictures, number, to_ns(seconds), raw=raw)
    return paths


def _poses(profile: Profile, seed: int) -> Callable[[int], Array]:
    """Reaches with pauses between them, and grippers that open and close."""
    low, high = profile.limit("min"), profile.limit("max")
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, len(low))

    def pose(stamp: int) -> Array:
        seconds = (stamp - EPOCH) / SECOND
        wave = np.sin(seconds - np.sin(2 * seconds) / 2 + phases)
        return np.asarray(low + (high - low) * (0.5 + np.where(profile.is_gripper, np.tanh(8 * wave) / 2, wave / 8)))

    return pose


def _write_bag(  # noqa: PLR0913
    path: Path, profile: Profile, pictures: list[list[bytes]], number: int, length: int, *, raw: bool
) -> None:
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store, pose, start = get_typestore(Stores.ROS2_JAZZY), _poses(profile, number), EPOCH + number * 2 * length
    connections: dict[str, Any] = {}
    types: dict[str, Any] = store.types

    def write(topic: str, kind: str, stamp: int, **fields: object) -> None:
        if kind != "std_msgs/msg/String":
            time = types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
            fields["header"] = types["std_msgs/msg/Header"](time, "")
        if topic not in connections:
            connections[topic] = bag.add_connection(topic, kind, typestore=store)
        bag.write(connections[topic], stamp, store.serialize_cdr(types[kind](**fields), kind))

    def mark(said: marks.Mark) -> None:
        write(marks.TOPIC, "std_msgs/msg/String", said.stamp, data=said.model_dump_json())

    def joints(topic: str, stamp: int, lead: int) -> None:
        empty, names = np.zeros(0), list(profile.joint_names)
        state = {"name": names, "position": pose(stamp + lead), "velocity": empty, "effort": empty}
        write(topic, "sensor_msgs/msg/JointState", stamp, **state)

    def image(topic: str, stamp: int, picture: bytes) -> None:
        data = np.frombuffer(picture, np.uint8)
        if raw:
            layout = {"height": HEIGHT, "width": WIDTH, "encoding": "rgb8", "is_bigendian": 0, "step": 3 * WIDTH}
            write(topic, "sensor_msgs/msg/Image", stamp, data=data, **layout)
        else:
            write(topics.compressed(topic), "sensor_msgs/msg/CompressedImage", stamp, format="jpeg", data=data)

    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as bag:
        mark(marks.Begin(stamp=start, task="pour", instruction="Pour twice.", profile=profile.model_dump(mode="json")))
        frame, frames = 0, round(length / profile.camera_period)
        for stamp in range(start, start + length, profile.command_period):
            part, into = divmod(stamp - start, SUBTASK_SECONDS * SECOND)
            if not into:
                mark(marks.SubtaskMark(stamp=stamp, subtask=SUBTASKS[part % len(SUBTASKS)]))
            joints(profile.topics.joint_states, stamp, 0)
            joints(topics.LEADERS, stamp, to_ns(0.1))
            if frame < frames and (due := start + frame * profile.camera_period) <= stamp:
                for camera, own in zip(profile.cameras, pictures, strict=True):
                    image(camera.topic, due, own[(frame + number) % len(own)])
                frame += 1
        mark(marks.End(stamp=start + length))
