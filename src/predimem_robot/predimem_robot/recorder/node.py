"""The `recorder` node. In the robot's domain it publishes only its status and its heartbeat."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pydantic import Field
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from predimem.core import marks
from predimem.core.config import Config, read_json
from predimem.core.errors import InputError, RefusedError
from predimem.core.messages import Episode
from predimem.core.namespace import relative
from predimem.core.profile import Profile
from predimem.data.recording import cdr, topics
from predimem.data.recording.active_recording import bag_kinds
from predimem.data.recording.bag_folder import BagFolder
from predimem.data.recording.controls import Pedal
from predimem.data.recording.intake import Intake, Received, RecordedTopic
from predimem.data.recording.job import REQUESTS, STATUS_TOPIC, RecorderJob, describe_status, describe_summary, service
from predimem.data.recording.recorder import BagWriter, BuiltinWriter, Recorder
from predimem.runtime.registry import suite_of
from predimem_interfaces.msg import DriverStatus, Heartbeat
from predimem_robot.recorder.subscriptions import EPISODE, TYPES, RecorderSubscriptions
from predimem_ros import convert, graph, names
from predimem_ros.channels import BEST_EFFORT, SENSOR, all_channels
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.process import Member, read_parameters, run_node
from predimem_ros.spin import CallbackGate, take

POLL = 0.025  # seconds; DDS notes each message's arrival, so this delays nothing
REPORT = 0.25
SETTLE = 0.5  # seconds for a publisher to find a new subscription


class _RecorderParameters(Config):
    job: str = Field(default="", description="The JSON file that says what to record, and where.")


class RecorderNode:
    def __init__(self, member: Member, job: RecorderJob) -> None:
        node, stack = member.node, member.graceful_exit.stack
        # The subscriptions and the writer add the namespace, so that a bag holds the profile as its file has it.
        profile = member.options.model_copy(update={"namespace": ""}).load_profile()
        self._member = member
        self._subscriptions = RecorderSubscriptions(member)
        self.ready = False  # for the next episode
        self._settled = 0.0
        self._logged: tuple[object, ...] = ()
        self._intake = Intake(
            profile, f"/{names.LEADER_STATES}", simulated=not member.options.hardware, lossless=job.lossless
        )
        bags = stack.enter_context(contextlib.closing(BagFolder(Path(job.out))))
        self._pedal = stack.enter_context(contextlib.closing(Pedal(Path(job.pedal)))) if job.pedal else None
        self._recorder = recorder = Recorder(
            job,
            profile,
            intake=self._intake,
            bags=bags,
            writer=_writer(member, job, profile),
            subtasks=partial(_subtasks, job, member.options.leader),
        )
        recorder.tell = self._tell
        stack.callback(lambda: recorder.close(self._wall()))

        topic_of = {channel.kind: channel.topic for channel in all_channels(profile)}
        self._words = {marks.TOPIC: cdr.TEXT}
        self._words |= {topic_of[Episode]: EPISODE} if job.follows else {}
        self._pictures = [t for camera in profile.cameras for t in (camera.topic, topics.compressed(camera.topic))]
        self._needed = {profile.topics.joint_states, *self._pictures, *(self._words.keys() - {marks.TOPIC})}
        self._needed |= {profile.topics.commands} if job.follows else set()
        latest = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._status = node.create_publisher(String, STATUS_TOPIC, latest)
        for request in REQUESTS:
            node.create_service(Trigger, service(request), partial(self._serve, request))
        if job.follows:
            node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear_beat, BEST_EFFORT)
        # Read with each poll, so that the driver's many beats do not wake the node.
        self._driver = node.create_subscription(
            DriverStatus,
            names.DRIVER_STATUS,
            lambda status: recorder.hear_firmware(tuple(status.firmware)),
            SENSOR,
            callback_group=CallbackGate(is_open=False),
        )
        member.create_steady_timer(POLL, self._poll)
        member.create_steady_timer(REPORT, self._look)

    def _wall(self) -> int:
        return time.monotonic_ns() + self._member.options.epoch

    def _hear_beat(self, beat: Heartbeat) -> None:
        if beat.node == graph.MONITOR:
            self._recorder.hear_monitor(beat.instance, self._wall())

    def _look(self) -> None:
        recorder = self._recorder
        offers = self._subscriptions.offers(self._pictures)
        if not recorder.recording:
            kinds = {topic: [offer.topic_type for offer in given] for topic, given in offers.items()}
            recorder.sources = self._intake.sources(kinds)
        wanted = self._words | {source.topic: source.kind for source in recorder.sources}
        offers |= self._subscriptions.offers(wanted.keys() - offers.keys())
        absent = self._subscriptions.tune(wanted, offers, busy=recorder.recording)
        full_name = self._member.node.resolve_topic_name
        unheard = [f"nothing publishes {full_name(relative(topic))}" for topic in absent if topic in self._needed]
        self._settled = (
            max(self._subscriptions.changed, time.monotonic() if unheard else 0.0, self._settled - SETTLE) + SETTLE
        )
        settling = time.monotonic() < self._settled and recorder.unheard
        recorder.unheard = unheard[0] if unheard else "starting" if settling else ""
        self._report()

    def _poll(self) -> None:
        self._listen()
        self._recorder.step(self._wall())
        for request in self._pedal.poll() if self._pedal else ():
            _log(f"pedal: {self._ask(request)[1]}")

    def _listen(self) -> None:
        """Joints are taken last, so that each command finds the joint state that it answers."""
        while take(self._driver):
            pass
        ahead, sources = self._wall() - time.time_ns(), self._recorder.sources
        batch: list[tuple[Received, RecordedTopic | str]] = [
            (heard, kind) for topic, kind in self._words.items() for heard in self._subscriptions.take(topic, ahead)
        ]
        batch += [(heard, source) for source in sources for heard in self._subscriptions.take(source.topic, ahead)]
        batch.sort(key=lambda item: item[0].sent if self._intake.simulated else item[0].arrived)
        for heard, source in batch:
            if isinstance(source, RecordedTopic):
                self._recorder.hear(source, heard)
            else:
                with contextlib.suppress(convert.MalformedError):
                    self._hear_word(source, heard)

    def _hear_word(self, kind: str, heard: Received) -> None:
        message = deserialize_message(heard.data, TYPES[kind])
        if kind == EPISODE:
            self._recorder.hear_episode(convert.episode_from_ros(message), self._wall())
        else:
            self._recorder.hear_mark(message.data)

    def _serve(self, request: str, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = self._ask(request)
        return response

    def _ask(self, request: str) -> tuple[bool, str]:
        self._listen()
        try:
            answer = True, self._recorder.ask(request, self._wall())
        except RefusedError as error:
            answer = False, str(error)
        self._report()
        return answer

    def _tell(self) -> None:
        if last := self._recorder.last:
            _log(*describe_summary(last))
        if self._member.node.context.ok():
            self._report()

    def _report(self) -> None:
        status = self._recorder.status(self._wall())
        self.ready = not status.blocker
        if self._pedal and self._pedal.problem:
            status = status.model_copy(update={"warning": self._pedal.problem})
        if (state := (status.recording, status.blocker, status.subtask)) != self._logged:
            self._logged = state
            _log(*status.briefing * (not status.blocker), describe_status(status)[0])
        self._status.publish(String(data=status.model_dump_json()))


def _log(*lines: str) -> None:
    with contextlib.suppress(OSError):  # the log may lie on the disk that is full
        os.write(sys.stdout.fileno(), "".join(f"{line}\n" for line in lines).encode())


def _writer(member: Member, job: RecorderJob, profile: Profile) -> BagWriter:
    if job.writer == "builtin":
        return BuiltinWriter(member.options.namespace)
    from predimem_robot.recorder.rosbag2 import Rosbag2Writer

    writer = Rosbag2Writer(Path(job.out), bag_kinds(profile), member.options.namespace)
    member.graceful_exit.stack.enter_context(writer)
    return writer


def _subtasks(job: RecorderJob, leader: str, seed: int) -> Sequence[str]:
    """The models and the script name their own."""
    if job.task:
        return job.task.subtasks_of(seed)
    if job.rollout or leader == "scripted":
        return ()
    return next((solution.subtasks for solution in suite_of(job.name).solutions(job.name, seed)), ())


def build(member: Member) -> Callable[[], NodeStatus]:
    file = read_parameters(member.node, _RecorderParameters).job
    if not file:
        raise InputError("the recorder needs a job; start it with `predimem record` or predimem_record.launch.py")
    recorder = RecorderNode(member, read_json(RecorderJob, Path(file), "the recorder's job"))
    return lambda: NodeStatus(ready=recorder.ready)


def main() -> None:
    run_node(graph.RECORDER, build)


if __name__ == "__main__":
    main()
