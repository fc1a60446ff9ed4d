"""Long-horizon memory for robots. The names in `__all__` are the public Python interface; all else is internal."""

from predimem.errors import InputError, PrediMemError
from predimem.evaluation.report import load_report
from predimem.memory.journal import read_journal

__all__ = ["InputError", "PrediMemError", "load_report", "read_journal"]
