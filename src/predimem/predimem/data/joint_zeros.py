"""Gives episodes from arms with different firmware the same joint zeros."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from predimem.core.firmware import convert_joints, unstated_firmware
from predimem.data.episode_info import EpisodeInfo, Signals


def firmware_of(info: EpisodeInfo) -> tuple[str, ...]:
    """Empty where nothing tells, as for another program's recording."""
    return info.firmware or (unstated_firmware(info.joints) if info.simulated else ())


def stated_firmware(infos: Iterable[EpisodeInfo]) -> tuple[str, ...]:
    """The commonest that any of them states."""
    counts = Counter(info.firmware for info in infos if info.firmware)
    return max(sorted(counts, reverse=True), key=counts.__getitem__, default=())


def with_zeros_of(firmware: Sequence[str], info: EpisodeInfo, signals: Signals) -> Signals:
    own = firmware_of(info)
    joints, commands = (convert_joints(table, own, firmware) for table in (signals.joints, signals.commands))
    return replace(signals, joints=joints, commands=commands)
