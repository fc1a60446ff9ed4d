"""The same camera messages reach a real `observation` node and the real recorder. The models must get the same."""

import array
import time

import cv2
import numpy as np
import pytest
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Header, String

from aloha_bringup import profiles
from aloha_bringup.nodes import node_spec, recorder_spec
from predimem.core.images import decode_compressed, encode_jpeg, shrink
from predimem.core.messages import Episode, Frame, JointReading, Observation, Phase
from predimem.core.profile import ImageSize
from predimem.core.units import SECOND, to_ns
from predimem.data.episode import open_dataset
from predimem.data.frame_grid import grid_images, grid_of
from predimem.data.importers.run import Importer
from predimem.data.importers.source import ImportOptions
from predimem.data.recording import topics
from predimem.data.recording.job import STATUS_TOPIC, RecorderJob, RecorderStatus
from predimem_interfaces.msg import Heartbeat
from predimem_ros import convert, names
from predimem_ros.channels import BEST_EFFORT, all_channels
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession

PATIENCE = 180.0
SHIPPED = profiles.find_profile(profiles.DEFAULT)
RAW = [camera.topic for camera in SHIPPED.cameras]
MJPEG = SHIPPED.cameras[2].model_copy(update={"name": "cam_mjpeg", "topic": "/camera_m/image_raw/compressed"})
PROFILE = SHIPPED.model_copy(
    update={
        "cameras": (*SHIPPED.cameras, MJPEG),
        "image": ImageSize(width=32, height=24),
        "rates": SHIPPED.rates.model_copy(update={"camera": 30}),
    }
)
# The cameras stall across a point of the memory grid, and none fires with another.
SHOTS = [shot for shot in range(32) if not 11 <= shot <= 14]
LAGS = (to_ns(0.004), 0, to_ns(0.009), to_ns(0.002))


def picture(shot, camera):
    """Mostly red, larger than the profile's size, and unlike any other shot's."""
    coarse = np.random.default_rng([shot, camera]).integers((160, 0, 0), (256, 100, 100), (6, 8, 3))
    return np.kron(coarse, np.ones((10, 10, 1))).astype(np.uint8)


class Studio:
    """One camera sends bgr8, one YUYV, one JPEG beside its raw pictures, and one JPEG alone."""

    def __init__(self, node):
        self.live, self.ready, self.status = [], False, None
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        channels = {channel.kind: channel for channel in all_channels(PROFILE)}
        for channel in (channels[Frame], channels[Observation]):
            qos = channel.qos(lockstep=False, reading=True)
            node.create_subscription(
                channel.ros_type, channel.topic, lambda got, read=channel.from_ros: self.live.append(read(got)), qos
            )
        node.create_subscription(Heartbeat, names.HEARTBEAT, self._beat, BEST_EFFORT)
        node.create_subscription(String, STATUS_TOPIC, self._report, 16)
        words = channels[Episode]
        self._words = node.create_publisher(words.ros_type, words.topic, words.qos(lockstep=False, reading=False))
        self._raw = [node.create_publisher(Image, topic, 64) for topic in RAW]
        self._mjpeg = node.create_publisher(CompressedImage, MJPEG.topic, 64)
        self._jpeg = node.create_publisher(CompressedImage, topics.compressed(PROFILE.cameras[2].topic), 64)
        self._joints = node.create_publisher(JointState, PROFILE.topics.joint_states, 64)
        self._clock, self._now = node.create_publisher(Clock, names.CLOCK, 1), 0

    def _beat(self, beat):
        self.ready |= beat.node == "observation" and beat.ready

    def _report(self, text):
        self.status = RecorderStatus.model_validate_json(text.data)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.status
            self._clock.publish(Clock(clock=convert.time_to_ros(self._now)))
            self._executor.spin_once(timeout_sec=0.1)

    def of(self, kind):
        return [message for message in self.live if isinstance(message, kind)]

    def film(self, start, lossless):
        self._now = start
        readers = [*((raw, 2) for raw in self._raw[:2]), (self._raw[2], 1 + lossless), (self._joints, 2)]
        readers += [(self._jpeg, 0 if lossless else 1), (self._mjpeg, 2)]
        self.until(lambda: self.ready and all(each.get_subscription_count() == count for each, count in readers))
        stamps = [start + to_ns(0.01) + shot * PROFILE.camera_period for shot in (*SHOTS, SHOTS[-1] + 1)]
        self._move(stamps[0])  # before the word, for which the first images wait
        self._words.publish(convert.episode_to_ros(Episode("a", start, start, "Look.", Phase.RUNNING)))
        self.until(lambda: self.status and self.status.recording)
        for count, shot in enumerate(SHOTS, 1):
            self._move(stamps[count])  # a shot ahead, since DDS keeps no order across topics
            self._shoot(shot, stamps[count - 1])
            self.until(lambda count=count: len(self.of(Observation)) == count)
        self.until(lambda: len(self.of(Frame)) == 6)
        self._words.publish(convert.episode_to_ros(Episode("a", stamps[-1], start, "Look.", Phase.ENDED)))
        self.until(lambda: self.status.last)

    def _move(self, stamp):
        reading = JointReading(stamp - to_ns(0.006), np.random.default_rng(stamp).uniform(0, 0.05, len(PROFILE.joints)))
        self._joints.publish(convert.joints_to_ros(PROFILE.joint_names[::-1], reading))

    def _shoot(self, shot, stamp):
        self._now = stamp + max(LAGS)
        jpeg = encode_jpeg(picture(shot, 2))
        for publisher, lag in ((self._jpeg, LAGS[2]), (self._mjpeg, LAGS[3])):
            header = Header(stamp=convert.time_to_ros(stamp + lag))
            publisher.publish(CompressedImage(header=header, format="jpeg", data=array.array("B", jpeg)))
        sent = {
            "bgr8": picture(shot, 0)[..., ::-1],
            "yuv422_yuy2": cv2.cvtColor(picture(shot, 1), cv2.COLOR_RGB2YUV_YUY2),
            "rgb8": decode_compressed(jpeg),
        }
        for publisher, (encoding, pixels), lag in zip(self._raw, sent.items(), LAGS, strict=False):
            image = convert.image_to_ros("camera", stamp + lag, pixels)
            image.encoding, image.step = encoding, pixels[0].size
            publisher.publish(image)


@pytest.mark.parametrize("lossless", [True, False])
def test_the_models_input_from_a_bag_equals_the_live_one_frame_for_frame(lossless, tmp_path):
    (tmp_path / "profile.json").write_text(PROFILE.model_dump_json())
    options, start = GraphOptions(profile=str(tmp_path / "profile.json")), 5 * SECOND
    job = RecorderJob(
        out=str(tmp_path / "bags"), name="look", follows=True, rollout=True, lossless=lossless, writer="builtin"
    )
    nodes = [node_spec("observation", options), recorder_spec(job, options, tmp_path / "logs")]
    with GraphSession(nodes, tmp_path / "logs") as session:
        studio = Studio(session.join("studio"))
        studio.film(start, lossless)

    [outcome] = Importer(tmp_path / "bags", tmp_path / "data", ImportOptions(), []).run()
    assert outcome.status == "added", outcome.error
    [episode] = open_dataset(tmp_path / "data")
    signals, grid = episode.signals(), grid_of(episode, 0.2)
    frames, observations = studio.of(Frame), studio.of(Observation)
    assert [start + to_ns(time) for time in signals.frame_times] == [seen.stamp for seen in observations]
    assert [start + to_ns(time) for time in grid.times] == [frame.stamp for frame in frames]
    assert grid.numbers.tolist() == [frame.number for frame in frames]
    nearest = np.abs(signals.times - signals.frame_times[:, None]).argmin(axis=1)
    assert np.array_equal(signals.joints[nearest], [seen.joints for seen in observations])
    for number, camera in enumerate(PROFILE.camera_names):
        for_policy = [shrink(image, 32, 24) for image in episode.images(camera)]
        for stored, live in ((list(grid_images(episode, camera, grid)), frames), (for_policy, observations)):
            error = np.abs(np.array(stored, int) - [message.images[camera] for message in live])
            assert error.max() <= (0 if lossless or number >= 2 else 6)
            assert np.mean(stored, axis=(0, 1, 2)).argmax() == 0
