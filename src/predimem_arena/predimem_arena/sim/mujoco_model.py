"""Builds a scene's MuJoCo model, and poses it from a state."""

import math
from collections.abc import Iterable

from predimem.core.units import Array
from predimem_arena.sim import robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.person import body as person
from predimem_arena.sim.scene import Door, Drawer, Fixture, Geom, Item, Scene
from predimem_arena.snapshot import layout_of

TIMESTEP = 0.01
UNSEEN_GROUP = 3  # MuJoCo does not draw this group of geoms

# Hands (bit 1), items (bit 2) and covered items (bit 4) are all that ever runs into something.
_AFFINITY = {"nothing": 0, "hands": 1, "everything": 3, "covered": 4}
_ITEM_MASS = 0.1


def build(scene: Scene) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(mjcf(scene))


def mjcf(scene: Scene) -> str:
    """Joints come in the order of `snapshot.StateLayout`: arms, drawers, items, the person."""
    return f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{TIMESTEP}" jacobian="dense" cone="elliptic" impratio="500" tolerance="1e-6">
        <flag eulerdamp="disable"/>
      </option>
      <size memory="2M"/>
      <statistic extent="1" center="0.3 0 0.1"/>
      <visual>
        <quality offsamples="0" shadowsize="0" numslices="12" numstacks="6" numquads="1"/>
        <headlight ambient="0.5 0.5 0.5" diffuse="0.15 0.15 0.15" specular="0 0 0"/>
        <map znear="0.015" zfar="5"/>
      </visual>
      <default>
        <geom contype="0" conaffinity="0" mass="0" friction="0.6" solref="0.02 1" solimp="0.95 0.99 0.001"/>
        {robot_mjcf.DEFAULTS}
      </default>
      <worldbody>
        <light directional="true" dir="0.3 -0.35 -1" diffuse="0.45 0.45 0.45" specular="0 0 0" castshadow="false"/>
        <geom type="plane" size="0 0 1" conaffinity="7" group="{UNSEEN_GROUP}"/>
        <geom name="table" type="box" size="0.9 2 0.01" pos="0.7 0 -0.01" rgba="0.6 0.61 0.6 1"/>
        <geom name="wall" type="box" size="0.01 2 0.5" pos="1.6 0 0.5" rgba="0.9 0.9 0.88 1"/>
        {robot_mjcf.HIGH_CAMERA}
        {robot_mjcf.arm_body(0)}
        {robot_mjcf.arm_body(1)}
        {"".join(_fixture(fixture) for fixture in scene.fixtures)}
        {"".join(_item(item) for item in scene.items.values())}
        {"".join(person.hand_body(hand, colour, scene.person_yaw) for hand, colour in enumerate(scene.person))}
      </worldbody>
      <actuator>{robot_mjcf.actuators(0)}{robot_mjcf.actuators(1)}{person.actuators(len(scene.person))}</actuator>
    </mujoco>"""


def pose(scene: Scene, data: mujoco.MjData, values: Array) -> None:
    """Put every joint and fixture where a state has it."""
    layout = layout_of(scene)
    data.qpos[:] = values[layout.qpos]
    for index, start in enumerate(layout.fixtures.values()):
        x, y, yaw = values[start : start + 3]
        data.mocap_pos[index] = (x, y, 0)
        data.mocap_quat[index] = (math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))


def _numbers(values: Iterable[float]) -> str:
    return " ".join(str(value) for value in values)


def _geom(shape: Geom, extra: str = "") -> str:
    look = f'rgba="{_numbers(shape.colour)} 1"' if shape.colour else f'group="{UNSEEN_GROUP}"'
    return (
        f'<geom type="{shape.kind}" size="{_numbers(shape.size)}" pos="{_numbers(shape.at)}" '
        f'zaxis="{_numbers(shape.axis)}" conaffinity="{_AFFINITY[shape.stops]}" {look} {extra}/>'
    )


def _fixture(fixture: Fixture) -> str:
    parts = [_geom(shape) for shape in fixture.shapes]
    parts += [
        f'<geom name="{lamp.name} lamp" type="sphere" size="{lamp.radius}" pos="{_numbers(lamp.at)}"/>'
        for lamp in fixture.lamps
    ]
    parts += [_drawer(drawer) for drawer in fixture.drawers]
    return f'<body name="{fixture.name}" mocap="true">{"".join(parts)}</body>'


def _drawer(drawer: Drawer) -> str:
    if isinstance(drawer, Door):
        stop = (drawer.travel + 0.005) / drawer.lever
        joint = f'pos="{_numbers(drawer.hinge)} 0" axis="0 0 -1" range="0 {stop}" damping="0.15" frictionloss="0.15"'
    else:
        joint = f'type="slide" axis="-1 0 0" range="0 {drawer.travel + 0.005}" damping="4" frictionloss="1"'
    return f"""
    <body name="{drawer.body}">
      <inertial pos="{_numbers(drawer.handle)}" mass="0.4" diaginertia="0.002 0.002 0.002"/>
      <joint {joint}/>
      {"".join(_geom(shape) for shape in drawer.shapes)}
    </body>"""


def _item(item: Item) -> str:
    body, *trim = item.shapes
    geoms = [
        _geom(body, f'contype="{4 if item.covered else 2}" mass="{_ITEM_MASS}"'),
        *(_geom(shape) for shape in trim),
    ]
    # The damping stands for rolling resistance, without which a fallen can never comes to rest.
    return f'<body name="{item.name}"><joint type="free" damping="0.0003"/>{"".join(geoms)}</body>'
