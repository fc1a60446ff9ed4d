"""Findings on the terminal, a line or two each."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from predimem.core.findings import Finding, Status

_STYLES: dict[Status, str] = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def print_finding(screen: Console, finding: Finding) -> None:
    subject = f"{finding.subject}: " if finding.subject else ""
    if not screen.is_terminal:  # whole lines, for a log or a bug report
        remedy = f"\n{'':18}> {finding.remedy}" if finding.remedy else ""
        screen.print(f"{finding.status:<8}{finding.check:<9} {subject}{finding.detail}{remedy}", soft_wrap=True)
        return
    text = Text(subject, "bold")
    text.append(finding.detail, "not bold")
    if finding.remedy:
        text.append(f"\n> {finding.remedy}", "not bold cyan")
    row = Table.grid(padding=(0, 1))
    row.add_column(width=7)
    row.add_column(width=9)
    row.add_column(overflow="fold")
    row.add_row(Text(finding.status, _STYLES[finding.status]), finding.check, text)
    screen.print(row)


def print_summary(screen: Console, findings: Sequence[Finding]) -> None:
    counts = Counter(finding.status for finding in findings)
    line = ", ".join(f"{counts[status]} {status}" for status in _STYLES if counts[status])
    screen.print(f"\n{line}", style="bold red" if counts["failed"] else "bold green")
