"""What a study's workers do. One worker does all kinds, so that none is started, or left idle, for each arm."""

import time
from dataclasses import dataclass
from pathlib import Path

from predimem.core.errors import InputError, PrediMemError
from predimem.core.files import write_atomically
from predimem.core.jobs.runner import Lost
from predimem.core.jobs.shards import Trial
from predimem.data.episode import StoredEpisode
from predimem.evaluation.folder import Played
from predimem.evaluation.jobs import Evaluate
from predimem.training.corpus import Corpus
from predimem.training.recipe import Recipe
from predimem.training.split import job_version

LOG_LINES = 20  # for each stage of a training


@dataclass(frozen=True, repr=False)
class Train:
    episodes: tuple[Path, ...]
    recipe: Recipe
    cache: Path
    planner: Path
    bfloat16: bool | None  # None: where the processor has it

    def __repr__(self) -> str:
        return f"training {self.planner}"

    def __call__(self) -> Lost | None:
        from predimem.planner.weights import has_bfloat16
        from predimem.training.devices import DeviceSetup
        from predimem.training.planner import train_planner

        half = self.bfloat16 if self.bfloat16 is not None or self.recipe.model else has_bfloat16()
        setup = DeviceSetup(precision=None if half is None else "bf16" if half else "fp32")
        episodes = [StoredEpisode(path) for path in self.episodes]
        try:
            train_planner(episodes, self.planner, self.recipe, self._log, cache=self.cache, setup=setup)
        except InputError as error:
            raise InputError(f"{self}: {error}") from None
        except PrediMemError as error:  # such as a loss that diverged, which need not stop the other arms
            return Lost(f"failed: {error}")
        return None

    def _log(self, phase: str, done: int, total: int, note: str) -> None:
        if done * LOG_LINES // total > (done - 1) * LOG_LINES // total:
            with self.planner.with_suffix(".log").open("a", encoding="utf-8") as log:
                log.write(f"{time.strftime('%H:%M:%S')} {phase} {done}/{total} {note}\n")


@dataclass(frozen=True, repr=False)
class Probe:
    trained: Train
    file: Path

    def __repr__(self) -> str:
        return f"reading the states of {self.trained.planner}"

    def __call__(self) -> None:
        from predimem.evaluation.experiments.states import keyframe_states

        episodes = [StoredEpisode(path) for path in self.trained.episodes]
        corpus = Corpus(episodes, self.trained.recipe, job_version(self.trained.planner))
        if not corpus.held_out:
            return
        states = keyframe_states(self.trained.planner, corpus, corpus.pixels(self.trained.cache, lambda *_: None))
        write_atomically(self.file, states.model_dump_json().encode())


@dataclass(frozen=True, repr=False)
class Play:
    work: Evaluate
    trial: Trial

    def __repr__(self) -> str:
        return "{} seed {}".format(*self.trial)

    def __call__(self) -> Played:
        return self.work(self.trial)


Job = Train | Probe | Play


def perform(job: Job) -> tuple[Played | Lost | None, float]:
    """And the processor's seconds."""
    began = time.process_time()
    return job(), time.process_time() - began
