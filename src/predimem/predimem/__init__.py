"""Long-horizon memory for robots. The names in `__all__` are the public Python interface; all else is internal."""

import importlib
from typing import TYPE_CHECKING

from predimem.core.errors import InputError, PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Answer, Briefing, Doubt, Nomination, Planner, Policy, Progress, Query

if TYPE_CHECKING:
    from predimem.core.robot_model import RobotModel
    from predimem.data.episode import open_dataset
    from predimem.evaluation.results import load_report
    from predimem.memory.journal import read_journal
    from predimem.planner.loading import PlannerSource
    from predimem.policy.loading import PolicySource
    from predimem.runtime.director import Director
    from predimem.runtime.suite import Suite

__all__ = [
    "Answer",
    "Briefing",
    "Director",
    "Doubt",
    "InputError",
    "ModelInfo",
    "Nomination",
    "Planner",
    "PlannerSource",
    "Policy",
    "PolicySource",
    "PrediMemError",
    "Progress",
    "Query",
    "RobotModel",
    "Suite",
    "load_report",
    "open_dataset",
    "read_journal",
]

# Every node imports this package, and needs none of these.
_ON_DEMAND = {
    "Director": "runtime.director",
    "PlannerSource": "planner.loading",
    "PolicySource": "policy.loading",
    "Suite": "runtime.suite",
    "RobotModel": "core.robot_model",
    "load_report": "evaluation.results",
    "open_dataset": "data.episode",
    "read_journal": "memory.journal",
}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
