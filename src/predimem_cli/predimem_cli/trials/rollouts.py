"""Runs a trial on the robot's graph."""

from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from aloha_bringup.graph_plan import GraphPlan, claim_folder
from aloha_bringup.robot import offering, offering_task
from predimem.evaluation.trials.plan import Trial, TrialStudy
from predimem.monitor.result import EpisodeResult
from predimem_arena.tasks.catalogue import core_task_for
from predimem_cli.graph_run.runs import run_rollout


class GraphRobot:
    def __init__(self, study: TrialStudy, plans: Mapping[str, GraphPlan], domain: int | None, screen: Console) -> None:
        self._study = study
        self._plans = plans
        self._domain = domain
        self._screen = screen

    def __call__(self, trial: Trial, folder: Path) -> tuple[EpisodeResult, int]:
        task = self._study.task(trial.task)
        goal = task.instruction  # all that the models learn of a trial
        if self._study.emulate:
            goal = core_task_for(task.memory).name
            self._screen.print(f"This is a rehearsal: the emulated arms act out {goal}.", style="dim", soft_wrap=True)
        claim_folder(folder)
        plan = self._plans[trial.method]
        return run_rollout(
            offering_task(plan, goal) if self._study.emulate else offering(plan, task.all_subtasks()),
            task=goal,
            seed=trial.seed,
            time_limit=task.time_limit,
            folder=folder,
            domain=self._domain,
            screen=self._screen,
        )
