"""Small sources, written with each format's own library, as its own scripts lay them out."""

import contextlib
import functools
import io
import json
import sqlite3
from pathlib import Path

import av
import cv2
import h5py
import mcap.writer
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import typer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from aloha_bringup import profiles
from predimem.data.episode import open_dataset
from predimem_cli.commands.dataset import app

ROBOT = profiles.find_profile("cobot_magic")
CAMERAS = {camera.name: camera.topic for camera in ROBOT.cameras}
NAMES = list(ROBOT.joint_names)
START, PERIOD = 1_700_000_000 * 10**9, 33_333_333
HEIGHT, WIDTH = 16, 32
typestore = functools.cache(get_typestore)
COMMAND = typer.main.get_command(app)


def imported(source, out, *options):
    """The command's JSON, and the dataset's episodes."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        COMMAND(["import", str(source), "--out", str(out), "--json", *options], standalone_mode=False)
    return json.loads(printed.getvalue()), open_dataset(out)


def errors_of(report):
    return {row["source"]: row["error"] for row in report["episodes"] if row["status"] == "failed"}


def picture(frame, camera=0):
    """Red, with the frame's number in green and the camera's in blue."""
    return np.full((HEIGHT, WIDTH, 3), (230, 6 * (frame % 40), 20 * camera), np.uint8)


def shown(episode, camera="cam_high"):
    """The numbers of the frames that the episode's pictures show. They must be red, and that camera's."""
    colours = np.array([image.mean(axis=(0, 1)) for image in episode.images(camera)])
    assert np.abs(colours[:, [0, 2]] - (230, 20 * list(CAMERAS).index(camera) if camera in CAMERAS else 0)).max() < 6
    return np.rint(colours[:, 1] / 6).astype(int).tolist()


def opencv(pixels, suffix=".jpg"):
    """OpenCV takes the pixels for BGR."""
    return cv2.imencode(suffix, np.ascontiguousarray(pixels), [cv2.IMWRITE_JPEG_QUALITY, 100] * (suffix == ".jpg"))[1]


def pose(step):
    return np.tile([0.1, 0.5, -0.5, 0.2, 0.3, 0.4, 0.03], 2) + np.arange(14) / 1000 + step / 10_000


class Tape:
    """A bag's messages as (time, topic, type, bytes)."""

    def __init__(self, ros1=False):
        self.ros1 = ros1
        self.store = typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        self.messages = []

    def new(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def add(self, time, topic, kind, stamp=None, **fields):
        if stamp is not None:
            moment = self.new("builtin_interfaces/Time", *divmod(stamp, 10**9))
            fields["header"] = self.new("std_msgs/Header", *[0] * self.ros1, moment, "")
        message = self.new(kind, **fields)
        data = (self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr)(message, message.__msgtype__)
        self.messages.append((time, topic, message.__msgtype__, bytes(data)))

    def joints(self, time, topic, names, values, stamp=None):
        fields = {"name": list(names), "position": np.array(values, float), "velocity": np.zeros(0)}
        self.add(time, topic, "sensor_msgs/JointState", time if stamp is None else stamp, effort=np.zeros(0), **fields)

    def image(self, time, topic, pixels, encoding="rgb8", stamp=None):
        stamp = time if stamp is None else stamp
        if encoding in ("jpg", "png"):
            fields = {"format": f"rgb8; {encoding} compressed bgr8", "data": opencv(pixels[..., ::-1], f".{encoding}")}
            self.add(time, f"{topic}/compressed", "sensor_msgs/CompressedImage", stamp, **fields)
        else:
            layout = {"height": HEIGHT, "width": WIDTH, "step": 3 * WIDTH, "is_bigendian": 0, "encoding": encoding}
            data = (pixels[..., ::-1] if encoding == "bgr8" else pixels).ravel()
            self.add(time, topic, "sensor_msgs/Image", stamp, data=data, **layout)

    def twist(self, forward, turn):
        linear, angular = (
            self.new("geometry_msgs/Vector3", forward, 0, 0),
            self.new("geometry_msgs/Vector3", 0, 0, turn),
        )
        return {"linear": linear, "angular": angular}

    def mark(self, frame, kind, **fields):
        stamp = START + round(frame * PERIOD)
        self.add(stamp, "/predimem/marks", "std_msgs/String", data=json.dumps({"kind": kind, "stamp": stamp} | fields))

    def film(self, frames=12, encoding="rgb8", skip=(), skew=lambda camera, time: time, period=PERIOD):
        for frame in range(frames):
            for camera, topic in enumerate(CAMERAS.values()):
                if (camera, frame) not in skip:
                    time = START + frame * period + camera * 1000
                    self.image(time, topic, picture(frame, camera), encoding, skew(camera, time))
        return self

    def move(self, frames=12, commands=True, period=PERIOD):
        """Two states a frame, in another order than the profile's and with a joint more. A command answers each."""
        layout = self.new("std_msgs/MultiArrayLayout", [], 0)
        for step in range(2 * frames):
            time = START + step * period // 2
            self.joints(time, "/joint_states", ["wheel", *NAMES[::-1]], [9, *pose(step)[::-1]])
            if commands:
                fields = {"layout": layout, "data": pose(step + 100)}
                self.add(time + 5000, ROBOT.topics.commands, "std_msgs/Float64MultiArray", **fields)
        return self

    def parts(self, count=1):
        ordered = sorted(self.messages, key=lambda message: message[0])
        size = -(-len(ordered) // count)
        return [ordered[first : first + size] for first in range(0, len(ordered), size)]

    def rosbags(self, path, storage="MCAP", packing=None, messages=None):
        if self.ros1:
            writer = rosbag1.Writer(path)
            writer.chunk_threshold = 8000
            if packing:
                writer.set_compression(rosbag1.Writer.CompressionFormat[packing])
        else:
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
            if packing:
                writer.set_compression(rosbag2.CompressionMode[packing], rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for time, topic, kind, data in messages or self.parts()[0]:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], time, data)
        return path

    def mcap(self, path, messages=None, **options):
        """One file with no metadata beside it, in chunks of a few messages."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            writer, channels = mcap.writer.Writer(file, chunk_size=4000, **options), {}
            writer.start("ros2")
            for time, topic, kind, data in messages or self.parts()[0]:
                if topic not in channels:
                    channels[topic] = writer.register_channel(
                        topic, "cdr", writer.register_schema(kind, "ros2msg", b"")
                    )
                writer.add_message(channels[topic], time, data, time)
            writer.finish()
        return path

    def killed_sqlite(self, path):
        """Foxy's tables, with every message still in the write-ahead log."""
        path.parent.mkdir(parents=True)
        live, topics = path.with_name(".live"), sorted({message[1:3] for message in self.messages})
        with contextlib.closing(sqlite3.connect(live)) as database:
            database.executescript(
                "PRAGMA journal_mode = WAL; CREATE TABLE topics (id INTEGER PRIMARY KEY, name, type);"
                "CREATE TABLE messages (id INTEGER PRIMARY KEY, topic_id, timestamp, data);"
            )
            database.executemany("INSERT INTO topics VALUES (?, ?, ?)", [(i, *each) for i, each in enumerate(topics)])
            rows = [(topics.index((topic, kind)), time, data) for time, topic, kind, data in self.parts()[0]]
            database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
            database.commit()
            for ending in ("", "-wal"):
                Path(f"{path}{ending}").write_bytes(Path(f"{live}{ending}").read_bytes())
        live.unlink()
        return path


def write_hdf5(path, frames=8, images="raw", joints=None, base=None, first=0):
    """As Cobot Magic's collect_data.py writes it; `padded` as Mobile ALOHA's, and `strings` as RDT's."""
    path.parent.mkdir(parents=True, exist_ok=True)
    joints = np.array([pose(step) for step in range(frames)]) if joints is None else joints
    with h5py.File(path, "w") as file:
        file.attrs["sim"], file.attrs["compress"] = False, images == "padded"
        file["observations/qpos"], file["action"] = np.float32(joints), np.float32(joints + 0.002)
        if base is not None:
            file["base_action"] = np.tile(np.float32(base), (frames, 1))
        for camera, name in enumerate(CAMERAS):
            pixels, key = [picture(first + frame, camera) for frame in range(frames)], f"observations/images/{name}"
            if images == "raw":
                file.create_dataset(key, data=pixels, chunks=(1, HEIGHT, WIDTH, 3))
            elif images == "padded":
                file[key] = [np.pad(jpeg, (0, 2000 - len(jpeg))) for jpeg in map(opencv, pixels)]
            elif images == "strings":
                file[key] = np.array([opencv(each).tobytes() for each in pixels])
            else:
                ragged = file.create_dataset(key, (frames,), h5py.vlen_dtype(np.uint8))
                for frame, each in enumerate(pixels):
                    ragged[frame] = opencv(each)
    return path


def write_subtask(path, first, frames=3, keyframes=None):
    """RoboMemArena's layout. The hand points down, and each action turns it about the vertical."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        demo = file.create_group("data/demo_0")
        demo["actions"] = np.tile([1.0, 0, 0, 0, 0, 0.2, 1], (frames, 1))
        demo["obs/ee_states"] = [[0.01 * (first + frame), 0, 1, np.pi, 0, 0] for frame in range(frames)]
        demo["obs/gripper_states"] = np.tile([0.03, -0.03], (frames, 1))
        demo["obs/joint_states"] = np.zeros((frames, 7))
        for name in ("agentview_rgb", "eye_in_hand_rgb"):
            demo[f"obs/{name}"] = [picture(first + frame) for frame in range(frames)]
        if keyframes is not None:
            demo["keyframe_indices"] = keyframes


def write_lerobot(root, version, kind, episodes):
    """`episodes` gives each frame's task. In v3 all of them share one table and one video."""
    key, shared = "observation.images.cam_high", version == "v3.0"
    tasks = list(dict.fromkeys(task for episode in episodes for task in episode))
    vector = {"dtype": "float32", "shape": [14], "names": {"motors": NAMES}}
    place = "chunk-{chunk_index:03d}/file-{file_index:03d}" if shared else "episode_{episode_index:06d}"
    chunk = "" if shared else "chunk-{episode_chunk:03d}/"
    info = {"codebase_version": version, "fps": 10, "chunks_size": 1000, "robot_type": None}
    info["data_path"], info["video_path"] = f"data/{chunk}{place}.parquet", f"videos/{chunk}{{video_key}}/{place}.mp4"
    info["features"] = {"observation.state": vector, "action": vector, key: {"dtype": kind, "shape": [16, 32, 3]}}

    def path(template, **fields):
        file = root / template.format(episode_chunk=0, chunk_index=0, file_index=0, video_key=key, **fields)
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    records, rows = [], []
    for index, episode in enumerate(episodes):
        record = {"episode_index": index, "tasks": sorted(set(episode)), "length": len(episode)}
        places = {f"{part}/{n}_index": 0 for part in ("data", f"videos/{key}") for n in ("chunk", "file")}
        records.append(record | (places | {f"videos/{key}/from_timestamp": len(rows) / 10} if shared else {}))
        for frame, task in enumerate(episode):
            row = {"episode_index": index, "index": len(rows), "timestamp": np.float32(frame / 10)}
            row |= {"task_index": tasks.index(task), "observation.state": pose(frame), "action": pose(frame + 100)}
            png = {"bytes": opencv(picture(len(rows))[..., ::-1], ".png").tobytes(), "path": "frame.png"}
            rows.append(row | ({key: png} if kind == "image" else {}))
    for index in range(1 if shared else len(episodes)):
        own = [row for row in rows if shared or row["episode_index"] == index]
        pyarrow.parquet.write_table(pa.Table.from_pylist(own), path(info["data_path"], episode_index=index), 4)
        if kind == "video":
            write_video(path(info["video_path"], episode_index=index), [picture(row["index"]) for row in own])
    path("meta/info.json").write_text(json.dumps(info))
    if shared:
        texts = pa.table({"task_index": range(len(tasks)), "__index_level_0__": tasks})
        pyarrow.parquet.write_table(texts, path("meta/tasks.parquet"))
        pyarrow.parquet.write_table(pa.Table.from_pylist(records), path(f"meta/episodes/{place}.parquet"))
    else:
        listed = [{"task_index": index, "task": task} for index, task in enumerate(tasks)]
        for name, lines in (("tasks", listed), ("episodes", records)):
            path(f"meta/{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return root


def write_video(path, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "1", "g": "4"})
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for pixels in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
