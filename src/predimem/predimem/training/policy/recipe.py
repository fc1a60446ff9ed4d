"""Every choice that training a policy makes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from predimem.core.config import Config, read_config, validate
from predimem.core.errors import unknown
from predimem.policy.checkpoint import Senses, Shape
from predimem.training.recipe import overlay

LAST_DAGGER_SEED = 899_999  # those above, up to the evaluation's, are left for choosing models
_FOLDER = Path(__file__).parent / "recipes"
SHIPPED = tuple(sorted(path.stem for path in _FOLDER.glob("*.yaml")))


class Round(Config):
    """DAgger rollouts, and then training on all examples so far."""

    episodes: int = Field(default=0, ge=0)  # rollouts of each task, if there are tasks
    only: tuple[str, ...] = ()  # if any are named, the other tasks have none
    driver: Literal["tutor", "policy"] = "tutor"  # the expert, or the learner
    weight: PositiveFloat = 1.0  # its examples are drawn this many times as often
    augment: bool = True
    steps: PositiveInt = 3000
    learning_rate: PositiveFloat = 2e-3


class PolicyRecipe(Config):
    version: Literal[1] = 1
    seed: int = Field(default=0, ge=0)
    senses: Senses = Senses()
    shape: Shape = Shape()
    prompt: Literal["subtask", "instruction"] = "subtask"
    perturb: float = Field(default=0, ge=0, le=1)  # the share of DAgger's pictures drawn as under --perturb
    withheld: tuple[str, ...] = ()  # subtasks that it never learns from, to test whether it composes their words
    batch: int = Field(default=256, ge=16, multiple_of=16)
    warmup: PositiveInt = 60  # steps of each round
    weight_decay: NonNegativeFloat = 0.05
    guess_weight: NonNegativeFloat = 2.0  # of the loss on the first guess, beside the flow's
    held_out: float = Field(default=0.03, ge=0, lt=1)  # the share of each source's episodes that only validates
    rounds: tuple[Round, ...] = Field(default=(Round(episodes=100),), min_length=1, max_length=100)

    def rollouts(self, number: int, tasks: Sequence[str]) -> tuple[list[str], range]:
        """The tasks of a round, and the numbers of their rollouts."""
        asked, first = self.rounds[number], sum(each.episodes for each in self.rounds[:number])
        return [task for task in tasks if task in (asked.only or tasks)], range(first, first + asked.episodes)

    @model_validator(mode="after")
    def _makes_sense(self) -> "PolicyRecipe":
        if self.rounds[0].driver == "policy":
            raise ValueError("the first round has no policy to drive yet; set its driver to tutor")
        if sum(each.episodes for each in self.rounds) > LAST_DAGGER_SEED:
            raise ValueError(f"the rounds may have {LAST_DAGGER_SEED:,} episodes in all")
        if self.shape.recall == "motion" and not self.senses.cameras:
            raise ValueError("a motion history needs a camera")
        return self


def choose_recipe(sources: Sequence[str], options: Mapping[str, Any]) -> PolicyRecipe:
    """The defaults, then shipped recipes and files in their order, then options."""
    asked: dict[str, Any] = {}
    for source in sources:
        path = _FOLDER / f"{source}.yaml" if source in SHIPPED else Path(source).expanduser()
        if not (path.suffix or path.exists()):
            raise unknown("recipe", source, (*SHIPPED, "a YAML file"))
        asked = overlay(asked, read_config(PolicyRecipe, path, "the recipe").model_dump(exclude_unset=True))
    return validate(PolicyRecipe, overlay(asked, options), "the recipe")
