"""The two ways in which upstream has scored its benchmark, and where each is known to be wrong."""

from collections.abc import Mapping
from dataclasses import dataclass

from predimem.core.errors import unknown
from predimem.core.units import SECOND

RATE = 20  # steps a second
STEP = SECOND // RATE
FIRST_DEMONSTRATED_SEED = 100  # of the authors' dataset
EVALUATION_SEEDS = range(50, 200)  # both protocols', with room for more trials; we generate none of them

_DRAWERS, _MICROWAVES = (4, 5, 11, 12, 13, 14, 17), (20, 21, 22, 23, 24)
_FALLS = "an item often falls off the cabinet by itself"


@dataclass(frozen=True)
class ScoringProtocol:
    name: str
    seed: int  # the first
    trials: int
    steps: int
    chunk: int  # actions executed of each chunk
    commit: str  # one that has its scorer
    scorer: tuple[str, ...]  # files and folders in the checkout; the first marks this protocol
    flaws: Mapping[str, tuple[int, ...]]  # the tasks that have each
    digest: str = ""  # of the scorer's files, where the protocol means one version of them

    def flaws_of(self, task: int) -> list[str]:
        return [flaw for flaw, tasks in self.flaws.items() if task in tasks]


PAPER = ScoringProtocol(
    name="paper",
    seed=104,
    trials=1,
    steps=2000,
    chunk=5,
    commit="9833a7d",
    digest="fe182bf2960c",
    scorer=(
        "evaluation_benchmark/reference_evaluation/tasks2_26_vlm5_reference/eval_tasks2_26_vlm_vla.py",
        "evaluation_benchmark/openpi_minimal_runtime/retry_tasks2_26_stage_from_anygrasp.py",
        "evaluation_benchmark/openpi_minimal_runtime/eval_common.py",
        "bddl",
    ),
    flaws={
        "the instruction names other items than the scene and the scorer have": (2,),
        "the instruction names another second item than the scorer": (11,),
        "the goal holds for an item in any drawer, or above the cabinet": _DRAWERS,
        "one tilt of the hand, even an empty one, counts as two pours": (6, 7, 8, 9, 10, 15, 16, 22),
        "the goal asks for no pour": (6, 7, 8, 9),
        "the goal asks for a can that the scene lacks, so TSR is always 0": (16,),
        _FALLS: (19,),
        "the door counts as open and as shut from the start": _MICROWAVES,
        "the goal wants the can in the microwave too": (22,),
    },
)
LEADERBOARD = ScoringProtocol(
    name="leaderboard",
    seed=50,
    trials=50,
    steps=2500,
    chunk=10,
    commit="8b77109",
    scorer=(
        "evaluation_benchmark/scripts/task2_26_reference_stage.py",
        "evaluation_benchmark/scripts/eval_tasks2_26.py",
        "evaluation_benchmark/scripts/eval_common.py",
        "evaluation_benchmark/bddl",
    ),
    flaws={
        "an item in a neighbouring drawer can pass": _DRAWERS,
        "tipping the can about its scored axis is not seen": (6, 7, 8, 9, 22),
        _FALLS: (19,),
        "an item above the microwave counts as inside": _MICROWAVES,
    },
)
PROTOCOLS = {protocol.name: protocol for protocol in (PAPER, LEADERBOARD)}


def get_protocol(name: str) -> ScoringProtocol:
    if (key := name.strip().lower()) not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[key]
