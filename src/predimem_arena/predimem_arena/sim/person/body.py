"""The person's hands and forearms as MJCF. Each hand has servos for x, y, z, its roll and two fingers."""

import math

import numpy as np

from predimem_arena.sim.scene import Vector

_JOINTS = ("x", "y", "z", "roll", "thumb", "fingers")
INERTIA = np.array([2.0, 2.0, 2.0, 0.1, 0.5, 0.5])
STIFFNESS = np.array([6000.0, 6000.0, 6000.0, 200.0, 1500.0, 1500.0])
DAMPING = np.array([150.0, 150.0, 150.0, 6.0, 45.0, 45.0])

_MASS = 0.3  # of a hand's geoms; the rest of its inertia is armature
_SLEEVE = 'rgba="0.36 0.14 0.5 1"'
_WRIST = (0.085, 0.0, 0.06)


def _turned(yaw: float, x: float, y: float, z: float) -> str:
    return f"{x * math.cos(yaw) - y * math.sin(yaw)} {x * math.sin(yaw) + y * math.cos(yaw)} {z}"


def _digits(index: int, name: str, side: int, skin: str, heights: tuple[float, ...], *, yaw: float) -> str:  # noqa: PLR0913
    """Drawn as capsules. It grips with two pads, between which a round thing cannot slip however fast it is swung."""
    pads = "".join(
        f'<geom class="hand" type="sphere" size="0.008" pos="{x} {side * 0.008} 0" mass="0.01" group="3"/>'
        for x in (-0.013, 0.013)
    )
    drawn = "".join(
        f'<geom type="capsule" size="0.009" fromto="{z} {side * 0.009} {z} {_turned(yaw, 0.06 + z, 0, 0.04 + z)}" '
        f"{skin}/>"
        for z in heights
    )
    return f"""
    <body gravcomp="1">
      <joint name="person{index}_{name}" type="slide" axis="0 {side} 0" armature="{INERTIA[-1]}"/>
      {pads}{drawn}
    </body>"""


def hand_body(index: int, colour: Vector, yaw: float) -> str:
    """`yaw` turns what is drawn. The fingers close along the world's y all the same."""
    skin = 'rgba="{} {} {} 1"'.format(*colour)
    side = 1 - 2 * index  # the first hand's shoulder is on the robot's left
    slides = "".join(
        f'<joint name="person{index}_{name}" type="slide" axis="{axis}" armature="{INERTIA[0] - _MASS}"/>'
        for name, axis in zip("xyz", ("1 0 0", "0 1 0", "0 0 1"), strict=True)
    )
    forearm = f"{_turned(yaw, *_WRIST)} {_turned(yaw, 0.6, side * 0.2, 0.42)}"
    palm = f'pos="{_turned(yaw, 0.06, 0, 0.048)}" euler="{0.6 * math.sin(yaw)} {-0.6 * math.cos(yaw)} 0"'
    return f"""
    <body gravcomp="1">
      {slides}
      <geom type="capsule" size="0.027" fromto="{forearm}" mass="0.16" {_SLEEVE}/>
      <body gravcomp="1">
        <joint name="person{index}_roll" axis="1 0 0" armature="{INERTIA[3]}"/>
        <geom type="ellipsoid" size="0.036 0.042 0.02" {palm} mass="0.1" {skin}/>
        {_digits(index, "thumb", side, skin, (0.0,), yaw=yaw)}
        {_digits(index, "fingers", -side, skin, (-0.004, 0.008), yaw=yaw)}
      </body>
    </body>"""


def actuators(hands: int) -> str:
    return "".join(
        f'<position joint="person{index}_{name}" kp="{kp}" kv="{kv}"/>'
        for index in range(hands)
        for name, kp, kv in zip(_JOINTS, STIFFNESS, DAMPING, strict=True)
    )
