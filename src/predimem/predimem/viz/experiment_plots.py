"""A study's plots, and the t-SNE of its keyframe states."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from predimem.evaluation.experiments.findings import Findings
from predimem.evaluation.experiments.folder import KeyframeStates
from predimem.evaluation.results import MEASURES
from predimem.viz.plots import COLOURS, MARKERS, Point, line_plot, new_figure, plain, save

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STATES = "keyframe-states.png"
MAX_LEGEND = 36  # classes


def draw(findings: Findings, folder: Path) -> list[str]:
    """Returns the names of the pictures that there was something to draw in."""
    figures = {}
    for name, plot in findings.study.plots.items():
        lines = {label: _points(findings, arms, plot.score) for label, arms in plot.lines.items()}
        if lines := {label: points for label, points in lines.items() if len(points) > 1}:
            ticks = {float(x): tick if isinstance(tick, str) else f"{tick:g}" for x, tick in enumerate(plot.ticks)}
            figures[f"{name}.png"] = line_plot(lines, plot.x, f"{MEASURES[plot.score]}, %", ticks=ticks)
    if panels := {name: own for name in findings.study.states if (own := findings.arms[name].states.get(0))}:
        figures[STATES] = _scatter(panels)
    for name, figure in figures.items():
        save(figure, folder / name)
    return list(figures)


def _points(findings: Findings, arms: tuple[str, ...], measure: str) -> list[Point]:
    scores = (findings.arms[name].evaluation for name in arms)
    return [Point(x, *point) for x, score in enumerate(scores) if score and (point := score.point(measure))]


def _scatter(panels: Mapping[str, KeyframeStates]) -> "Figure":
    classes = sorted({label for states in panels.values() for label in states.labels})
    named = len(classes) <= MAX_LEGEND
    figure = new_figure(max(9, 4.5 * len(panels)), 4.6 + named * 0.05 * len(classes))
    for axes, (name, states) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        points, labels = np.array(states.points), np.array(states.labels)
        for index, label in enumerate(classes):
            look = {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index // len(COLOURS) % len(MARKERS)]}
            axes.scatter(*points[labels == label].T, s=16, linewidths=0, label=plain(label), **look)
        axes.set(xticks=[], yticks=[], title=f"{name}: silhouette {states.silhouette:.2f}")
    if named:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, fontsize=7, frameon=False)
    return figure
