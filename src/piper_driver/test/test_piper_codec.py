"""Our codec against AgileX's own SDK, through a virtual bus."""

import math
import uuid

import can
import numpy as np
import piper_sdk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piper_driver import codec
from piper_driver.emulator import EmulatedArm

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
milli_degrees = st.lists(st.integers(-360_000, 360_000), min_size=6, max_size=6)
eight_bytes = st.binary(min_size=8, max_size=8)


def radians(values):
    return tuple(math.radians(value / 1000) for value in values)


class Sdk:
    """The SDK with no threads of its own, and the other end of its bus."""

    def __init__(self):
        channel = uuid.uuid4().hex
        self.bus = can.Bus(channel, interface="virtual")
        self.api = piper_sdk.C_PiperInterface_V2(channel, judge_flag=False, can_auto_init=False)
        self.api.CreateCanBus(channel, "virtual")
        self.api.ConnectPort(piper_init=False, start_thread=False)

    def sent(self):
        return list(iter(lambda: self.bus.recv(0), None))

    def hear(self, *messages):
        for message in messages:
            self.api.ParseCANFrame(message)


@pytest.fixture(scope="module")
def sdk():
    opened = Sdk()
    yield opened
    opened.api.DisconnectPort()
    opened.bus.shutdown()


def assert_same(theirs, frames):
    """Each side writes the same bytes, and we read theirs as we read ours."""
    ours = list(map(codec.encode, frames))
    assert [(m.arbitration_id, m.data, m.is_extended_id) for m in theirs] == [
        (m.arbitration_id, m.data, False) for m in ours
    ]
    assert [codec.encode(codec.decode(message)).data for message in theirs] == [message.data for message in ours]


@seeded
@given(angles=milli_degrees)
def test_joint_targets(sdk, angles):
    sdk.api.JointCtrl(*angles)
    assert_same(sdk.sent(), [codec.JointTargets(pair, radians(angles[2 * pair : 2 * pair + 2])) for pair in range(3)])


@seeded
@given(microns=st.integers(0, 100_000), effort=st.integers(0, 5000), code=st.integers(0, 3))
def test_gripper_targets(sdk, microns, effort, code):
    sdk.api.GripperCtrl(microns, effort, code, 0)
    assert_same(sdk.sent(), [codec.GripperTarget(microns / 1e6, effort, enabled=code in (1, 3), clear=code in (2, 3))])


@seeded
@given(speed=st.integers(0, 100), high_follow=st.booleans())
def test_modes_power_and_queries(sdk, speed, high_follow):
    sdk.api.MotionCtrl_2(1, 1, speed, 0xAD * high_follow)
    sdk.api.EnableArm()
    sdk.api.SearchPiperFirmwareVersion()
    sdk.api.ArmParamEnquiryAndConfig(4)
    sdk.api.DisableArm()
    sdk.api.ResetPiper()
    queries = [codec.FirmwareQuery(), codec.StrokeQuery()]
    assert_same(sdk.sent(), [codec.Mode(speed, high_follow), codec.Enable(), *queries, codec.Disable(), codec.Reset()])


@seeded
@given(data=eight_bytes)
def test_any_joint_gripper_or_motor_feedback_reads_alike(sdk, data):
    messages = {i: can.Message(arbitration_id=i, data=data, is_extended_id=False) for i in (0x2A6, 0x2A8, 0x263)}
    sdk.hear(*messages.values())
    joints, gripper, motor = map(codec.decode, messages.values())
    theirs = sdk.api.GetArmJointMsgs().joint_state
    if max(map(abs, joints.angles)) < math.radians(3000):  # the SDK drops wilder frames
        assert (joints.pair, joints.angles) == (1, pytest.approx(radians([theirs.joint_3, theirs.joint_4])))
    theirs = sdk.api.GetArmGripperMsgs().gripper_state
    if abs(gripper.opening) < 0.15:
        expected = (theirs.grippers_angle / 1e6, theirs.grippers_effort, theirs.status_code)
        assert (gripper.opening, gripper.effort, gripper.flags) == expected
    theirs = sdk.api.GetArmLowSpdInfoMsgs().motor_3
    assert motor == codec.Motor(2, theirs.vol / 10, theirs.foc_temp, theirs.motor_temp, theirs.foc_status_code)
    assert bool(motor.flags & codec.ENABLED) == theirs.foc_status.driver_enable_status


@seeded
@given(data=eight_bytes, joint=st.integers(0, 5))
def test_any_speed_and_current_read_alike(sdk, data, joint):
    sdk.hear(message := can.Message(arbitration_id=0x251 + joint, data=data, is_extended_id=False))
    ours, theirs = codec.decode(message), getattr(sdk.api.GetArmHighSpdInfoMsgs(), f"motor_{joint + 1}")
    assert ours == codec.Dynamics(joint, theirs.motor_speed / 1000, theirs.current / 1000)
    # The factors that pyAgxArm has beside this SDK's own.
    assert ours.torque == pytest.approx(theirs.effort / 1000 * (4 if joint < 3 else 0.813252), rel=1e-3)


@seeded
@given(
    angles=milli_degrees, microns=st.integers(0, 100_000), effort=st.integers(-5000, 5000), flags=st.integers(0, 255)
)
def test_the_sdk_reads_our_feedback(sdk, angles, microns, effort, flags):
    frames = [codec.JointAngles(pair, radians(angles[2 * pair : 2 * pair + 2])) for pair in range(3)]
    messages = list(map(codec.encode, [*frames, codec.Gripper(microns / 1e6, effort, flags)]))
    sdk.hear(*messages)
    joints, gripper = sdk.api.GetArmJointMsgs().joint_state, sdk.api.GetArmGripperMsgs().gripper_state
    assert [getattr(joints, f"joint_{number}") for number in range(1, 7)] == angles
    assert (gripper.grippers_angle, gripper.grippers_effort, gripper.status_code) == (microns, effort, flags)
    assert [angle for m in messages[:3] for angle in codec.decode(m).angles] == pytest.approx(radians(angles))
    assert codec.decode(messages[3]) == codec.Gripper(microns / 1e6, effort, flags)


@seeded
@given(code=st.integers(0, 15), over_limit=st.integers(0, 63), link_lost=st.integers(0, 63))
def test_the_sdk_reads_our_status(sdk, code, over_limit, link_lost):
    status = codec.ArmStatus(codec.CAN_CONTROL, code, over_limit, link_lost)
    sdk.hear(codec.encode(status))
    theirs = sdk.api.GetArmStatus().arm_status
    errors = theirs.err_status
    over = sum(getattr(errors, f"joint_{joint + 1}_angle_limit") << joint for joint in range(6))
    lost = sum(getattr(errors, f"communication_status_joint_{joint + 1}") << joint for joint in range(6))
    assert (
        codec.ArmStatus(theirs.ctrl_mode, theirs.arm_status, over, lost) == status == codec.decode(codec.encode(status))
    )


@pytest.mark.parametrize("call", ["EmergencyStop", "ResetPiper", "DisableArm"])
def test_the_sdks_ways_to_drop_an_arm_are_recognised(sdk, call):
    getattr(sdk.api, call)(*[1] * (call == "EmergencyStop"))
    (message,) = sdk.sent()
    assert codec.drops_the_arm(message)


def test_the_sdk_drives_the_emulator(sdk):
    arm = EmulatedArm(sdk.bus, np.zeros(7))
    sdk.api.EnableArm()
    sdk.api.MotionCtrl_2(1, 1, 100, 0)
    sdk.api.JointCtrl(10_000, 20_000, -30_000, 0, 0, 0)
    sdk.api.GripperCtrl(35_000, 1000, 1, 0)
    for _ in range(3):
        sdk.api.SearchPiperFirmwareVersion()
    sdk.api.ArmParamEnquiryAndConfig(4)
    with can.Bus(sdk.bus.channel_id, interface="virtual") as ear:
        arm.listen()
        arm.positions = arm.targets
        arm.report(0)
        sdk.hear(*list(iter(lambda: ear.recv(0), None))[16:])  # but for the two partial answers
    assert arm.targets == pytest.approx([*radians([10_000, 20_000, -30_000, 0, 0, 0]), 0.035])
    assert sdk.api.GetArmJointMsgs().joint_state.joint_3 == -30_000
    assert sdk.api.GetArmEnableStatus() == [True] * 6
    assert sdk.api.GetPiperFirmwareVersion() == "S-V1.9-1"
    assert sdk.api.GetGripperTeachingPendantParamFeedback().arm_gripper_teaching_param_feedback.max_range_config == 70
    flange, theirs = sdk.api.GetArmEndPoseMsgs().end_pose, piper_sdk.C_PiperForwardKinematics().CalFK(arm.targets)[-1]
    reported = [getattr(flange, f"{axis}_axis") / 1000 for axis in ("X", "Y", "Z", "RX", "RY", "RZ")]
    assert reported == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(
    "frame", [codec.JointTargets(0, (math.nan, 0)), codec.JointTargets(3, (0, 0)), codec.GripperTarget(1e9)]
)
def test_what_no_frame_can_carry_is_refused(frame):
    with pytest.raises(codec.FrameError):
        codec.encode(frame)
