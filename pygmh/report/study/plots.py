"""Plots of simulated rates."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from pygmh._base.text import printable
from pygmh.report.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, label_axes, new_plot
from pygmh.report.study.findings import (
    CHANCE_NAMES,
    averages,
    capitalized,
    factor_name,
    level_name,
    range_of_averages,
    with_all_levels,
)
from pygmh.simulation.design import Design
from pygmh.simulation.power import PowerResult

_STYLES = list(zip((BLUE, VERMILION, GREEN, PURPLE, ORANGE, GREY), "o^sDvx", strict=True))
_LEGEND: dict[str, Any] = {
    "loc": "outside upper center",
    "ncols": 6,
    "frameon": False,
    "fontsize": 9,
}


def study_plots(design: Design, rates: pd.DataFrame) -> list[tuple[Figure, str]]:
    """The plot of the conclusion, and any against a paper's rates, each with its caption."""
    rows = with_all_levels(design, rates)
    methods = [name for name in design.factors if name in ("purification", "statistic")]
    series = max(methods, key=lambda name: len(design.levels(name)), default="purification")
    plot = _draw_panels(rows, series, bool(methods), partial(_against_a_condition, design=design))
    caption = "Each point is a mean over the other factors, with two Monte Carlo standard errors."
    if rows["is_null"].any():
        caption += (
            f" The dashed line is the nominal level, {design.alpha:g}, which items with no DIF "
            "should not exceed."
        )
    if rows["published"].isna().all():
        return [(plot, caption)]
    return [
        (plot, f"{caption} Open symbols are the means of the printed rates."),
        (
            _draw_panels(rows, series, bool(methods), _against_printed),
            "Each simulated rate against the printed one. Where they agree, it lies on the line.",
        ),
    ]


def _draw_panels(
    rows: pd.DataFrame,
    series: str,
    has_legend: bool,
    draw: Callable[[Axes, pd.DataFrame, str], None],
) -> Figure:
    """A panel for each measure."""
    panels = list(rows.groupby("measure", sort=False))
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = -(-len(panels) // across)
    plot = new_plot(max(3.4 * across, 8), 3.2 * down + 0.6)
    for number, (measure, panel) in enumerate(panels, start=1):
        axes = plot.add_subplot(down, across, number)
        axes.set_title(capitalized(level_name("measure", measure)), fontsize=10)
        draw(axes, panel, series)
    if has_legend:
        title = capitalized(series)
        plot.legend(*axes.get_legend_handles_labels(), title=title, title_fontsize=9, **_LEGEND)
    return plot.finished()


def _series(rows: pd.DataFrame, factor: str) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """Each level's rows, and their style."""
    groups = rows.groupby(factor, sort=False)
    for (level, points), (colour, marker) in zip(groups, itertools.cycle(_STYLES)):
        label = level_name(factor, level)
        yield points, {"color": colour, "marker": marker, "label": label, "ms": 4, "lw": 0.7}


def _against_printed(axes: Axes, rows: pd.DataFrame, series: str) -> None:
    for points, style in _series(rows, series):
        axes.errorbar(points["published"], points["rate"], 2 * points["se"], ls="", **style)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
    label_axes(axes, "Printed rate", "Simulated rate ± 2 SE")


def _against_a_condition(axes: Axes, rows: pd.DataFrame, series: str, design: Design) -> None:
    conditions = [name for name in design.factors if name in design.conditions]
    factor = design.layout.plot or max(
        conditions, key=lambda name: range_of_averages(rows, name)[0], default="measure"
    )
    levels, count = pd.Index(rows[factor].unique()), rows[series].nunique()
    for number, (points, style) in enumerate(_series(rows, series)):
        means = averages(points, factor)
        places = levels.get_indexer(means.index) + 0.12 * (number - (count - 1) / 2)
        axes.errorbar(places, means["rate"], 2 * means["se"], ls="", **style)
        printed = points.groupby(factor)["published"].mean().reindex(means.index)
        style.update(label=None, markerfacecolor="none", ms=8)
        axes.plot(places, printed, ls="", **style)
    if rows["is_null"].any():
        axes.axhline(design.alpha, color=GREY, linewidth=0.8, linestyle="--")
    axes.set_xticks(range(len(levels)), [printable(level_name(factor, each)) for each in levels])
    axes.set(xlim=(-0.5, len(levels) - 0.5), ylim=(0, None))
    label_axes(axes, capitalized(factor_name(factor)), "Mean rate ± 2 SE")


def plot_power(result: PowerResult) -> Figure:
    """The chances by the focal group's size, or the one that was fitted with its curve."""
    plot = new_plot(7, 4)
    axes = plot.add_subplot()
    measures = ("power", "flag", "class_c") if result.fitted is None else (result.criterion,)
    for measure, (colour, marker) in zip(measures, _STYLES, strict=False):
        rows = result.curve[result.curve["measure"] == measure]
        label, line = f"{CHANCE_NAMES[measure]} ± 2 SE", "-" if result.fitted is None else ""
        style: dict[str, Any] = {"color": colour, "marker": marker, "ls": line, "label": label}
        axes.errorbar(rows["n_focal"], rows["rate"], 2 * rows["se"], **style)
    sizes = result.curve["n_focal"].unique()
    if result.fitted is not None and result.n_focal is not None:
        fitted = result.fitted.iloc[np.linspace(0, len(result.fitted) - 1, 100).astype(int)]
        size = fitted["n_focal"]
        axes.plot(size, fitted["chance"], color=BLUE, label="fitted, with its 95% band")
        axes.fill_between(size, fitted["low"], fitted["high"], color=BLUE, alpha=0.2, lw=0)
        axes.axvline(result.n_focal, color=GREY, linewidth=0.8, linestyle=":")
    if result.target is not None:
        axes.axhline(result.target, color=GREY, linewidth=0.8, linestyle=":")
    axes.set(xscale="log", ylim=(-0.02, 1.02))
    axes.set_xticks(sizes)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_locator(NullLocator())
    label_axes(axes, "People in the focal group", "Chance")
    plot.legend(**_LEGEND)
    return plot.finished()
