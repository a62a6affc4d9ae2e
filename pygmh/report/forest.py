"""The forest plot of a stratified table."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.report.figures import BLUE, GREY, VERMILION, Plot, new_plot
from pygmh.tables.build.any_form import TableLike
from pygmh.tables.estimate import Estimate, remark_on_weights
from pygmh.tables.estimators import common_odds_ratio
from pygmh.tables.kernels.differences import INTERVALS

_MOST_STRATA = 40
_LONGEST_LABEL = 36


def plot_forest(
    estimate: Estimate | TableLike, *, confidence_level: float = 0.95, method: str = "wald"
) -> Plot:
    """Each stratum's estimate and Wald interval, above the common estimate.

    Args:
        estimate: What an estimator returned, such as `common_risk_difference(table)`. A table
            stands for its common odds ratio.
        confidence_level: The level of every interval.
        method: The common estimate's interval, as in its `confidence_interval`.

    Returns:
        A Matplotlib figure. The area of a stratum's square follows its weight. Of more than 40
        strata, those with the most weight are drawn, and the figure says so.

    Examples:
        >>> import pygmh
        >>> trial = [[[16, 11], [5, 20]], [[12, 16], [7, 19]]]
        >>> figure = pygmh.plot_forest(pygmh.common_risk_ratio(trial), method="mn")
        >>> figure.axes[0].get_xscale()
        'log'
    """
    if not isinstance(estimate, Estimate):
        estimate = common_odds_ratio(estimate)
    if math.isnan(estimate.estimate):
        raise InputError(f"There is no estimate to plot: {estimate.reason}.")
    low, high = estimate.confidence_interval(confidence_level, method=method)
    every = estimate.by_stratum(confidence_level)
    strata = every.sort_values(["weight", "n"], ascending=False)[:_MOST_STRATA].sort_index()
    places = np.arange(len(strata), 0, -1) + 0.4  # The common estimate stands apart, at 0.

    plot = new_plot(8, 1.5 + 0.27 * (len(strata) + 1))
    axes = plot.add_subplot()
    drawn = np.append(strata[["estimate", "low", "high"]], [estimate.estimate, low, high])
    left, right = _set_scale(axes, estimate, drawn)
    axes.hlines(places, strata["low"], strata["high"], color=BLUE, linewidth=1.2)
    is_inside = strata["estimate"].between(left, right)
    areas = 6 + 130 * (strata["weight"] / strata["weight"].max()).fillna(0)
    axes.scatter(
        strata["estimate"][is_inside], places[is_inside], areas[is_inside], BLUE, marker="s"
    )
    # A limit of 0 or infinity runs to the edge.
    corners = np.clip([low, estimate.estimate, high, estimate.estimate], left, right)
    if low < high:
        axes.fill(corners, [0, 0.3, 0, -0.3], color=VERMILION)
    axes.axvline(corners[1], color=VERMILION, linewidth=0.8, linestyle=":")

    names = [_shorten(estimate.table.strata.describe(h)) for h in strata.index]
    common = "Common" if method == "wald" else f"Common, {INTERVALS[method].label}"
    axes.set_yticks([*places, 0], [*names, common])
    axes.set_ylim(-0.7, places[0] + 0.7)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    lines = [
        (place, _figures(row["estimate"], row["low"], row["high"]), _percent(row["weight"]))
        for place, row in zip(places, strata.to_dict("records"), strict=True)
    ]
    lines.append((0, _figures(estimate.estimate, low, high), ""))
    lines.append((places[0] + 1, f"Estimate ({100 * confidence_level:g}% interval)", "Weight"))
    _write_columns(axes, lines)

    name = estimate.label.removeprefix("Common ")
    axes.set_xlabel(name[0].upper() + name[1:], fontsize=9)
    caption = f"{estimate.direction[0].upper()}{estimate.direction[1:]}."
    if len(strata) < len(every):
        caption += f" Shown: the {len(strata)} of {len(every):,} strata with the most weight."
    if remark := remark_on_weights(every):
        caption += f" {remark}"
    plot.suptitle(text.wrapped([caption]), fontsize=9, x=0.01, ha="left")
    return plot.finished()


def _set_scale(axes: Axes, estimate: Estimate, values: Any) -> tuple[float, float]:
    """Take in every finite value, and mark the value of no effect. Returns the axis's ends."""
    is_ratio = "ratio" in estimate.measure
    null = 1 if is_ratio else 0 if "difference" in estimate.measure else 0.5
    shown = np.append(values[np.isfinite(values) & ((values > 0) | (not is_ratio))], null)
    axes.axvline(null, color=GREY, linewidth=0.8)
    if is_ratio:
        left, right = shown.min() / 1.3, shown.max() * 1.3
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 500 * left else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        margin = 0.05 * np.ptp(shown) or 0.1
        left, right = shown.min() - margin, shown.max() + margin
    axes.set_xlim(left, right)
    return left, right


def _write_columns(axes: Axes, lines: list[tuple[float, str, str]]) -> None:
    """The numbers, to the right of the axes."""
    for place, *cells in lines:
        for cell, offset in zip(cells, (150, 192), strict=True):
            axes.annotate(
                cell,
                (1, place),
                (offset, 0),
                xycoords=axes.get_yaxis_transform(),
                textcoords="offset points",
                ha="right",
                va="center",
                fontsize=9,
                annotation_clip=False,
            )


def _figures(estimate: float, low: float, high: float) -> str:
    value = "undefined" if math.isnan(estimate) else _number(estimate)
    return value if math.isnan(low) else f"{value} ({_number(low)} to {_number(high)})"


def _number(value: float) -> str:
    return f"{value:z.3f}" if 0.001 <= abs(value) < 100 or abs(value) < 1e-14 else f"{value:.3g}"


def _percent(weight: float) -> str:
    return "" if math.isnan(weight) else f"{weight:.1%}"


def _shorten(label: str) -> str:
    """Both ends are kept, since the level comes last."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
