"""What the generators of all suites share: the seeds that are tried for an episode, and what a worker hands back."""

from typing import NamedTuple

from predimem.data.episode_info import FailedRollout

# A seed that fails is replaced by the one this much higher. That depends on no other job and not on their number, so
# shards, clusters and a dataset that is extended later all agree.
STRIDE = 100_000
SEEDS = 8  # for one episode, at most
_WRAP = 900_000  # seeds from here up to the evaluation's are left for choosing models


def seeds_from(first: int) -> list[int]:
    return [first, *((first + step * STRIDE) % _WRAP for step in range(1, SEEDS))]


class GeneratedEpisode(NamedTuple):
    file: bytes | None
    lost: list[FailedRollout]
