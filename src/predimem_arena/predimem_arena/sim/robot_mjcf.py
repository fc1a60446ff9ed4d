"""The Cobot Magic's arms and cameras as MJCF, drawn from primitives."""

import math

from piper_driver import geometry
from predimem.core.units import Array
from predimem_arena.sim import kinematics

CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
FINGERS = ("a", "b")

_SHELL = 'rgba="0.93 0.94 0.95 1"'
_MOTOR = 'rgba="0.24 0.26 0.3 1"'
_FINGER = 'rgba="0.04 0.04 0.05 1"'
_ACROSS = 'zaxis="0 1 0"'
_HIGH_X, _HIGH_Z, _HIGH_PITCH, _HIGH_FOVY = -0.1, 0.5, math.radians(41.5), 44

HIGH_CAMERA = (
    f'<camera name="cam_high" pos="{_HIGH_X} 0 {_HIGH_Z}" fovy="{_HIGH_FOVY}" '
    f'xyaxes="0 -1 0 {math.sin(_HIGH_PITCH)} 0 {math.cos(_HIGH_PITCH)}"/>'
)

# The armature stands for the geared motors, and keeps stiff servos stable at a long timestep.
DEFAULTS = f"""
<default class="arm"><joint axis="0 1 0" armature="0.6"/><position kp="1200" kv="45"/></default>
<default class="wrist"><joint axis="0 0 1" armature="0.1"/><position kp="200" kv="6"/></default>
<default class="finger">
  <joint type="slide" range="0 {geometry.OPEN / 2}" armature="0.5"/><position kp="1500" kv="45"/>
</default>
<default class="hand"><geom contype="1" conaffinity="0" condim="4" friction="1.5 0.02"/></default>
"""


def in_view(point: Array) -> bool:
    """Whether it is below the top edge of `cam_high`'s picture, and between its sides."""
    ahead, down, half = point[0] - _HIGH_X, _HIGH_Z - point[2], math.radians(_HIGH_FOVY / 2)
    depth = ahead * math.cos(_HIGH_PITCH) + down * math.sin(_HIGH_PITCH)
    return bool(math.atan2(down, ahead) > _HIGH_PITCH - half and abs(point[1]) < depth * math.tan(half) * 4 / 3)


def _joint(side: str, number: int, axis: str) -> str:
    low, high = geometry.JOINT_RANGES[number - 1]
    return f'<joint name="{side}_joint{number}" class="{_servo(number)}" axis="{axis}" range="{low} {high}"/>'


def _servo(number: int) -> str:
    return "arm" if number <= 3 else "wrist"


def _finger(side: str, name: str, direction: int, tip: float) -> str:
    return f"""
    <body name="{side}_finger_{name}" pos="0 0 {tip}" gravcomp="1">
      <joint name="{side}_finger_{name}" class="finger" axis="0 {direction} 0"/>
      <geom class="hand" type="box" size="0.011 0.005 0.045" pos="0 {direction * 0.005} -0.031" mass="0.03" {_FINGER}/>
    </body>"""


def arm_body(arm: int) -> str:
    side, (x, y) = kinematics.ARMS[arm], kinematics.BASES[arm]
    upper = "{} 0 {}".format(*geometry.UPPER_ARM)
    fore = "{} 0 {}".format(*geometry.FOREARM)
    crook = f"0 0 {geometry.FOREARM[1] - geometry.FOREARM[0] * math.tan(geometry.WRIST_RISE)}"
    tip = geometry.HAND_LENGTH
    return f"""
    <geom type="cylinder" size="0.045 0.04" pos="{x} {y} 0.04" {_MOTOR}/>
    <body pos="{x} {y} {geometry.SHOULDER_HEIGHT}" gravcomp="1">
      {_joint(side, 1, "0 0 1")}
      <geom type="cylinder" size="0.036 0.025" pos="0 0 -0.025" mass="0.098" {_SHELL}/>
      <body gravcomp="1">
        {_joint(side, 2, "0 1 0")}
        <geom type="cylinder" size="0.034 0.04" {_ACROSS} {_MOTOR}/>
        <geom type="cylinder" size="0.024" fromto="0 0 0 {upper}" mass="0.291" {_SHELL}/>
        <body pos="{upper}" gravcomp="1">
          {_joint(side, 3, "0 1 0")}
          <geom type="cylinder" size="0.034 0.034" {_ACROSS} {_MOTOR}/>
          <geom type="cylinder" size="0.02" fromto="{crook} {fore}" mass="0.291" {_SHELL}/>
          <body pos="{fore}" euler="0 {math.pi / 2 - geometry.WRIST_RISE} 0" gravcomp="1">
            {_joint(side, 4, "0 0 1")}
            <geom type="cylinder" size="0.028 0.028" {_ACROSS} mass="0.127" {_MOTOR}/>
            <body gravcomp="1">
              {_joint(side, 5, "0 1 0")}
              <geom type="cylinder" size="0.023" fromto="0 0 0 0 0 0.1" mass="0.145" {_SHELL}/>
              <body name="{side}_hand" gravcomp="1">
                {_joint(side, 6, "0 0 1")}
                <geom class="hand" type="box" size="0.019 0.047 0.019" pos="0 0 {geometry.PALM}" mass="1.2" {_SHELL}/>
                <geom type="box" size="0.009 0.02 0.009" pos="-0.028 0 {geometry.CAMERA}" {_MOTOR}/>
                <camera name="cam_{side}_wrist" pos="-0.05 0 {tip - 0.1}" xyaxes="0 -1 0 -1 0 0.25" fovy="58"/>
                {_finger(side, FINGERS[0], 1, tip)}
                {_finger(side, FINGERS[1], -1, tip)}
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>"""


def actuators(arm: int) -> str:
    """One servo for each of the arm's eight joints, in their order."""
    side = kinematics.ARMS[arm]
    hinges = [f'<position class="{_servo(number)}" joint="{side}_joint{number}"/>' for number in range(1, 7)]
    return "".join([*hinges, *(f'<position class="finger" joint="{side}_finger_{name}"/>' for name in FINGERS)])
