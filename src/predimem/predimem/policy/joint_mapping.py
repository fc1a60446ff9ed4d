"""Pairs a server's joints with the profile's, and holds its units against the data that it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import FiniteFloat

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.joint_names import base_columns, named_columns
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.policy.address import Angles, Gripper

# The server's value for a closed gripper, and for an open one.
_GRIPPERS = {"open1": (0.0, 1.0), "closed1": (1.0, 0.0), "signed": (1.0, -1.0), "open100": (0.0, 100.0)}
_SLACK = 0.2  # of a joint's range; data that is further outside it has another unit
_MOVES = 0.05  # of a joint's range; less travel than this says nothing of its unit
_MAX_OFFSET = 0.35  # rad between a joint's mean target and its mean position


class Statistics(Config):
    """Of each column of a model's training data, in the server's units."""

    low: tuple[FiniteFloat, ...]
    high: tuple[FiniteFloat, ...]
    mean: tuple[FiniteFloat, ...]


@dataclass(frozen=True, eq=False)
class JointMapping:
    """Each array is in the profile's order."""

    scale: Array  # the server's joints are ours times `scale`, plus `offset`
    offset: Array
    state_columns: Sequence[int]
    action_columns: Sequence[int]

    def state(self, joints: Array) -> Array:
        return (joints * self.scale + self.offset)[np.argsort(self.state_columns)]

    def targets(self, actions: Array) -> Array:
        """Never clipped, so that `motion` sees a wrong unit. The base's two values pass unchanged."""
        return np.hstack([self.ours(actions[:, self.action_columns]), actions[:, len(self.scale) :]])

    def ours(self, values: Array) -> Array:
        return (values - self.offset) / self.scale


def unit_conversion(angles: Angles, gripper: Gripper, profile: Profile) -> tuple[Array, Array]:
    """The scale and the offset."""
    scale, offset = np.ones(len(profile.joints)), np.zeros(len(profile.joints))
    for column, joint in enumerate(profile.joints):
        ends = _GRIPPERS.get(gripper) if joint.gripper else (-100, 100) if angles == "normalised" else None
        if ends:
            scale[column] = (ends[1] - ends[0]) / (joint.max - joint.min)
            offset[column] = ends[0] - joint.min * scale[column]
        elif joint.gripper and gripper == "millimetres":
            scale[column] = 1000
        elif not joint.gripper and joint.unit == "rad" and angles == "degrees":
            scale[column] = np.degrees(1)
    return scale, offset


def pair_joints(
    state: tuple[str, ...], action: tuple[str, ...], named: tuple[str, ...], profile: Profile, server: str
) -> tuple[Sequence[int], Sequence[int]]:
    """The column of each of the profile's joints in the state, and in an action. `named` is the URL's `joints`."""
    ours = profile.joint_names
    if named and sorted(named) != sorted(ours):
        raise InputError(f"joints= must name each joint of the profile {profile.name} once: {', '.join(ours)}")
    columns = named_columns(ours, named or state or ours)
    if columns is None or len(state or ours) != len(ours):
        remedy = ", or give ours in that order as joints=A,B in the URL" if len(state) == len(ours) else ""
        raise InputError(
            f"{server} was trained on the joints {list(state)!r:.200}, and the profile {profile.name} has "
            f"{', '.join(ours)}; use the profile that recorded its data{remedy}"
        )
    if not action:
        return columns, columns
    moved, base = named_columns(state or ours, action[: len(ours)]), action[len(ours) :]
    if moved is None or (base and (len(base), base_columns(base)) != (2, [0, 1])):
        raise InputError(
            f"the actions of {server} are {list(action)!r:.300}, and must be the joints of its state, and then "
            "perhaps the base's forward and turning speed; train it on joint targets"
        )
    return columns, [moved[column] for column in columns]


def check_units(
    mapping: JointMapping, state: Statistics | None, action: Statistics | None, profile: Profile, server: str
) -> None:
    """A policy with the wrong units may still give targets within the limits, so its data is what is judged."""
    least, most = profile.limit("min"), profile.limit("max")
    slack, means = _SLACK * (most - least), []
    for what, given, columns in (("state", state, mapping.state_columns), ("action", action, mapping.action_columns)):
        if given is None:
            continue
        if min(len(given.low), len(given.high), len(given.mean)) < len(columns):
            raise InputError(f"the statistics of the {what} of {server} lack some of its {len(columns)} joints")
        raw = np.array([np.take(row, columns) for row in (given.low, given.high, given.mean)])
        converted = mapping.ours(raw)
        outside = ((converted < least - slack) | (converted > most + slack)).any(axis=0)
        for column in np.flatnonzero(outside)[:1]:
            joint = profile.joints[column]
            option = "gripper=millimetres, open100 or open1" if joint.gripper else "angles=degrees or normalised"
            raise InputError(
                f"{server} was trained with {joint.name} from {raw[0, column]:.3g} to {raw[1, column]:.3g} in its "
                f"{what}, which does not fit {joint.min:g} to {joint.max:g} {joint.unit}; give its unit in the URL, "
                f"such as {option}, or use the profile of its robot"
            )
        fits = (raw >= least - slack) & (raw <= most + slack)
        moves = raw[1] - raw[0] > _MOVES * (most - least)
        for option, own in (("gripper", profile.is_gripper), ("angles", ~profile.is_gripper)):
            if (mapping.scale[own] != 1).any() and fits[:, own].all() and moves[own].any():
                raise InputError(f"the {what} of {server} is in the profile's units already; leave {option}= out")
        means.append(converted[2])
    if len(means) == 2:
        for column in np.flatnonzero((np.abs(means[0] - means[1]) > _MAX_OFFSET) & ~profile.is_gripper)[:1]:
            raise InputError(
                f"in the training data of {server}, {profile.joints[column].name} was at {means[0][column]:.2f} on "
                f"average and its action was {means[1][column]:.2f}; train it on absolute joint targets"
            )
