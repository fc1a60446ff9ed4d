"""`--planner builtin-panda` and `--policy builtin-panda`."""

from pathlib import Path

from predimem.planner.loading import VlmSource
from predimem.policy.loading import LearnedSource
from predimem_official.tasks import SUITE

NAME = "builtin-panda"
_FOLDER = Path(__file__).parent / "builtin"


class PandaPlannerSource(VlmSource):
    suite, takes_argument, shipped = SUITE, False, (_FOLDER / "planner", NAME)


class PandaPolicySource(LearnedSource):
    suite, takes_argument, shipped = SUITE, False, (_FOLDER / "policy", NAME)
