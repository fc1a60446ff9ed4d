"""Which topic carries each of the library's messages, and with what quality of service."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from predimem.core import messages as own
from predimem.core.profile import Profile
from predimem.memory.service import FRAME_HISTORY
from predimem_interfaces import msg as ros
from predimem_ros import convert as c
from predimem_ros import convert_hardware as h
from predimem_ros import names

QUEUE = 16
BEST_EFFORT = QoSProfile(depth=2 * QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass(frozen=True)
class Channel:
    kind: type
    topic: str
    ros_type: type
    to_ros: Callable[[Any], Any]
    from_ros: Callable[[Any], own.Message]
    history: int = 1  # how many past messages a node that joins late is sent
    robot: bool = False  # a real robot's driver may be at the other end
    camera: str = ""
    fleeting: bool = False  # a heartbeat: only the newest counts, and a lost one is never sent again

    def qos(self, *, lockstep: bool, reading: bool) -> QoSProfile:
        if self.fleeting:
            return QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        if lockstep or not self.robot:
            depth = max(self.history, QUEUE) if reading else self.history
            return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        # Drivers publish reliably or not, and a best-effort reader hears both. An old command is never replayed.
        sensor = reading and self.kind not in (own.Command, own.BaseCommand)
        return QoSProfile(depth=4, reliability=ReliabilityPolicy.BEST_EFFORT if sensor else ReliabilityPolicy.RELIABLE)


def all_channels(profile: Profile, decode_image: c.ImageDecoder = c.image_from_ros) -> list[Channel]:
    """The graph's own topics are relative names. The profile's are not: give the one that a `Member` has."""
    joints, topics = profile.joint_names, profile.topics
    write_joints, read_joints = partial(c.joints_to_ros, joints), partial(c.joints_from_ros, joints)
    write_leader, read_leader = partial(c.leader_to_ros, joints), partial(c.leader_from_ros, joints)
    read_observation = partial(c.observation_from_ros, len(joints))
    cameras = [
        Channel(
            own.CameraImage,
            camera.topic,
            c.camera_type(camera.topic),
            partial(c.camera_to_ros, c.camera_type(camera.topic)),
            partial(c.camera_from_ros, camera.name, decode_image),
            robot=True,
            camera=camera.name,
        )
        for camera in profile.cameras
    ]
    problems = [
        Channel(kind, f"predimem/{name}", DiagnosticArray, c.problem_to_ros, partial(c.problem_from_ros, kind))
        for name, kind in (("planner_problem", own.PlannerProblem), ("policy_problem", own.PolicyProblem))
    ]
    return [
        *cameras,
        *problems,
        Channel(own.JointReading, topics.joint_states, JointState, write_joints, read_joints, robot=True),
        Channel(own.LeaderReading, names.LEADER_STATES, JointState, write_leader, read_leader, robot=True),
        Channel(own.Command, topics.commands, Float64MultiArray, c.command_to_ros, c.command_from_ros, robot=True),
        Channel(own.SimState, "predimem/sim_state", ros.SimState, c.state_to_ros, c.state_from_ros, QUEUE),
        Channel(own.Episode, "predimem/episode", ros.Episode, c.episode_to_ros, c.episode_from_ros),
        Channel(own.Observation, "predimem/observation", ros.Observation, c.observation_to_ros, read_observation),
        Channel(own.Frame, "predimem/frame", ros.Frame, c.frame_to_ros, c.frame_from_ros, FRAME_HISTORY),
        Channel(own.Bank, "predimem/bank", ros.Bank, c.bank_to_ros, c.bank_from_ros),
        Channel(own.Subtask, "predimem/subtask", ros.Subtask, c.subtask_to_ros, c.subtask_from_ros),
        Channel(own.ActionChunk, "predimem/action_chunk", ros.ActionChunk, c.chunk_to_ros, c.chunk_from_ros),
        Channel(own.MotionState, "predimem/motion_state", ros.MotionState, c.motion_to_ros, c.motion_from_ros, QUEUE),
        *_hardware_channels(profile),
    ]


def _hardware_channels(profile: Profile) -> list[Channel]:
    if profile.driver is None:
        return []
    beat, sensor = partial(Channel, fleeting=True), partial(Channel, robot=True)
    channels = [
        Channel(own.SafetyState, names.SAFETY_STATE, ros.SafetyState, h.safety_to_ros, h.safety_from_ros),
        beat(own.Lease, "predimem/lease", ros.Lease, h.lease_to_ros, h.lease_from_ros),
        beat(own.DriverStatus, names.DRIVER_STATUS, ros.DriverStatus, h.driver_to_ros, h.driver_from_ros),
    ]
    if base := profile.base:
        channels += [
            beat(own.BaseStatus, "predimem/base_status", ros.BaseStatus, h.base_to_ros, h.base_from_ros),
            sensor(own.BaseCommand, base.commands, Twist, h.twist_to_ros, h.twist_from_ros),
            sensor(own.Odometry, base.odometry, Odometry, h.odometry_to_ros, h.odometry_from_ros),
        ]
    return channels
