"""What `predimem doctor` and a suite's own checks report."""

from dataclasses import dataclass
from typing import Literal

from predimem.core.config import Config

Status = Literal["ok", "warning", "failed", "skipped"]


class Finding(Config):
    check: str
    subject: str
    status: Status
    detail: str
    remedy: str = ""


@dataclass(frozen=True)
class About:
    """What findings are about. A failure or a warning cannot be made without its remedy."""

    check: str
    subject: str = ""

    def ok(self, detail: str) -> Finding:
        return self._finding("ok", detail, "")

    def skipped(self, detail: str) -> Finding:
        return self._finding("skipped", detail, "")

    def warning(self, detail: str, remedy: str) -> Finding:
        return self._finding("warning", detail, remedy)

    def failed(self, detail: str, remedy: str) -> Finding:
        return self._finding("failed", detail, remedy)

    def error(self, message: object, remedy: str) -> Finding:
        """For a `PrediMemError`, whose own remedy follows its last semicolon. `remedy` serves if it has none."""
        cause, _, own = str(message).rpartition("; ")
        return self.failed(cause, own) if cause else self.failed(own, remedy)

    def _finding(self, status: Status, detail: str, remedy: str) -> Finding:
        # Drivers and servers choose some of these words.
        detail, remedy = ("".join(filter(str.isprintable, " ".join(text.split())))[:1000] for text in (detail, remedy))
        return Finding(check=self.check, subject=self.subject, status=status, detail=detail, remedy=remedy)
