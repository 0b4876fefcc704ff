"""The report's charts, as SVG."""

import io
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from mien._core.linalg import spread_out
from mien.errors import MienError, needs_extra
from mien.evaluate.metrics import Curve

try:
    from matplotlib.figure import Figure
except ImportError:
    raise MienError(needs_extra("The HTML report", "report")) from None

Lines = Mapping[str, tuple[Any, Any]]

_MOST_POINTS = 600
_DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.9)
_probit = np.vectorize(NormalDist().inv_cdf)


def roc(curves: Mapping[str, Curve], order: Sequence[str]) -> bytes:
    """Draw each method's ROC curve. `order` lists every method, and fixes their colours."""
    lines = {
        name: (100 * c.false_accepts.clip(1e-5), 100 * c.true_accepts)
        for name, c in _thin(curves).items()
    }
    figure, axes = _chart("ROC", "False accepts, %", "True accepts, %", lines, order)
    axes.set(xscale="log", xlim=(0.01, 100))
    axes.xaxis.set_major_formatter("{x:g}")
    return _svg(figure)


def det(curves: Mapping[str, Curve], order: Sequence[str]) -> bytes:
    """Draw each method's detection error trade-off (DET) curve, on normal deviate axes."""

    def scaled(rates: Any) -> Any:
        return _probit(np.clip(rates, 1e-6, 1 - 1e-6))

    lines = {
        n: (scaled(c.false_accepts), scaled(1 - c.true_accepts)) for n, c in _thin(curves).items()
    }
    figure, axes = _chart("DET", "False accepts, %", "False rejects, %", lines, order)
    ticks, labels = scaled(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS]
    axes.set(xticks=ticks, yticks=ticks, xticklabels=labels, yticklabels=labels)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    return _svg(figure)


def cmc(lines: Lines, order: Sequence[str]) -> bytes:
    """Draw each method's cumulative match characteristic, from ranks and percentages."""
    figure, axes = _chart("CMC", "Rank", "Right person within the rank, %", lines, order, "o")
    axes.xaxis.get_major_locator().set_params(integer=True)
    return _svg(figure)


def by_dimension(lines: Lines, order: Sequence[str]) -> bytes:
    """Draw each method's rank-1 percentage against the number of dimensions kept."""
    title = "Accuracy by dimension, on one split"
    figure, axes = _chart(title, "Dimensions kept", "Ranked first, %", lines, order, "o")
    axes.set(xscale="log")
    axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
    axes.tick_params(which="minor", labelbottom=False)
    axes.xaxis.set_major_formatter("{x:g}")
    return _svg(figure)


def _thin(curves: Mapping[str, Curve]) -> dict[str, Curve]:
    """Only the corners at which true accepts change, and not too many of those."""
    thinned = {}
    for name, (false_accepts, true_accepts) in curves.items():
        steps = np.flatnonzero(np.diff(true_accepts))
        steps = steps[spread_out(len(steps), _MOST_POINTS)]
        kept = np.unique(np.r_[0, steps, steps + 1])
        thinned[name] = Curve(false_accepts[kept], true_accepts[kept])
    return thinned


def _chart(
    title: str, across: str, up: str, lines: Lines, order: Sequence[str], marker: str = ""
) -> tuple[Figure, Any]:
    """`order` holds every method, so that each keeps its colour from chart to chart."""
    figure = Figure(figsize=(5.2, 3.8), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=across, ylabel=up)
    drawn = [
        axes.plot(*points, color=f"C{order.index(name) % 10}", marker=marker, markersize=3)[0]
        for name, points in lines.items()
    ]
    for text in axes.legend(drawn, list(lines), fontsize="small").get_texts():
        text.set_parse_math(False)
    axes.grid(alpha=0.3)
    return figure, axes


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg")
    return file.getvalue()
