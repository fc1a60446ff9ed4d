"""Long-horizon memory for robots. The names in `__all__` are the public Python interface; all else is internal."""

import importlib
from typing import TYPE_CHECKING

from predimem.core.errors import InputError, PrediMemError
from predimem.core.protocols import Answer, Nomination, Planner, Query

if TYPE_CHECKING:
    from predimem.data.episode import open_dataset
    from predimem.evaluation.results import load_report
    from predimem.memory.journal import read_journal
    from predimem.runtime.director import Director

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
    "Director": "runtime.director",
    "load_report": "evaluation.results",
    "open_dataset": "data.episode",
    "read_journal": "memory.journal",
}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
