"""The `observation` node's component."""

import contextlib
from collections import deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.images import ImageError, shrink
from predimem.core.messages import CameraImage, Episode, Frame, JointReading, Message, Observation
from predimem.core.profile import Profile
from predimem.core.settings import MemorySpec
from predimem.core.units import NEVER, Image, to_ns
from predimem.observation.aligner import Aligner, StampAligner
from predimem.observation.freeze import FreezeDetector

BLACK = 16  # of 255: no value of a picture that shows nothing reaches this


def slop(profile: Profile) -> int:
    """How far apart one set's images may be: free-running cameras differ by up to a period."""
    return profile.camera_period


class Observer(Component):
    """Gives an observation for every aligned set of images, and a frame for every point of the memory grid."""

    inputs = (Episode, JointReading, CameraImage)

    def __init__(
        self,
        profile: Profile,
        spec: MemorySpec,
        planner_cameras: Collection[str] | None = None,
        policy_cameras: Collection[str] | None = None,
        aligner: Aligner | None = None,
    ) -> None:
        super().__init__()
        self._profile = profile
        self._period = to_ns(spec.period)
        self._planner_cameras = profile.camera_names if planner_cameras is None else planner_cameras
        self._policy_cameras = profile.camera_names if policy_cameras is None else policy_cameras
        self._aligner = aligner or StampAligner(profile.camera_names, slop(profile))
        self._episode = EpisodeTracker()
        self._joints: deque[JointReading] = deque(maxlen=64)
        self._sets: deque[list[CameraImage]] = deque(maxlen=4)
        self._last_stamp = -NEVER
        self._last_number = -1
        self._freezes = FreezeDetector()
        self._blind = ""  # what is wrong with a camera that only the policy reads

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode):
            if self._episode.update(message, now):
                self._last_stamp, self._last_number = message.started - 1, -1
                self._freezes = FreezeDetector([joint.name for joint in self._profile.joints])
        elif isinstance(message, JointReading):
            if message.positions.shape == (len(self._profile.joints),) and np.isfinite(message.positions).all():
                self._joints.append(message)
            else:
                self.counters["malformed_joints"] += 1
        elif isinstance(message, CameraImage):
            self.counters["images"] += 1
            if images := self._aligner.add(self._prepared(message)):
                self._sets.append(images)

    def step(self, now: int) -> list[Message]:
        sent: list[Message] = []
        # Sets wait for the episode: its first images may overtake the word that it has begun.
        while self._sets and (episode := self._episode.open):
            try:
                sent += self._convert(episode, self._sets.popleft())
            except ImageError as error:
                self.counters["malformed_images"] += 1
                self.warning = str(error)
        return sent

    def _pixels(self, image: CameraImage) -> Image:
        return shrink(image.load(), self._profile.image.width, self._profile.image.height)

    def _prepared(self, image: CameraImage) -> CameraImage:
        """On a robot an image is shrunk as it comes, so that a set waits for the last one's work alone."""
        if self._profile.driver and self._episode.open and image.camera in self._policy_cameras:
            with contextlib.suppress(ImageError):  # reported when its set is complete
                return replace(image, load=self._pixels(image).view)
        return image

    def _joints_at(self, episode: Episode, stamp: int) -> JointReading | None:
        """A simulator's arms jump as an episode begins, so a reading from before it may be of another pose."""
        own = (reading for reading in self._joints if reading.stamp >= episode.started)
        nearest = min(own, key=lambda reading: abs(reading.stamp - stamp), default=None)
        return nearest if nearest and abs(nearest.stamp - stamp) <= to_ns(self._profile.timeouts.joints) else None

    def _convert(self, episode: Episode, images: list[CameraImage]) -> list[Message]:
        stamp = min(image.stamp for image in images)
        if stamp <= self._last_stamp:
            self.counters["late_images"] += 1
            return []
        # The image nearest to each grid point becomes its frame.
        number = (stamp - episode.started + self._profile.camera_period // 2) // self._period
        on_grid = number > self._last_number
        wanted = {*self._policy_cameras, *(self._planner_cameras if on_grid else ())}
        pixels = {image.camera: self._pixels(image) for image in images if image.camera in wanted}
        self._last_stamp, self.warning = stamp, ""

        sent: list[Message] = []
        joints = self._joints_at(episode, stamp)
        if on_grid:
            self._last_number = number
            frame, angles = Frame(episode.episode, stamp, number, {}), joints.positions if joints else None
            sent.append(
                self._freezes.mark(replace(frame, images={n: pixels[n] for n in self._planner_cameras}), angles)
            )
            if self._profile.driver:  # the planner has doubts of its own, and a simulated camera cannot fail
                others = {name: pixels[name] for name in self._policy_cameras if name not in self._planner_cameras}
                self._blind = _blindness(self._freezes.mark(replace(frame, images=others), angles))
        if self._blind:
            self.counters["blind_images"] += 1
            self.warning = self._blind
        elif joints is None:
            self.counters["images_without_joints"] += 1
            self.warning = f"no joint state on {self._profile.topics.joint_states} matches the images"
        else:
            seen = {name: pixels[name] for name in self._policy_cameras}
            sent.append(Observation(episode.episode, stamp, joints.positions, seen))
        return sent


def _blindness(frame: Frame) -> str:
    black = [f"the camera {name} is black" for name, image in frame.images.items() if image.max() < BLACK]
    return "; ".join(black or [f"the camera {name} is frozen" for name in frame.frozen])
