"""Seeds. Those that a model was trained on go with its data and its weights, so that a score can name an overlap."""

from collections.abc import Iterable

FIRST_EVALUATION_SEED = 1_000_000  # seeds from here up never train, tune or choose anything
MAX_SEED = 2**31 - 1

# For each task, the first and the last seed of each unbroken run.
TrainingSeeds = dict[str, tuple[tuple[int, int], ...]]


def gather_seeds(episodes: Iterable[tuple[str, int | None]]) -> TrainingSeeds:
    """From each episode's task and seed. A real robot's episodes have none."""
    singles: list[TrainingSeeds] = [{task: ((seed, seed),)} for task, seed in episodes if seed is not None]
    return merge_seeds(*singles)


def merge_seeds(*parts: TrainingSeeds) -> TrainingSeeds:
    runs: dict[str, list[tuple[int, int]]] = {}
    for task, (first, last) in sorted((task, run) for part in parts for task, own in part.items() for run in own):
        own = runs.setdefault(task, [])
        start, end = own.pop() if own and own[-1][1] >= first - 1 else (first, last)
        own.append((start, max(end, last)))
    return {task: tuple(own) for task, own in runs.items()}


def trained_on(trained: TrainingSeeds, task: str, seed: int) -> bool:
    return any(first <= seed <= last for first, last in trained.get(task, ()))
