"""The library's messages to ROS messages and back. Reading one that makes no sense raises `MalformedError`."""

import array
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs import msg as sensor
from std_msgs.msg import Float64MultiArray, Header

from predimem.core import messages as own
from predimem.core.errors import PrediMemError
from predimem.core.images import decode_raw, encode_jpeg
from predimem.core.units import SECOND, Array, Image
from predimem.observation.aligner import JointError, by_name
from predimem.observation.compressed import decode_message
from predimem_interfaces import msg as ros

ImageDecoder = Callable[[sensor.Image | sensor.CompressedImage], Image]

MAX_AXIS = 10_000  # NumPy refuses a huge shape even when it is empty


class MalformedError(PrediMemError):
    """A ROS message whose fields contradict each other or the profile."""


def time_to_ros(ns: int) -> Time:
    return Time(sec=ns // SECOND, nanosec=ns % SECOND)


def time_from_ros(time: Time | Duration) -> int:
    return int(time.sec * SECOND + time.nanosec)


def doubles(values: Array) -> "array.array[float]":
    # rclpy takes an `array.array` as it is, and checks anything else element by element.
    return array.array("d", np.asarray(values, np.float64).tobytes())


def image_to_ros(camera: str, stamp: int, pixels: Image) -> sensor.Image:
    height, width, _ = pixels.shape
    header = Header(stamp=time_to_ros(stamp), frame_id=camera)
    data = array.array("B", pixels.tobytes())
    return sensor.Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def camera_type(topic: str) -> type:
    """As image_transport names its topics."""
    return sensor.CompressedImage if topic.endswith("/compressed") else sensor.Image  # type: ignore[no-any-return]


def image_from_ros(image: sensor.Image | sensor.CompressedImage) -> Image:
    if isinstance(image, sensor.CompressedImage):
        return decode_message(bytes(image.data), image.format)
    return decode_raw(memoryview(image.data), image.encoding, image.width, image.height, image.step)


def _images_to_ros(stamp: int, images: Mapping[str, Image]) -> list[sensor.Image]:
    return [image_to_ros(camera, stamp, pixels) for camera, pixels in images.items()]


def _images_from_ros(images: Iterable[sensor.Image]) -> dict[str, Image]:
    return {image.header.frame_id: image_from_ros(image) for image in images}


def camera_to_ros(kind: type, image: own.CameraImage) -> sensor.Image | sensor.CompressedImage:
    if kind is sensor.Image:
        return image_to_ros(image.camera, image.stamp, image.load())
    header = Header(stamp=time_to_ros(image.stamp), frame_id=image.camera)
    return sensor.CompressedImage(header=header, format="jpeg", data=array.array("B", encode_jpeg(image.load())))


def camera_from_ros(camera: str, decode: ImageDecoder, image: sensor.Image | sensor.CompressedImage) -> own.CameraImage:
    return own.CameraImage(camera, time_from_ros(image.header.stamp), partial(decode, image))


def joints_to_ros(names: Sequence[str], reading: own.JointReading) -> sensor.JointState:
    header = Header(stamp=time_to_ros(reading.stamp))
    told = {"position": reading.positions, "velocity": reading.velocities, "effort": reading.efforts}
    fields = {key: doubles(values) for key, values in told.items() if values is not None}
    return sensor.JointState(header=header, name=list(names), **fields)


def joints_from_ros(names: Sequence[str], state: sensor.JointState) -> own.JointReading:
    try:
        return own.JointReading(time_from_ros(state.header.stamp), by_name(names, state.name, state.position))
    except JointError as error:
        raise MalformedError(str(error)) from error


def full_joints_from_ros(names: Sequence[str], state: sensor.JointState) -> own.JointReading:
    """With its velocities and efforts, of which AgileX's drivers may send fewer than there are names."""
    reading = joints_from_ros(names, state)
    fields = (dict(zip(state.name, values, strict=False)) for values in (state.velocity, state.effort))
    velocities, efforts = (np.array([told.get(name, math.nan) for name in names]) for told in fields)
    return own.JointReading(reading.stamp, reading.positions, velocities, efforts)


def leader_to_ros(names: Sequence[str], reading: own.LeaderReading) -> sensor.JointState:
    told = np.flatnonzero(~np.isnan(reading.positions)).tolist()
    return joints_to_ros([names[index] for index in told], own.JointReading(reading.stamp, reading.positions[told]))


def leader_from_ros(names: Sequence[str], state: sensor.JointState) -> own.LeaderReading:
    """It may name only some joints, since a leader that is still says nothing."""
    told = [name for name in names if name in state.name]
    reading = joints_from_ros(told, state)
    if not told or not np.isfinite(reading.positions).all():
        raise MalformedError("a leader's state must name joints of the profile, each with a finite position")
    positions = dict(zip(told, reading.positions, strict=True))
    return own.LeaderReading(reading.stamp, np.array([positions.get(name, math.nan) for name in names]))


def command_to_ros(command: own.Command) -> Float64MultiArray:
    return Float64MultiArray(data=doubles(command.targets))


def command_from_ros(command: Float64MultiArray) -> own.Command:
    return own.Command(np.array(command.data))


def state_to_ros(state: own.SimState) -> ros.SimState:
    stamp = time_to_ros(state.stamp)
    return ros.SimState(stamp=stamp, episode=state.episode, task=state.task, values=doubles(state.values))


def state_from_ros(state: ros.SimState) -> own.SimState:
    return own.SimState(state.episode, time_from_ros(state.stamp), state.task, np.array(state.values))


def episode_to_ros(word: own.Episode) -> ros.Episode:
    return ros.Episode(
        stamp=time_to_ros(word.stamp),
        episode=word.episode,
        started=time_to_ros(word.started),
        instruction=word.instruction,
        phase=int(word.phase),
        correction=word.correction,
    )


def episode_from_ros(word: ros.Episode) -> own.Episode:
    if word.phase not in tuple(own.Phase) or not word.episode:
        raise MalformedError(f"an episode has the id {word.episode!r:.80} and the phase {word.phase}")
    stamp, started = time_from_ros(word.stamp), time_from_ros(word.started)
    return own.Episode(word.episode, stamp, started, word.instruction, own.Phase(word.phase), word.correction)


def observation_to_ros(seen: own.Observation) -> ros.Observation:
    stamp, images = time_to_ros(seen.stamp), _images_to_ros(seen.stamp, seen.images)
    return ros.Observation(stamp=stamp, episode=seen.episode, joints=doubles(seen.joints), images=images)


def observation_from_ros(joints: int, seen: ros.Observation) -> own.Observation:
    if len(seen.joints) != joints:
        raise MalformedError(f"an observation has {len(seen.joints)} joints, and the profile lists {joints}")
    return own.Observation(
        seen.episode, time_from_ros(seen.stamp), np.array(seen.joints), _images_from_ros(seen.images)
    )


def frame_to_ros(frame: own.Frame) -> ros.Frame:
    images = _images_to_ros(frame.stamp, frame.images)
    still = {"unchanged": list(frame.unchanged), "frozen": list(frame.frozen)}
    return ros.Frame(stamp=time_to_ros(frame.stamp), episode=frame.episode, number=frame.number, images=images, **still)


def frame_from_ros(frame: ros.Frame) -> own.Frame:
    if not frame.images:
        raise MalformedError("a frame has no images")
    images, still = _images_from_ros(frame.images), (tuple(frame.unchanged), tuple(frame.frozen))
    return own.Frame(frame.episode, time_from_ros(frame.stamp), frame.number, images, *still)


def bank_to_ros(bank: own.Bank) -> ros.Bank:
    edits = {"pinned": bank.pinned, "dropped": bank.dropped}
    notes = {"notes": list(bank.notes), "note_edits": bank.note_edits, "question": bank.question}
    return ros.Bank(stamp=time_to_ros(bank.stamp), episode=bank.episode, keyframes=bank.keyframes, **edits, **notes)


def bank_from_ros(bank: ros.Bank) -> own.Bank:
    frames = tuple(bank.keyframes), tuple(bank.pinned), tuple(bank.dropped)
    return own.Bank(bank.episode, time_from_ros(bank.stamp), *frames, tuple(bank.notes), bank.note_edits, bank.question)


def subtask_to_ros(subtask: own.Subtask) -> ros.Subtask:
    stamp = time_to_ros(subtask.stamp)
    return ros.Subtask(
        stamp=stamp, episode=subtask.episode, frame=subtask.frame, text=subtask.text, status=subtask.status
    )


def subtask_from_ros(subtask: ros.Subtask) -> own.Subtask:
    return own.Subtask(subtask.episode, time_from_ros(subtask.stamp), subtask.frame, subtask.text, subtask.status)


def chunk_to_ros(chunk: own.ActionChunk) -> ros.ActionChunk:
    return ros.ActionChunk(
        stamp=time_to_ros(chunk.stamp),
        episode=chunk.episode,
        period=Duration(sec=chunk.period // SECOND, nanosec=chunk.period % SECOND),
        shape=chunk.actions.shape,
        actions=doubles(chunk.actions),
        subtask=chunk.subtask,
    )


def chunk_from_ros(chunk: ros.ActionChunk) -> own.ActionChunk:
    """A wrong shape that fits its values is passed on, for `motion` to refuse by name."""
    shape = tuple(chunk.shape)
    if len(shape) > 4 or max(shape, default=0) > MAX_AXIS or math.prod(shape) != len(chunk.actions):
        raise MalformedError(f"a chunk of shape {shape!r:.80} has {len(chunk.actions)} values")
    stamp, period = time_from_ros(chunk.stamp), time_from_ros(chunk.period)
    return own.ActionChunk(chunk.episode, stamp, period, np.array(chunk.actions).reshape(shape), chunk.subtask)


def problem_to_ros(problem: own.Problem) -> DiagnosticArray:
    level = DiagnosticStatus.ERROR if problem.setup else DiagnosticStatus.WARN if problem.text else DiagnosticStatus.OK
    status = DiagnosticStatus(level=level, name=problem.episode, message=problem.text)
    return DiagnosticArray(header=Header(stamp=time_to_ros(problem.stamp)), status=[status])


def problem_from_ros(kind: type[own.PlannerProblem | own.PolicyProblem], report: DiagnosticArray) -> own.Message:
    if len(report.status) != 1:
        raise MalformedError(f"a model's problem has one status, and this has {len(report.status)}")
    (status,) = report.status
    return kind(status.name, time_from_ros(report.header.stamp), status.message, status.level == DiagnosticStatus.ERROR)


def motion_to_ros(state: own.MotionState) -> ros.MotionState:
    return ros.MotionState(stamp=time_to_ros(state.stamp), episode=state.episode, hold=state.hold, led=state.led)


def motion_from_ros(state: ros.MotionState) -> own.MotionState:
    return own.MotionState(state.episode, time_from_ros(state.stamp), state.hold, state.led)
