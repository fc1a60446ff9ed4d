"""The robot's URDF, from its profile. The chain is `piper_driver.geometry`, which the workspace limits use too."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from piper_driver import geometry
from predimem.core.errors import InputError, unknown
from predimem.core.hardware import ARM_JOINTS, BASE_LINK, PER_ARM, WORKSPACE, ArmSpec, FrameSpec
from predimem.core.profile import Joint, Profile
from predimem_ros import names

ODOM = "odom"
PLUGIN = "joint_state_topic_hardware_interface/JointStateTopicSystem"

Triple = tuple[float, float, float]
_ZERO, _Y, _Z = (0.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_SHOULDER = (0.0, 0.0, geometry.SHOULDER_HEIGHT)
_ELBOW = (geometry.UPPER_ARM[0], 0.0, geometry.UPPER_ARM[1])
_WRIST = (geometry.FOREARM[0], 0.0, geometry.FOREARM[1])
_TIP = (0.0, 0.0, geometry.HAND_LENGTH)

# Each hinge's place in the link before it, its pitch there, and its axis.
_HINGES = (
    (_SHOULDER, 0.0, _Z),
    (_ZERO, 0.0, _Y),
    (_ELBOW, 0.0, _Y),
    (_WRIST, math.pi / 2 - geometry.WRIST_RISE, _Z),
    (_ZERO, 0.0, _Y),
    (_ZERO, 0.0, _Z),
)
_OPTICAL = (-math.pi / 2, 0.0, -math.pi / 2)  # z forward, x right and y down, as REP 103 has it
_EFFORT = 100.0  # URDF demands a figure. Nothing commands or limits effort.


def urdf(profile: Profile, namespace: str = "", *, emulated: bool = False) -> str:
    """Frames, limits, plain shapes to look at, and the `ros2_control` block. It has no masses.

    Its root is `base_link`, which a real base's driver joins to `odom`. An emulated robot stands at `odom` for good.
    """
    if not profile.arms:
        raise InputError(f"the profile {profile.name} has no arms; start from the profile cobot_magic, which has")
    robot = Element("robot", name="cobot_magic" if len(profile.arms) > 1 else "piper")
    SubElement(SubElement(robot, "material", name="shell"), "color", rgba="0.93 0.94 0.95 1")
    SubElement(robot, "link", name=ODOM if emulated else BASE_LINK)
    if emulated:
        _frame(robot, BASE_LINK, ODOM)
    cameras = {frame.name: frame for frame in profile.frames}
    workspace = cameras.pop(WORKSPACE, FrameSpec(name=WORKSPACE, parent=BASE_LINK))
    _frame(robot, WORKSPACE, workspace.parent, workspace.xyz, workspace.rpy)
    for index, arm in enumerate(profile.arms):
        _arm(robot, arm, profile.joints[index * PER_ARM : (index + 1) * PER_ARM])
    for camera in cameras.values():
        _camera(robot, camera)
    _control(robot, profile.joints, namespace)
    indent(robot)
    return f'<?xml version="1.0"?>\n{tostring(robot, encoding="unicode")}\n'


def _frame(robot: Element, name: str, parent: str, xyz: Triple = _ZERO, rpy: Triple = _ZERO) -> None:
    links = [link.attrib["name"] for link in robot.iterfind("link")]
    if name in links:
        raise InputError(f"the URDF has two links named {name}; rename the camera")
    if parent not in links:
        raise unknown(f"parent of the frame {name}", parent, links)
    joint = _joint(robot, f"{name}_joint", "fixed", parent, SubElement(robot, "link", name=name))
    SubElement(joint, "origin", xyz=_text(*xyz), rpy=_text(*rpy))


def _camera(robot: Element, camera: FrameSpec) -> None:
    """With an optical frame under each name that its pictures may carry."""
    body = f"{camera.name}_link"
    _frame(robot, body, camera.parent, camera.xyz, camera.rpy)
    # Orbbec's and RealSense's drivers make the second from the camera's name.
    for name in (camera.name, f"{camera.name}_color_optical_frame"):
        _frame(robot, name, body, rpy=_OPTICAL)


def _arm(robot: Element, arm: ArmSpec, joints: Sequence[Joint]) -> None:
    links = [SubElement(robot, "link", name=f"{arm.name}_link{number}") for number in range(ARM_JOINTS + 1)]
    _rod(links[0], _SHOULDER, 0.04)
    _rod(links[2], _ELBOW, 0.024)
    _rod(links[3], _WRIST, 0.02)
    _rod(links[5], (0.0, 0.0, geometry.PALM), 0.023)
    _shape(links[6], "box", (0.0, 0.0, geometry.PALM), size=_text(0.038, 0.094, 0.038))

    _origin(_joint(robot, f"{arm.name}_mount", "fixed", WORKSPACE, links[0]), arm.mount, yaw=arm.yaw)
    offsets = geometry.zero_offsets([arm])
    for number, (place, pitch, axis) in enumerate(_HINGES):
        hinge = _joint(robot, joints[number].name, "revolute", links[number].attrib["name"], links[number + 1])
        _origin(hinge, place, pitch=pitch + offsets[number])
        _moves(hinge, axis, joints[number])

    hand = SubElement(robot, "link", name=f"{arm.name}_hand")
    _origin(_joint(robot, f"{arm.name}_tip", "fixed", links[-1].attrib["name"], hand), _TIP)
    _gripper(robot, arm.name, hand.attrib["name"], joints[-1])


def _gripper(robot: Element, arm: str, hand: str, gripper: Joint) -> None:
    """The profile's joint is the total opening. It moves an unseen link, and each finger follows by half."""
    opening = SubElement(robot, "link", name=f"{arm}_opening")
    _moves(_joint(robot, gripper.name, "prismatic", hand, opening), _Y, gripper)
    for name, side in (("a", 1.0), ("b", -1.0)):
        finger = SubElement(robot, "link", name=f"{arm}_finger_{name}")
        _shape(finger, "box", (0.0, side * 0.005, -0.031), size=_text(0.022, 0.01, 0.09))
        slide = _joint(robot, f"{arm}_slide_{name}", "prismatic", hand, finger)
        _moves(slide, (0.0, side, 0.0), gripper, share=0.5)
        SubElement(slide, "mimic", joint=gripper.name, multiplier="0.5")


def _control(robot: Element, joints: Sequence[Joint], namespace: str) -> None:
    block = SubElement(robot, "ros2_control", name="piper", type="system")
    hardware = SubElement(block, "hardware")
    SubElement(hardware, "plugin").text = PLUGIN
    parameters = {
        "joint_commands_topic": f"{namespace}/{names.HARDWARE_COMMANDS}",
        "joint_states_topic": f"{namespace}/{names.HARDWARE_STATES}",
        # By default the plugin falls silent at its target, which the driver could not tell from a dead manager.
        "trigger_joint_command_threshold": "-1",
    }
    for name, value in parameters.items():
        SubElement(hardware, "param", name=name).text = value
    for joint in joints:
        entry = SubElement(block, "joint", name=joint.name)
        SubElement(entry, "command_interface", name="position")
        # The plugin throws when a message has a field with no state interface.
        for interface in ("position", "velocity", "effort"):
            SubElement(entry, "state_interface", name=interface)


def _joint(robot: Element, name: str, kind: str, parent: str, child: Element) -> Element:
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent)
    SubElement(joint, "child", link=child.attrib["name"])
    return joint


def _moves(element: Element, axis: Triple, joint: Joint, share: float = 1.0) -> None:
    SubElement(element, "axis", xyz=_text(*axis))
    limits = {"lower": joint.min * share, "upper": joint.max * share, "velocity": joint.speed * share}
    SubElement(element, "limit", {key: _text(value) for key, value in limits.items()}, effort=_text(_EFFORT))


def _rod(link: Element, end: Triple, radius: float) -> None:
    """A cylinder from the link's origin to a point in its x-z plane."""
    middle, pitch = (end[0] / 2, 0.0, end[2] / 2), math.atan2(end[0], end[2])
    _shape(link, "cylinder", middle, pitch, radius=_text(radius), length=_text(math.hypot(*end)))


def _shape(link: Element, kind: str, place: Triple, pitch: float = 0.0, **sizes: str) -> None:
    visual = SubElement(link, "visual")
    _origin(visual, place, pitch=pitch)
    SubElement(SubElement(visual, "geometry"), kind, sizes)
    SubElement(visual, "material", name="shell")


def _origin(element: Element, place: Triple, *, pitch: float = 0.0, yaw: float = 0.0) -> None:
    SubElement(element, "origin", xyz=_text(*place), rpy=_text(0.0, pitch, yaw))


def _text(*numbers: float) -> str:
    return " ".join(f"{number:.10g}" for number in numbers)
