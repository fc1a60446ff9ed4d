"""Each arm's temperatures and voltages, on the topic diagnostics."""

from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from piper_driver import codec
from piper_driver.arm import PiperArm
from predimem_ros import names
from predimem_ros.convert import time_to_ros
from predimem_ros.process import Member

PERIOD = 1.0  # seconds


def publish_diagnostics(member: Member, arms: Sequence[PiperArm]) -> None:
    publisher = member.node.create_publisher(DiagnosticArray, names.DIAGNOSTICS, 1)

    def publish() -> None:
        now = member.now()
        status = [describe(arm, str(spec.can), now) for arm, spec in zip(arms, member.profile.arms, strict=True)]
        publisher.publish(DiagnosticArray(header=Header(stamp=time_to_ros(now)), status=status))

    member.create_steady_timer(PERIOD, publish)


def describe(arm: PiperArm, bus: str, now: int) -> DiagnosticStatus:
    """The level is the arm's own word: AgileX gives no limits to hold its readings to."""
    motors, fault = arm.motors(now), next(iter(arm.reported_faults()), "")
    if len(motors) < codec.JOINTS:
        level, message = DiagnosticStatus.STALE, "its motors are silent"
    else:
        level, message = DiagnosticStatus.ERROR if fault else DiagnosticStatus.OK, fault or "ok"
    values = [
        KeyValue(key=f"joint{motor.joint + 1} {key}", value=f"{value:g}")
        for motor in motors
        for key, value in (
            ("voltage (V)", motor.volts),
            ("motor temperature (C)", motor.motor_celsius),
            ("driver temperature (C)", motor.driver_celsius),
        )
    ]
    return DiagnosticStatus(level=level, name=f"arm: {arm.name}", message=message, hardware_id=bus, values=values)
