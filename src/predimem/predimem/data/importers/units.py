"""Brings a source's joints to SI where the options say how, and names what still looks wrong. Nothing is clamped."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.checks.signals import NORMALISED, normalised_guess
from predimem.data.importers.rows import next_states
from predimem.data.importers.source import BASE_JOINTS, JointSeries, ReadContext, SourceError

STROKE = (0.0, 0.07)  # m: a Piper's gripper
METRES = (-0.015, 0.15)  # what any gripper's opening can be


def grippers_of(motion: JointSeries, profile: Profile | None) -> dict[int, tuple[float, float]]:
    """Each gripper's column, and its closed and open positions."""
    known = {joint.name: joint for joint in profile.joints} if profile else {}
    found = {}
    for column, name in enumerate(motion.names):
        if name in known and known[name].gripper:
            found[column] = known[name].min, known[name].max
        elif name not in known and "grip" in name.lower():
            found[column] = STROKE
    return found


def in_si(motion: JointSeries, profile: Profile | None, reading: ReadContext, source_format: str) -> JointSeries:
    options, grippers = reading.options, grippers_of(motion, profile)
    if options.next_state:
        known = np.isfinite(motion.commands)
        motion = replace(motion, commands=np.where(known, motion.commands, next_states(motion.joints)))
    for table, what, remedy in ((motion.joints, "joints", ""), (motion.commands, "commands", "; give --next-state")):
        if not np.isfinite(table).all():
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise SourceError(f"its {what} hold NaN or infinity, first for {motion.names[column]} in row {row}{remedy}")
    if (options.gripper or options.gripper_command) and not grippers:
        raise SourceError("--gripper needs to know which joints are grippers; give --profile")
    angles = _angles(motion, grippers)
    largest = np.abs(motion.joints[:, angles]).max(initial=0)
    if options.normalised and largest > NORMALISED:
        raise SourceError(f"its joints reach {largest:.4g}, so they do not go from -100 to 100; leave out --normalised")
    if options.degrees and largest == NORMALISED and source_format.startswith("lerobot"):
        reading.warn("its joints stop at exactly 100, like LeRobot's -100 to 100, which are not degrees")

    def converted(table: Array, ends: tuple[float, float] | None) -> Array:
        table = table.copy()
        if options.normalised and profile:
            low, high = profile.limit("min")[angles], profile.limit("max")[angles]
            table[:, angles] = low + (high - low) * (table[:, angles] / NORMALISED + 1) / 2
            ends = ends or (0, NORMALISED)
        if options.degrees:
            table[:, angles] = np.radians(table[:, angles])
        if ends:
            for column, (closed, opened) in grippers.items():
                table[:, column] = closed + (opened - closed) * (table[:, column] - ends[0]) / (ends[1] - ends[0])
        return table

    commands = converted(motion.commands, options.gripper_command or options.gripper)
    return replace(motion, joints=converted(motion.joints, options.gripper), commands=commands)


def warn_of_units(motion: JointSeries, profile: Profile | None, reading: ReadContext, source_format: str) -> None:
    grippers = grippers_of(motion, profile)
    if (largest := np.abs(motion.joints[:, _angles(motion, grippers)]).max(initial=0)) > 4 * np.pi:
        guess = normalised_guess(largest, source_format) or "if they are degrees, give --degrees"
        reading.warn(f"its joints go far beyond a turn, and are kept as they are; {guess}")
    for column, (closed, opened) in grippers.items():
        for table, option in ((motion.joints, "--gripper"), (motion.commands, "--gripper-command")):
            low, high = np.percentile(table[:, column], [1, 99])
            if low < min(METRES[0], closed - 0.1 * abs(closed)) or high > max(METRES[1], 1.1 * opened):
                reading.warn(
                    f"{motion.names[column]} goes from {low:.2g} to {high:.2g}, which cannot be metres, and is kept as "
                    f"it is; give {option} CLOSED OPEN in the source's unit"
                )
                break


def _angles(motion: JointSeries, grippers: Container[int]) -> list[int]:
    return [
        column
        for column, name in enumerate(motion.names)
        if column not in grippers and name not in BASE_JOINTS and (not motion.units or motion.units[column] == "rad")
    ]
