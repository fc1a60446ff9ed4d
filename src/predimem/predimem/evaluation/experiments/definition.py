"""A study's file, and what each of its arms comes to."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from predimem.core.config import Config, read_config, validate
from predimem.core.errors import InputError, unknown
from predimem.core.jobs.shards import Plan
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MAX_KEYFRAMES, Settings
from predimem.planner.manifest import PlannerFile
from predimem.training.recipe import Recipe, StoredRecipe, choose_recipe, overlay

SHIPPED = Path(__file__).parent / "studies"
MAX_RUNS = 10
SEEDS_A_RUN = 10_000  # each training run meets scenes of its own, so that no episode counts twice

Split = Literal["validation", "evaluation"]
FIRST_SEED: dict[Split, int] = {"validation": 900_000, "evaluation": FIRST_EVALUATION_SEED}
Measure = Literal["tsr", "csr", "goal_rate", "recall"]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9._-]{0,39}$")]  # it names a file
Trials = Annotated[int, Field(ge=1, le=SEEDS_A_RUN)]  # episodes of each task
Percent = Annotated[float, Field(ge=0, le=100)]

_BUDGET = {"steps", "epochs", "batch", "tokens"}


class StudyCondition(Config):
    """The file and the options call it an arm."""

    about: str = ""
    paper: dict[Measure, Percent] = Field(default_factory=dict)
    # Its planner is one of these four. With none of them it is trained by the study's recipe as it is.
    recipe: dict[str, Any] | None = None  # changes to the study's
    reuse: Name | None = None  # another arm's
    planner: str | None = None  # as `--planner`
    untuned: PlannerFile | None = None  # a pretrained model, which is told the tasks' subtasks and held to them
    runs: int = Field(default=1, ge=1, le=MAX_RUNS)  # training seeds
    demonstrations: int | None = Field(default=None, ge=1)  # of each task, if it trains on fewer than the study has
    policy: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)  # of `Settings`
    capacity: int = Field(default=MAX_KEYFRAMES, ge=1, le=MAX_KEYFRAMES)  # when it is scored
    early_done: bool = True
    perturb: bool = False
    slip: bool = False
    suite: str | None = None  # to be scored on, in place of the study's tasks
    share: float = Field(default=1, ge=0.001, le=1000)  # times the study's trials, rounded up


class Claim(Config):
    better: Name
    worse: Name
    score: Measure = "tsr"


class Plot(Config):
    x: str
    ticks: tuple[str | float, ...] = Field(min_length=2)
    lines: dict[str, tuple[Name, ...]] = Field(min_length=1)  # an arm for each tick
    score: Literal["tsr", "csr", "recall"] = "tsr"


class Study(Config):
    version: Literal[1] = 1
    suite: str | None = None
    tasks: tuple[str, ...] = ()  # with neither, `core`
    profile: str | None = None
    demonstrations: int = Field(default=100, ge=2, le=100_000)  # of each task
    trials: Trials = 25
    validation_trials: Trials = 10
    recipe: dict[str, Any] = Field(default_factory=dict)
    policy: str = "skills"
    margin: float = Field(default=5, gt=0, le=50)  # points; a gain that is surely smaller does not count as one
    arms: dict[Name, StudyCondition] = Field(default_factory=dict)
    claims: dict[str, Claim] = Field(default_factory=dict)
    plots: dict[Name, Plot] = Field(default_factory=dict)
    states: tuple[Name, ...] = ()  # the arms whose keyframe states are drawn


class Definition(Config):
    """`arm.json`: all that an arm's scores depend on. Runs and trials are not part of it, so they can be added to."""

    version: Literal[1] = 1
    source: str  # the arm that its planner belongs to
    recipe: StoredRecipe | None  # of the first run
    planner: str | None
    untuned: PlannerFile | None
    policy: str
    settings: Settings  # but for `spec`, which the planner brings
    capacity: int
    early_done: bool
    perturb: bool
    slip: bool = False
    suite: str | None = None
    demonstrations: int | None = None

    def recipe_of(self, run: int) -> Recipe | None:
        return self.recipe and self.recipe.model_copy(update={"seed": self.recipe.seed + run})


def read_study(sources: Sequence[str]) -> Study:
    """Each source is a shipped name or a file, and the later wins, key by key."""
    asked: dict[str, Any] = {}
    for source in sources:
        asked = overlay(asked, read_config(Study, _find(source), "the study").model_dump(exclude_unset=True))
    study = validate(Study, asked, "the study")
    if not study.arms:
        raise InputError("the study has no arms; add some, or give a study that has them first, such as paper")
    require_arms(study, (arm.reuse for arm in study.arms.values() if arm.reuse))
    require_arms(study, (name for claim in study.claims.values() for name in (claim.better, claim.worse)))
    require_arms(study, study.states)
    for name, plot in study.plots.items():
        for arms in plot.lines.values():
            require_arms(study, arms)
            if len(arms) != len(plot.ticks):
                raise InputError(f"each line of the plot {name} needs an arm for each of its {len(plot.ticks)} ticks")
    trained = {name for name in study.arms if define(study, name).recipe}
    for name in set(study.states) - trained:
        raise InputError(f"states lists {name}, but it takes only arms that the study trains")
    return study


def require_arms(study: Study, names: Iterable[str]) -> None:
    for name in names:
        if name not in study.arms:
            raise unknown("arm", name, study.arms)


def define(study: Study, name: str) -> Definition:
    arm = study.arms[name]
    source = study.arms[arm.reuse or name]
    try:
        _check(arm, source)
        recipe = None
        if source.planner is None and source.untuned is None:
            recipe = _recipe(study.recipe, source.recipe or {})
        elif arm.runs > 1:
            raise InputError("runs are training seeds, and this planner is not trained; raise share instead")
        if arm.demonstrations and (arm.reuse or not recipe or arm.demonstrations > study.demonstrations):
            raise InputError(f"demonstrations is for an arm that trains, on at most the study's {study.demonstrations}")
        asked = {"memory": recipe.memory if recipe else "keyframes"} | source.settings | arm.settings
        settings = validate(Settings, asked, "settings")
        if recipe and (span := recipe.spec.window * recipe.spec.period) < settings.planner_latency - 1e-9:
            raise InputError(
                f"its window spans {span:g} s and a call takes {settings.planner_latency:g}, so it would fall ever "
                "further behind; lower settings.planner_latency, or raise spec.period"
            )
    except InputError as error:
        raise InputError(f"the arm {name}: {error}") from None
    return Definition(
        source=arm.reuse or name,
        recipe=recipe,
        planner=source.planner,
        untuned=source.untuned,
        policy=arm.policy or study.policy,
        settings=settings,
        capacity=arm.capacity,
        early_done=arm.early_done,
        perturb=arm.perturb,
        slip=arm.slip,
        suite=arm.suite,
        demonstrations=source.demonstrations,
    )


def plan_of(study: Study, tasks: Sequence[str], name: str, run: int, split: Split) -> Plan:
    arm = study.arms[name]
    trials = math.ceil(round(arm.share * (study.trials if split == "evaluation" else study.validation_trials), 6))
    return Plan(tasks=tuple(tasks), seed=FIRST_SEED[split] + run * SEEDS_A_RUN, trials=min(trials, SEEDS_A_RUN))


def _check(arm: StudyCondition, source: StudyCondition) -> None:
    if len(given := [key for key in ("recipe", "reuse", "planner", "untuned") if getattr(arm, key) is not None]) > 1:
        raise InputError(f"it has both {given[0]} and {given[1]}, and can have only one planner")
    if source.reuse:
        raise InputError(f"{arm.reuse} has no planner of its own to reuse")
    if arm.runs > source.runs:
        raise InputError(f"it has {arm.runs} runs, and {arm.reuse} trains only {source.runs}")
    if "spec" in arm.settings:
        raise InputError("a planner brings its own spec; set recipe.spec, or capacity")


def _recipe(common: dict[str, Any], changes: dict[str, Any]) -> Recipe:
    if changes.get("model"):  # it brings its tower
        common = {key: value for key, value in common.items() if key != "vision"}
    recipe = choose_recipe((), overlay(common, changes))
    if unequal := sorted(
        f"{stage}.{key}" for stage in ("vision", "language") for key in _BUDGET & {*changes.get(stage, ())}
    ):
        raise InputError(f"it sets {unequal[0]}, but all arms train on one budget; set that in the study's recipe")
    return recipe


def _find(source: str) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    path = Path(source).expanduser()
    if source.isalnum() and source not in shipped and not path.exists():
        raise unknown("study", source, (*shipped, "a YAML file"))
    return shipped.get(source, path)
