"""A study's findings as tables, for the terminal and for `findings.md`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from predimem.evaluation.experiments.findings import Findings, Pooled
from predimem.evaluation.experiments.verdicts import Gain


class FindingsTable(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]


def tables(findings: Findings) -> list[FindingsTable]:
    """Those that have rows."""
    scores = ("Arm", "Episodes", "TSR", "By run", "CSR", "Goal", "Recall", "Unasked", "Paper's TSR, CSR")
    claims = ("Claim", "Arms", "Pairs", "Gain", "Paper's", "Verdict")
    made = [
        FindingsTable("Evaluation seeds", scores, list(_evaluation(findings))),
        FindingsTable("Claims", claims, list(_claims(findings))),
        FindingsTable("TSR by task, on evaluation seeds", ("Arm", *findings.tasks), list(_tasks(findings))),
        FindingsTable("Validation seeds", scores[:-1], list(_validation(findings))),
        FindingsTable("Keyframe states", ("Arm", "Keyframes", "Silhouette", "Neighbours, %"), list(_states(findings))),
        FindingsTable("Cost in core-minutes", ("Arm", "Training", "Episodes"), list(_costs(findings))),
    ]
    return [_without_empty_columns(table) for table in made if table.rows]


def remarks(findings: Findings) -> Iterator[str]:
    yield "Scores are in percent and gains in points, with 95 % intervals."
    scored = {name: [own for own in (arm.validation, arm.evaluation) if own] for name, arm in findings.arms.items()}
    methods = [run.method for splits in scored.values() for own in splits for run in own.runs.values()]
    if readers := sorted({m.name for method in methods for m in (method.planner, method.policy) if m.reads_state}):
        yield f"The simulator's state is read by {' and '.join(readers)}."
    if choice := findings.choice:
        versus = f", by {_gain(choice.gain)} over {choice.default}" if choice.gain else ""
        yield f"The best first run on validation seeds is that of {choice.best}{versus}."
    if errors := sum(own.errors for splits in scored.values() for own in splits):
        yield f"{errors} episodes ended in a fault, and are not scored."
    if missing := [name for name, arm in findings.arms.items() if not arm.evaluation]:
        yield f"Not run on evaluation seeds: {', '.join(missing)}."


def markdown(findings: Findings, pictures: Iterable[str]) -> str:
    parts = ["# Findings", " ".join(remarks(findings))]
    legend: list[tuple[str, ...]] = [(name, arm.about) for name, arm in findings.study.arms.items() if arm.about]
    for table in (*tables(findings), *[FindingsTable("Arms", ("Arm", "What it is"), legend)] * bool(legend)):
        rows = [table.headings, ("---",) * len(table.headings), *table.rows]
        cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
        parts += [f"## {table.title}", "\n".join(f"| {' | '.join(row)} |" for row in cells)]
    return "\n\n".join([*parts, *(f"![{name}]({name})" for name in pictures)]) + "\n"


def _without_empty_columns(table: FindingsTable) -> FindingsTable:
    headings, *rows = zip(
        *(column for column in zip(table.headings, *table.rows, strict=True) if any(column[1:])), strict=True
    )
    return FindingsTable(table.title, headings, rows)


def _evaluation(findings: Findings) -> Iterator[tuple[str, ...]]:
    for name, arm in findings.arms.items():
        if arm.evaluation:
            paper = findings.study.arms[name].paper
            yield (
                name,
                *_scores(arm.evaluation),
                f"{_number(paper.get('tsr'))}, {_number(paper.get('csr'))}".rstrip(", "),
            )


def _validation(findings: Findings) -> Iterator[tuple[str, ...]]:
    return ((name, *_scores(arm.validation)) for name, arm in findings.arms.items() if arm.validation)


def _tasks(findings: Findings) -> Iterator[tuple[str, ...]]:
    for name, arm in findings.arms.items():
        if arm.evaluation and len(findings.tasks) > 1 and not findings.study.arms[name].suite:
            yield (
                name,
                *(
                    f"{own.tsr:.0f}" if own.trials else ""
                    for own in map(arm.evaluation.tasks.__getitem__, findings.tasks)
                ),
            )


def _claims(findings: Findings) -> Iterator[tuple[str, ...]]:
    for text, found in findings.claims.items():
        claim = findings.study.claims[text]
        if found.gain:
            arms = f"{claim.better} over {claim.worse}" + ("" if claim.score == "tsr" else f", by {claim.score}")
            verdict = f"{found.verdict} ({found.why})" if found.why else found.verdict
            yield text, arms, str(found.gain.pairs), _gain(found.gain), _number(found.paper, "+.1f"), verdict


def _states(findings: Findings) -> Iterator[tuple[str, ...]]:
    for name, arm in findings.arms.items():
        if runs := list(arm.states.values()):
            silhouettes = ", ".join(f"{run.silhouette:.2f}" for run in runs)
            yield name, str(len(runs[0].labels)), silhouettes, ", ".join(f"{run.neighbours:.0f}" for run in runs)


def _costs(findings: Findings) -> Iterator[tuple[str, ...]]:
    costs = {name: (arm.cost.training, arm.cost.episodes) for name, arm in findings.arms.items()}
    costs["All arms"] = sum(own[0] for own in costs.values()), sum(own[1] for own in costs.values())
    return ((name, *(f"{seconds / 60:.1f}" for seconds in own)) for name, own in costs.items() if any(own))


def _scores(score: Pooled) -> tuple[str, ...]:
    if not score.trials:
        return "0", "", "", "", "", "", ""
    recall = score.point("recall")
    return (
        str(score.trials),
        "{:.1f} ({:.0f}-{:.0f})".format(score.tsr, *score.tsr_interval),
        ", ".join(f"{run.score.tsr:.0f}" for run in score.runs.values()) if len(score.runs) > 1 else "",
        "{:.1f} ({:.0f}-{:.0f})".format(score.csr, *score.csr_interval),
        f"{score.goal_rate:.0f}",
        "{:.1f} ({:.0f}-{:.0f}) of {}".format(recall[0], *recall[1], score.asked) if recall else "",
        str(score.unasked or ""),
    )


def _gain(gain: Gain) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(gain.episodes.difference, *gain.interval)


def _number(value: float | None, style: str = ".1f") -> str:
    return "" if value is None else format(value, style)
