"""Long-horizon memory for robots. The names in `__all__` are the public Python interface; all else is internal."""

import importlib
from typing import TYPE_CHECKING

from predimem.errors import InputError, PrediMemError
from predimem.protocols import Answer, Nomination, Planner, Query

if TYPE_CHECKING:
    from predimem.director import Director
    from predimem.episodes.store import open_dataset
    from predimem.evaluation.report import load_report
    from predimem.memory.journal import read_journal

__all__ = [
    "Answer",
    "Director",
    "InputError",
    "Nomination",
    "Planner",
    "PrediMemError",
    "Query",
    "load_report",
    "open_dataset",
    "read_journal",
]

# Every node imports this package, and needs none of these.
_ON_DEMAND = {
    "Director": "director",
    "load_report": "evaluation.report",
    "open_dataset": "episodes.store",
    "read_journal": "memory.journal",
}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
