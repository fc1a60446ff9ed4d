"""Pictures of results. They need the `plots` extra."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from predimem.core.errors import InputError
from predimem.core.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf", ".webp")
# Okabe and Ito's colours, which readers with any common colour blindness tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX*"


class Point(NamedTuple):
    x: float
    y: float  # percent
    interval: tuple[float, float] | None = None


def require_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise InputError("drawing needs matplotlib; run pip install 'predimem[plots]'")


def new_figure(width: float, height: float) -> "Figure":
    """In inches. It belongs to no window, so it needs no display."""
    require_matplotlib()
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=120, layout="constrained")


def save(figure: "Figure", path: Path) -> None:
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise InputError(f"cannot tell the kind of picture from {path}; end its name with {', '.join(FORMATS)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=suffix[1:])
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def plain(text: str) -> str:
    """Matplotlib would read what lies between two dollars as a formula."""
    return text.replace("$", r"\$")


def line_plot(
    lines: Mapping[str, Sequence[Point]],
    x_label: str,
    y_label: str,
    *,
    chance: float | None = None,
    ticks: Mapping[float, str] | None = None,
) -> "Figure":
    """A line for each label, through its points in the order of x, with a bar for each interval."""
    figure = new_figure(6, 3.6)
    axes = figure.subplots()
    places = sorted({point.x for points in lines.values() for point in points})
    # Side by side, so that no bar hides another.
    gap = 0.008 * (places[-1] - places[0])
    for index, ((label, points), colour, marker) in enumerate(zip(lines.items(), cycle(COLOURS), cycle(MARKERS))):
        ordered, shift = sorted(points, key=lambda point: point.x), gap * (index - (len(lines) - 1) / 2)
        axes.plot([p.x + shift for p in ordered], [p.y for p in ordered], c=colour, marker=marker, label=plain(label))
        for point in ordered:
            if point.interval:
                axes.plot([point.x + shift] * 2, point.interval, c=colour, marker="_", linewidth=1)
    if chance is not None:
        axes.axhline(chance, color="0.4", linestyle="--", linewidth=1, label="chance")
    axes.set_xticks(places, [plain((ticks or {}).get(x, f"{x:g}")) for x in places])
    axes.set(xlabel=plain(x_label), ylabel=plain(y_label), ylim=(-3, 103))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    figure.legend(loc="outside upper center", ncols=min(len(lines) + 1, 4), frameon=False)
    return figure
