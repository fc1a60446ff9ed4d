"""Names the columns of a source that has one row of states and one of actions for each frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from predimem.core.hardware import PER_ARM
from predimem.core.joint_names import Names, base_columns, columns_of, is_rate, outwards
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.checks.tracking import track
from predimem.data.importers.source import BASE_JOINTS, BASE_UNITS, JointSeries, ReadContext, SourceError, listing

PARKED = 0.02  # m/s and rad/s: a standing base's odometry stays below this


@dataclass(frozen=True, eq=False)
class JointTable:
    values: Array  # (rows, columns)
    names: Names = ()  # as the source gives them

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def named(self) -> bool:
        return len(set(self.names)) == len(self.names) == self.width

    def take(self, columns: Sequence[int]) -> "JointTable":
        return JointTable(
            self.values[:, list(columns)], tuple(self.names[each] for each in columns) if self.named else ()
        )

    def without(self, columns: Sequence[int]) -> "JointTable":
        return self.take([each for each in range(self.width) if each not in columns])


def motion_of(
    times: Array, states: JointTable, actions: JointTable | None, profile: Profile | None, reading: ReadContext
) -> tuple[JointSeries, list[Array] | None, bool]:
    """The arms; the base's measured and commanded speeds, if there are any; and whether the actions were of use."""
    states, measured = _split_base(states, len(profile.joints) if profile else 0)
    if states.named:
        commanded = actions.names if actions else ()
        rates = [at for at, name in enumerate(states.names) if is_rate(name) and name not in commanded]
        states = states.without(rates) if len(rates) < states.width else states
    sent = None
    if actions:
        actions, sent = _split_base(actions, states.width if measured is not None or states.width % PER_ARM == 0 else 0)
    names = states.names if states.named else unnamed(states.width)
    sources = _action_columns(states, actions, profile) if actions else {}
    commands = next_states(states.values)
    if actions and sources:
        commands[:, list(sources)] = actions.values[:, list(sources.values())]
    kept = _profile_columns(states, profile, reading) if profile else list(range(states.width))
    if not sources:
        reading.warn(f"it has no action that matches its {states.width} states, so each command is the next state")
    elif lacking := [names[column] for column in kept if column not in sources]:
        reading.warn(f"it has no action for {listing(lacking, 4)}, so each of their commands is the next state")
    units = tuple(str(joint.unit) for joint in profile.joints) if profile else ()
    motion = JointSeries(
        profile.joint_names if profile else names, units, times, states.values[:, kept], commands[:, kept]
    )
    if sent is None and measured is not None:
        sent = next_states(measured)
    return motion, None if sent is None else [sent if measured is None else measured, sent], bool(sources)


def _split_base(table: JointTable, joints: int) -> tuple[JointTable, Array | None]:
    """A base's two speeds go by their names, or else follow that many joints."""
    columns = base_columns(table.names) if table.named else []
    if not columns and joints and table.width == joints + 2:
        last = table.names[joints:] if table.named else ()
        if all(is_rate(name) or "base" in name or name[-1:].isdecimal() for name in last):
            columns = [joints, joints + 1]
    return (table.without(columns), table.values[:, columns]) if columns else (table, None)


def _action_columns(states: JointTable, actions: JointTable, profile: Profile | None) -> dict[int, int]:
    """For each state's column that has one, its action's."""
    if actions.named:
        # States without names are taken to be in the profile's order, if there is one.
        names = states.names if states.named else profile.joint_names if profile else ()
        if len(names) == states.width:
            if found := columns_of(names, actions.names):
                return dict(enumerate(found))
            if found := columns_of(actions.names, names):
                return {column: at for at, column in enumerate(found)}
    return {column: column for column in range(states.width)} if actions.width == states.width else {}


def _profile_columns(states: JointTable, profile: Profile, reading: ReadContext) -> list[int]:
    names = profile.joint_names
    if states.named and (found := columns_of(names, states.names)):
        return list(found)
    if len(names) != states.width:
        raise SourceError(f"it has {states.width} joints, and the profile {profile.name} has {len(names)}")
    if states.named:
        reading.assume(f"its joints, {listing(states.names, 3)}, are in the order of the profile {profile.name}")
        return outwards(states.names, range(states.width))
    return list(range(states.width))


def unnamed(width: int) -> tuple[str, ...]:
    return tuple(f"joint{column}" for column in range(width))


def with_base(
    motion: JointSeries, speeds: Sequence[Array] | None, profile: Profile | None, reading: ReadContext
) -> JointSeries:
    """`speeds` are the measured and the commanded ones, if the source has them."""
    measured, sent = speeds or [np.zeros((len(motion.times), 2))] * 2
    wanted = reading.options.base == "keep"
    if reading.options.base == "auto":
        moves = not np.abs([measured, sent]).max() <= PARKED
        wanted = bool(profile and profile.base) or (moves and not reading.options.profile)
        if moves and not wanted:
            reading.warn("the base moves, and the profile has none; keep it with --base")
    if not wanted:
        return motion
    return replace(
        motion,
        names=motion.names + BASE_JOINTS,
        units=motion.units and motion.units + BASE_UNITS,
        joints=np.hstack([motion.joints, measured]),
        commands=np.hstack([motion.commands, sent]),
    )


def next_states(joints: Array) -> Array:
    """What stands in for commands that a source lacks."""
    return np.vstack([joints[1:], joints[-1:]])


def with_next_states(motion: JointSeries) -> JointSeries:
    """A gripper that is seen to follow keeps its commands, since its state does not show how hard it squeezes."""
    kept = track(motion.names, motion.times, motion.joints, motion.commands).proven_grippers()
    kept |= np.isin(motion.names, BASE_JOINTS)
    return replace(motion, commands=np.where(kept, motion.commands, next_states(motion.joints)))
