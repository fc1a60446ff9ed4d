"""The messages that only a robot's graph has, to ROS and back."""

import enum
from typing import TypeVar

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry

from predimem.core import messages as own
from predimem.core.units import Array
from predimem_interfaces import msg as ros
from predimem_ros.convert import MalformedError, doubles, time_from_ros, time_to_ros

E = TypeVar("E", bound=enum.Enum)


def _state(kind: type[E], text: str) -> E:
    try:
        return kind(text)
    except ValueError:
        raise MalformedError(f"the state {text!r:.80} is unknown") from None


def lease_to_ros(lease: own.Lease) -> ros.Lease:
    return ros.Lease(
        stamp=time_to_ros(lease.stamp),
        token=lease.token,
        drive=lease.drive,
        clear=lease.clear,
        targets=doubles(lease.targets),
        base=lease.base,
    )


def lease_from_ros(lease: ros.Lease) -> own.Lease:
    targets, base = np.array(lease.targets), np.array(lease.base)
    return own.Lease(time_from_ros(lease.stamp), lease.token, lease.drive, lease.clear, targets, base)


def driver_to_ros(status: own.DriverStatus) -> ros.DriverStatus:
    return ros.DriverStatus(
        stamp=time_to_ros(status.stamp),
        token=status.token,
        state=status.state.value,
        problem=status.problem,
        following=status.following,
        emulated=status.emulated,
        grips=doubles(np.array(status.grips)),
        firmware=list(status.firmware),
    )


def driver_from_ros(status: ros.DriverStatus) -> own.DriverStatus:
    stamp, state = time_from_ros(status.stamp), _state(own.DriverState, status.state)
    each_arm = tuple(status.grips), tuple(status.firmware)
    return own.DriverStatus(stamp, status.token, state, status.problem, status.following, status.emulated, *each_arm)


def base_to_ros(status: own.BaseStatus) -> ros.BaseStatus:
    return ros.BaseStatus(stamp=time_to_ros(status.stamp), problem=status.problem)


def base_from_ros(status: ros.BaseStatus) -> own.BaseStatus:
    return own.BaseStatus(time_from_ros(status.stamp), status.problem)


def safety_to_ros(word: own.SafetyState) -> ros.SafetyState:
    stamp = time_to_ros(word.stamp)
    return ros.SafetyState(stamp=stamp, state=word.state.value, reason=word.reason, blocker=word.blocker)


def safety_from_ros(word: ros.SafetyState) -> own.SafetyState:
    return own.SafetyState(time_from_ros(word.stamp), _state(own.Safety, word.state), word.reason, word.blocker)


def _twist(velocity: Array) -> Twist:
    return Twist(linear=Vector3(x=float(velocity[0])), angular=Vector3(z=float(velocity[1])))


def twist_to_ros(command: own.BaseCommand) -> Twist:
    return _twist(command.velocity)


def twist_from_ros(twist: Twist) -> own.BaseCommand:
    return own.BaseCommand(np.array([twist.linear.x, twist.angular.z]))


def odometry_to_ros(reading: own.Odometry) -> Odometry:
    odometry = Odometry(child_frame_id="base_link")
    odometry.header.frame_id = "odom"
    odometry.header.stamp, odometry.twist.twist = time_to_ros(reading.stamp), _twist(reading.velocity)
    return odometry


def odometry_from_ros(odometry: Odometry) -> own.Odometry:
    return own.Odometry(time_from_ros(odometry.header.stamp), twist_from_ros(odometry.twist.twist).velocity)
