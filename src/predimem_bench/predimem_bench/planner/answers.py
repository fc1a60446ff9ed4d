"""The answers that `bench planner` forces on each side. Run as a module, it records them again."""

from pathlib import Path
from typing import Literal, NamedTuple

from predimem.core.config import Config, read_json
from predimem.core.protocols import Answer, Planner, Query
from predimem.core.settings import Settings

FILE = Path(__file__).with_suffix(".json")
SEED = 900_000


class Said(NamedTuple):
    subtask: str
    positions: tuple[int, ...]


class RecordedEpisode(Config):
    task: str
    instruction: str
    answers: tuple[Said, ...]


class Recording(Config):
    version: Literal[1] = 1
    episodes: tuple[RecordedEpisode, ...]


def load_recording() -> Recording:
    return read_json(Recording, FILE, "the recorded answers")


class _Listener:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self.said: list[Said] = []

    def reset(self) -> None:
        self._planner.reset()

    def plan(self, query: Query) -> Answer:
        answer, numbers = self._planner.plan(query), [frame.number for frame in query.recent]
        self.said.append(Said(answer.subtask, tuple(numbers.index(kept.frame) + 1 for kept in answer.nominations)))
        return answer


def record() -> Recording:
    """`builtin` with `skills` on one episode of each `core` task, with a whole new window in each call."""
    from aloha_bringup import profiles
    from predimem.runtime import registry
    from predimem.runtime.lockstep import run_episode
    from predimem_arena.scoring.referee import ArenaReferee
    from predimem_arena.tasks import catalogue
    from predimem_arena.world import ArenaWorld

    profile, info = profiles.find_profile(profiles.DEFAULT), registry.find_planner("builtin").describe()
    world, episodes = ArenaWorld(profile.image.width, profile.image.height, arms=profile.arms), []
    for task in catalogue.get_suite("core"):
        listener = _Listener(registry.find_planner("builtin").load())
        result = run_episode(
            world,
            listener,
            registry.find_policy("skills", profile).load(),
            ArenaReferee(),
            profile=profile,
            task=task.name,
            seed=SEED,
            settings=Settings(planner_latency=info.spec.window * info.spec.period),
            planner_cameras=info.cameras,
            policy_cameras=(),
        )
        episodes.append(RecordedEpisode(task=task.name, instruction=result.instruction, answers=tuple(listener.said)))
    return Recording(episodes=tuple(episodes))


if __name__ == "__main__":
    FILE.write_text(record().model_dump_json() + "\n", encoding="utf-8")
