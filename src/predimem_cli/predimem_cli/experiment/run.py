"""Does what a study's folder lacks. All progress is in its files, so a kill loses only the jobs under way."""

import contextlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.files import resumable, write_atomically
from predimem.core.jobs.runner import Lost
from predimem.core.jobs.shards import Trial
from predimem.evaluation import folder as evaluation
from predimem.evaluation.experiments.definition import Split, Study, define, plan_of
from predimem.evaluation.experiments.findings import FINDINGS_FILE, Findings, gather
from predimem.evaluation.experiments.folder import JOB_FILE, ConditionFolder, ExperimentJob
from predimem.evaluation.experiments.write_up import markdown
from predimem.evaluation.folder import Played
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.worker_count import Footprint, default_workers
from predimem.runtime import registry
from predimem.viz import experiment_plots
from predimem.viz.plots import require_matplotlib
from predimem_cli.experiment import data, methods
from predimem_cli.experiment.agenda import Agenda
from predimem_cli.experiment.jobs import Play, Probe, Train
from predimem_cli.tables import Meter

Unit = tuple[str, int]  # an arm, and one of its runs


class Experiment:
    def __init__(self, study: Study, out: Path, meter: Meter) -> None:
        self._study, self._out, self._meter = study, out, meter
        self._suite, self._tasks = registry.find_tasks(study.tasks, study.suite)
        self._robot = profiles.find_profile(study.profile or self._suite.profile)
        self._footprints: list[Footprint | None] = []  # of the planners that are still to be loaded
        self._fine_tunes_large = False
        self._definitions = {name: define(study, name) for name in study.arms}
        self._scored = {name: self._tasks_of(name) for name in study.arms}
        self._folders = {name: ConditionFolder(out, name) for name in study.arms}
        self._agenda, self._held = Agenda(), contextlib.ExitStack()
        self._ranks: dict[Unit, int] = {}
        self._splits: Sequence[Split] = ()
        self._progress: dict[str, list[int]] = {}  # done, and all
        self.failures: list[str] = []

    def run(
        self,
        arms: Sequence[str],
        splits: Sequence[Split],
        *,
        dataset: Path | None,
        workers: int | None,
        bfloat16: bool | None,
    ) -> Findings:
        """Runs `arms`. The findings also have the others, as far as they have been run."""
        units = [(name, run) for name, arm in self._study.arms.items() if name in arms for run in range(arm.runs)]
        self._ranks, self._splits = {unit: rank for rank, unit in enumerate(units)}, splits
        self._check(arms)
        job = ExperimentJob(tasks=tuple(self._tasks), demonstrations=self._study.demonstrations, profile=self._robot)
        with resumable(self._out, JOB_FILE, job), self._held:
            for name, definition in self._definitions.items():
                self._folders[name].check(definition)
            for name in {*arms, *(self._definitions[name].source for name in arms)}:
                self._folders[name].open(self._definitions[name])
            episodes = sum(len(self._trials(unit, split)) for unit in units for split in splits)
            self._progress["episodes"] = [0, episodes]
            for unit in units:
                if not self._definitions[unit[0]].recipe:
                    self._score(unit)
            self._train([unit for unit in units if self._definitions[unit[0]].recipe], dataset, workers, bfloat16)
            self._agenda.run(workers or self._default_workers(), self._meter.say)
            return self._write_up(drawing=True)

    def _tasks_of(self, arm: str) -> Sequence[str]:
        if (subset := self._study.arms[arm].suite) is None:
            return self._tasks
        try:
            return self._suite.select((), subset)
        except InputError as error:
            raise InputError(f"the arm {arm}: {error}") from None

    def _trials(self, unit: Unit, split: Split) -> list[Trial]:
        return list(plan_of(self._study, self._scored[unit[0]], *unit, split).jobs())

    def _default_workers(self) -> int:
        if self._fine_tunes_large:
            self._meter.say("using one worker, since fine-tuning a large model takes the machine; --workers sets more")
            return 1
        return default_workers(self._footprints, self._meter.say)

    def _check(self, arms: Sequence[str]) -> None:
        """What can be refused now must not be found hours later."""
        if self._study.plots or self._study.states:
            require_matplotlib()
        for name in arms:
            definition = self._definitions[name]
            try:
                registry.find_policy(definition.policy, self._robot, self._suite).describe()
                if definition.planner is not None:
                    methods.work_of(definition, definition.planner, self._suite, self._robot)
                if reader := definition.recipe or definition.untuned:
                    self._robot.require_cameras(reader.cameras, "its planner")
            except InputError as error:
                raise InputError(f"the arm {name}: {error}") from None

    def _train(self, units: Sequence[Unit], dataset: Path | None, workers: int | None, bfloat16: bool | None) -> None:
        users: dict[Unit, list[Unit]] = {}
        for name, run in units:
            users.setdefault((self._definitions[name].source, run), []).append((name, run))
        recipes = {
            (name, run): recipe
            for name, arm in self._study.arms.items()
            for run in range(arm.runs)
            if (recipe := self._definitions[name].recipe_of(run))
        }
        trained = {(name, run) for name, run in recipes if self._folders[name].is_trained(run)}
        wanted = [own for own, those in users.items() if own not in trained or any(map(self._lacks_states, those))]
        paths: dict[str, tuple[Path, ...]] = {}
        cache = self._out.absolute() / "cache"
        if wanted:
            if dataset is None:
                cameras = {camera for recipe in recipes.values() for camera in recipe.cameras}
                data.make(self._study, self._tasks, cameras, dataset := self._out / "data", workers)
            chosen = data.choose(self._study, self._tasks, dataset)
            for count in dict.fromkeys(own.demonstrations for own in self._definitions.values()):
                arms = {name for name, own in self._definitions.items() if own.demonstrations == count}
                episodes = data.first(chosen, count)
                there = {self._folders[name].planner(run): recipes[name, run] for name, run in trained if name in arms}
                data.prepare(
                    episodes, [recipes[own] for own in wanted if own[0] in arms], there, cache, self._meter.update
                )
                paths |= dict.fromkeys(arms, tuple(episode.path for episode in episodes))
        self._progress["planners"] = [0, len(users)]
        for (name, run), those in users.items():
            job = Train(paths.get(name, ()), recipes[name, run], cache, self._folders[name].planner(run), bfloat16)
            then = partial(self._trained, job, name, those)
            if (name, run) in trained:
                then(None, 0.0)
            else:
                self._agenda.add(self._ranks[those[0]], job, then)
                self._fine_tunes_large |= _is_large(job.recipe.model)

    def _trained(self, job: Train, source: str, users: Sequence[Unit], outcome: object, seconds: float) -> None:
        self._folders[source].charge(training=seconds)
        self._advance("planners")
        if self._failed(job, outcome):
            return
        for name, run in users:
            self._score((name, run))
            if self._lacks_states((name, run)):
                probe = Probe(job, self._folders[name].states_file(run))
                self._agenda.add(self._ranks[name, run], probe, partial(self._probed, probe))

    def _probed(self, job: Probe, outcome: object, _: float) -> None:
        self._failed(job, outcome)

    def _lacks_states(self, unit: Unit) -> bool:
        return unit[0] in self._study.states and not self._folders[unit[0]].states_file(unit[1]).exists()

    def _score(self, unit: Unit) -> None:
        definition = self._definitions[unit[0]]
        planner = self._folders[definition.source].planner(unit[1])
        if definition.untuned:
            methods.write_untuned(
                definition.untuned, self._suite, self._scored[unit[0]], planner := planner.with_name("untuned.json")
            )
        work = methods.work_of(definition, definition.planner or str(planner.absolute()), self._suite, self._robot)
        work.check_rendering()
        self._footprints.append(work.footprint)
        for split in self._splits:
            self._evaluate(work, unit, split)

    def _evaluate(self, work: Evaluate, unit: Unit, split: Split) -> None:
        """As `predimem eval` does, but among the other arms' jobs."""
        arm, wanted = self._folders[unit[0]], self._trials(unit, split)
        path, held = arm.scores(unit[1], split), self._held.enter_context(contextlib.ExitStack())
        seeds = [seed for _, seed in wanted]
        job, conditions = work.conditions(self._scored[unit[0]], range(min(seeds), max(seeds) + 1))
        held.enter_context(resumable(path, evaluation.JOB_FILE, job))
        folder = evaluation.EvaluationFolder(path, job, conditions)
        results = folder.scored(wanted, self._meter.say)

        def conclude() -> None:
            arm.remember(unit[1], split, report := folder.conclude(results.values()))
            results.clear()
            held.close()
            if report.errors:
                self.failures.append(f"{report.errors} episodes in {path} are errors")

        def keep(trial: Trial, outcome: Played | Lost | None, seconds: float) -> None:
            played = Played(evaluation.crashed(trial, outcome.reason)) if isinstance(outcome, Lost) else outcome
            assert played  # noqa: S101 - only other jobs give nothing
            folder.keep(played)
            results[trial] = played.result
            arm.charge(episodes=seconds)
            self._advance("episodes")
            if len(results) == len(wanted):
                conclude()
                self._write_up(drawing=False)

        self._progress["episodes"][0] += len(results)
        for trial in wanted:
            if trial not in results:
                self._agenda.add(self._ranks[unit], Play(work, trial), partial(keep, trial))
        if len(results) == len(wanted):
            conclude()

    def _failed(self, job: object, outcome: object) -> bool:
        if isinstance(outcome, Lost):
            self.failures.append(f"{job} {outcome.reason}")
            self._meter.say(self.failures[-1])
        return isinstance(outcome, Lost)

    def _advance(self, phase: str) -> None:
        self._progress[phase][0] += 1
        done, total = self._progress[phase]
        self._meter.update(phase, done, total)

    def _write_up(self, *, drawing: bool) -> Findings:
        findings = gather(self._study, self._tasks, self._definitions, self._folders)
        write_atomically(self._out / FINDINGS_FILE, findings.model_dump_json().encode())
        drawn = experiment_plots.draw(findings, self._out) if drawing else ()
        write_atomically(self._out / "findings.md", markdown(findings, drawn).encode())
        return findings


def _is_large(pretrained: str | None) -> bool:
    if pretrained is None:
        return False
    from predimem.training.pretrained import find_model

    return Footprint.of(find_model(pretrained)[0], 0) is not None
