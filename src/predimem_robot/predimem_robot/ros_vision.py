"""message_filters and cv_bridge, for a profile that asks for them in place of the library's aligner and decoder."""

import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sensor_msgs import msg as sensor
from std_msgs.msg import Header

from predimem.core.errors import InputError
from predimem.core.images import ImageError, check_raw, holds_jpeg
from predimem.core.messages import CameraImage
from predimem.core.profile import Profile
from predimem.core.units import Image, to_seconds
from predimem.observation.aligner import QUEUE_SIZE, Aligner, StampAligner
from predimem.observation.observer import slop
from predimem_ros import convert

_TRIAL = """
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
CvBridge().imgmsg_to_cv2(Image(encoding="bgr8", width=2, height=2, step=6, data=bytes(12)), "rgb8")
"""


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


def choose_aligner(profile: Profile) -> Aligner:
    if profile.vision.aligner == "builtin":
        return StampAligner(profile.camera_names, slop(profile))
    try:
        return FilterAligner(profile.camera_names, slop(profile))
    except ImportError as error:
        raise InputError(f"message_filters cannot be loaded ({error}); set vision.aligner to builtin") from error


def choose_decoder(profile: Profile) -> convert.ImageDecoder:
    return convert.image_from_ros if profile.vision.decoder == "builtin" else bridge_decoder()


def bridge_decoder() -> convert.ImageDecoder:
    """A cv_bridge that was built for another NumPy can import, and crash at its first image. So a child goes first."""
    command = [sys.executable, "-P", "-c", _TRIAL]
    trial = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False, timeout=120)  # noqa: S603
    if trial.returncode:
        if trial.returncode < 0:
            cause = f"it crashes ({signal.strsignal(-trial.returncode)}) beside NumPy {np.__version__}"
        else:
            cause = trial.stderr.strip().rpartition("\n")[2]
        raise InputError(f"cv_bridge cannot convert an image: {cause}; set vision.decoder to builtin")
    from cv_bridge import CvBridge, CvBridgeError

    bridge = CvBridge()

    def decode(image: sensor.Image | sensor.CompressedImage) -> Image:
        if isinstance(image, sensor.CompressedImage) or holds_jpeg(memoryview(image.data), image.encoding):
            return convert.image_from_ros(image)  # cv_bridge would not look at the format
        check_raw(len(image.data), image.encoding, image.width, image.height, image.step)
        try:
            return np.ascontiguousarray(bridge.imgmsg_to_cv2(image, "rgb8"))
        except CvBridgeError as error:
            raise ImageError(f"cv_bridge: {error}") from error

    return decode
