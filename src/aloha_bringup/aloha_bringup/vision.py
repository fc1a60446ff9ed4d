"""message_filters and cv_bridge where ROS provides them, and the library's equivalents where it does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from predimem.messages import CameraImage
from predimem.observation.aligner import QUEUE_SIZE, Aligner, StampAligner
from predimem.observation.images import check_raw
from predimem.units import Image, to_seconds
from predimem_ros import convert


@dataclass(frozen=True)
class _Stamped:
    header: Header
    image: CameraImage


class FilterAligner:
    """message_filters' approximate synchroniser, fed by hand so that the host keeps the subscriptions."""

    def __init__(self, cameras: Sequence[str], slop: int) -> None:
        import message_filters

        self._filters = message_filters
        self._cameras = cameras
        self._slop = slop
        self._newest: dict[str, int] = {}
        self._matched: list[CameraImage] | None = None
        self._connect()

    def add(self, image: CameraImage) -> list[CameraImage] | None:
        if image.stamp < 0:  # rclpy's Time refuses it
            return None
        # The synchroniser evicts by stamp, so after a clock jumps back its old images would stay for ever.
        if image.stamp < self._newest.get(image.camera, 0) - QUEUE_SIZE * self._slop:
            self._connect()
        self._newest[image.camera], self._matched = image.stamp, None
        self._inputs[image.camera].signalMessage(_Stamped(Header(stamp=convert.time_to_ros(image.stamp)), image))
        return self._matched

    def _connect(self) -> None:
        self._newest.clear()
        self._inputs = {camera: self._filters.SimpleFilter() for camera in self._cameras}
        inputs, slop = list(self._inputs.values()), to_seconds(self._slop)
        self._filters.ApproximateTimeSynchronizer(inputs, QUEUE_SIZE, slop).registerCallback(self._match)

    def _match(self, *stamped: _Stamped) -> None:
        self._matched = [item.image for item in stamped]


def choose_aligner(cameras: Sequence[str], slop: int) -> Aligner:
    try:
        return FilterAligner(cameras, slop)
    except ImportError:
        return StampAligner(cameras, slop)


def bridge_decoder() -> convert.ImageDecoder:
    from cv_bridge import CvBridge
    from cv_bridge.boost import cv_bridge_boost  # noqa: F401 - fails here, and not at the first image, if it is missing

    bridge = CvBridge()

    def cv_bridge(image: sensor.Image) -> Image:
        check_raw(len(image.data), image.encoding, image.width, image.height, image.step)
        return np.ascontiguousarray(bridge.imgmsg_to_cv2(image, "rgb8"))

    return cv_bridge


def choose_decoder() -> convert.ImageDecoder:
    try:
        return bridge_decoder()
    except ImportError:
        return convert.image_from_ros
