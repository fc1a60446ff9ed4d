"""Pairs found keyframes with labelled ones."""

from collections.abc import Sequence

TOLERANCE = 0.4  # s: the run-time merge rule's reach, within which two nominations are one event


def count_matches(found: Sequence[float], labelled: Sequence[float], tolerance: float = TOLERANCE) -> int:
    """The most pairs within `tolerance` of each other, with nothing in two pairs. Both must rise.

    On a line, pairing the earliest two that can be paired never costs a later pair.
    """
    matches = left = right = 0
    while left < len(found) and right < len(labelled):
        if abs(found[left] - labelled[right]) <= tolerance + 1e-6:
            matches, left, right = matches + 1, left + 1, right + 1
        elif found[left] < labelled[right]:
            left += 1
        else:
            right += 1
    return matches
