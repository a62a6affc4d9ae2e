"""Matplotlib plots of a DIF result. Shape, line style and words repeat whatever colour says."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pygmh._base.labels import position_of
from pygmh.dif.result import DifResult, matched_counts
from pygmh.report.dif import svg
from pygmh.report.dif.profiles import (
    Curve,
    EffectScale,
    ItemProfile,
    effect_intervals,
    item_profiles,
    score_distributions,
)
from pygmh.report.dif.svg import VERDICTS, short
from pygmh.report.figures import BLUE, GREY, ORANGE, VERMILION, label_axes, new_plot

_ITEMS_IN_A_PANEL = 60
_MOST_PANELS = 12
_INCHES_IN_A_LETTER = 0.085
_VERDICT_STYLES: dict[str, dict[str, Any]] = {
    "A": {"marker": "o", "color": GREY, "markersize": 4},
    "?": {"marker": "o", "color": GREY, "markersize": 5, "markerfacecolor": "white"},
    "B": {"marker": "s", "color": BLUE, "markersize": 6},
    "C": {"marker": "D", "color": VERMILION, "markersize": 6},
    "": {"marker": "x", "color": GREY, "markersize": 5},
}
_GROUP_STYLES: tuple[dict[str, Any], ...] = (
    {"color": BLUE, "marker": "o", "linestyle": "-"},
    {"color": VERMILION, "marker": "^", "linestyle": "--"},
)


def plot_effects(result: DifResult, focal: object = None) -> Figure:
    """Plot every item's effect with its 95% interval, over the bands of the classes.

    Args:
        result: From `detect_dif`.
        focal: The focal group. It may be left out if there is only one.

    Returns:
        A Matplotlib figure. Items with two scores are on the delta scale, and the others in
        panels of their own, on the scale of the effect size.

    Notes:
        A class rests on the test as well as on the size, so a class A item can lie in a shaded
        band. A few very wide intervals may run off the plot. Past 720 items of one kind, the
        items are numbered and not named.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> data = pd.read_csv(DEMO)
        >>> result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
        >>> [axes.get_xlabel() for axes in pygmh.plot_effects(result).axes]
        ['Delta (items with two scores)', 'Effect size (items with more scores)']
    """
    comparison = result.comparison(focal)
    effects = effect_intervals(result, comparison)
    panels = []
    for _, alike in effects.groupby("is_polytomous"):
        count = math.ceil(len(alike) / _ITEMS_IN_A_PANEL)
        size = math.ceil(len(alike) / (count if count <= _MOST_PANELS else 1))
        scale = EffectScale.of(alike, result)
        panels += [(alike[first : first + size], scale) for first in range(0, len(alike), size)]

    across = min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    slots = min(max(len(rows) for rows, _ in panels), _ITEMS_IN_A_PANEL)
    labels = _INCHES_IN_A_LETTER * max(len(short(item)) for item in result.items)
    plot = new_plot(max(across * (3.8 + labels), 8), down * (1.3 + 0.19 * slots) + 0.7)
    for number, (rows, scale) in enumerate(panels, start=1):
        _draw_effects(plot.add_subplot(down, across, number), rows, scale)
    reference, focal_name = svg.legend(result, comparison)
    plot.suptitle(
        f"Left of zero disadvantages {focal_name}.\nRight of zero disadvantages {reference}.",
        fontsize=10,
    )
    handles = {line.get_label(): line for axes in plot.axes for line in axes.lines}
    shown = [handles[words] for words in VERDICTS.values() if words in handles]
    plot.legend(handles=shown, loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    return plot.finished()


def _draw_effects(axes: Axes, rows: pd.DataFrame, scale: EffectScale) -> None:
    title, small, large, edge = scale
    for sign in (-1, 1):
        axes.axvspan(sign * small, sign * large, color=ORANGE, alpha=0.12, linewidth=0)
        axes.axvspan(sign * large, sign * edge, color=ORANGE, alpha=0.28, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    middles = np.array([(small + large) / 2, (large + edge) / 2])
    above = axes.get_xaxis_transform()
    for where, letter in zip([0, *middles, *-middles], "ABCBC", strict=True):
        axes.text(where, 1.002, letter, transform=above, ha="center", va="bottom", fontsize=9)

    positions = np.arange(1, len(rows) + 1)
    for verdict, style in _VERDICT_STYLES.items():
        chosen = (rows["verdict"] == verdict).to_numpy()
        if chosen.any():
            axes.hlines(
                positions[chosen], rows["low"][chosen], rows["high"][chosen], style["color"], lw=1
            )
            effect = rows["effect"][chosen].clip(-edge, edge)
            label = VERDICTS[verdict]
            axes.plot(effect, positions[chosen], linestyle="", clip_on=False, label=label, **style)
    if len(rows) <= _ITEMS_IN_A_PANEL:
        axes.set_yticks(positions, [short(item) for item in rows["item"]], parse_math=False)
        for name, verdict in zip(axes.get_yticklabels(), rows["verdict"], strict=True):
            name.set_fontweight("bold" if verdict in ("B", "C") else "normal")
    axes.set(xlim=(-edge, edge), ylim=(len(rows) + 0.7, 0.3))
    label_axes(axes, title, "" if len(rows) <= _ITEMS_IN_A_PANEL else "Item number")


def plot_score_distributions(result: DifResult, focal: object = None) -> Figure:
    """Plot how each group's people are spread over the final matching score.

    Args:
        result: From `detect_dif`.
        focal: The focal group. It may be left out if there is only one.

    Returns:
        A Matplotlib figure with a line for each group, the reference group's first.

    Notes:
        Neighbouring scores are pooled, so that each point stands for at least 10 people. A
        difference between the lines may come from ability, or from DIF that runs through the whole
        test, which matching cannot see. With a sampling design the shares are weighted.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> data = pd.read_csv(DEMO)
        >>> result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
        >>> north, south = pygmh.plot_score_distributions(result).axes[0].lines
        >>> print(south.get_ydata().sum().round(6))
        1.0
    """
    comparison = result.comparison(focal)
    plot = new_plot(8, 3)
    axes = plot.add_subplot()
    _draw_curves(axes, score_distributions(comparison))
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(axes, svg.matching_score(result), "Share of the group")
    names = svg.legend(result, comparison)
    plot.legend(axes.lines, names, frameon=False, fontsize=9, loc="outside upper left")
    return plot.finished()


def plot_item(result: DifResult, item: object, focal: object = None) -> Figure:
    """Plot both groups' mean scores on one item, by matching score.

    Args:
        result: From `detect_dif`.
        item: The item's name.
        focal: The focal group. It may be left out if there is only one.

    Returns:
        A Matplotlib figure with a line for each group, the reference group's first. For an item
        with more than two scores, a second panel has each score's share of the matched people.

    Notes:
        Without DIF the lines coincide. The reference group is weighted to the focal group's
        matching scores, as in `smd`. Neighbouring matching scores, and rare item scores, are
        pooled, so that each point and bar stands for at least 10 people of its group. With a
        sampling design the means and shares are weighted.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> data = pd.read_csv(DEMO)
        >>> result = pygmh.detect_dif(data.filter(like="Q"), data["group"], reference="North")
        >>> north, south = pygmh.plot_item(result, "Q4").axes[0].lines
        >>> print(south.get_ydata().mean() < north.get_ydata().mean())
        True
    """
    comparison = result.comparison(focal)
    position = position_of(item, result.items, "item", "this result")
    profile = item_profiles(matched_counts(result, comparison))[position]
    has_bars = len(profile.scores) > 2 and len(profile.matching_scores) > 0
    plot = new_plot(9 if has_bars else 4.8, 3.6)
    axes = plot.add_subplot(1, 2 if has_bars else 1, 1)
    _draw_curves(axes, profile.curves)
    if len(profile.scores) > 1:
        axes.set_ylim(profile.scores[0], profile.scores[-1])
    axes.set_title(short(result.items[position]), fontsize=10)
    label_axes(axes, svg.matching_score(result), "Mean score")
    names = svg.legend(result, comparison)
    plot.legend(axes.lines, names, frameon=False, fontsize=9, loc="outside lower left")
    if has_bars:
        _draw_shares(plot.add_subplot(1, 2, 2), profile, names)
    return plot.finished()


def _draw_curves(axes: Axes, curves: list[Curve]) -> None:
    for curve, style in zip(curves, _GROUP_STYLES, strict=True):
        axes.plot(curve.x, curve.y, markersize=5, clip_on=not len(curve.x), **style)
    if not any(len(curve.x) for curve in curves):
        axes.text(0.5, 0.5, svg.TOO_FEW, transform=axes.transAxes, ha="center")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_shares(axes: Axes, profile: ItemProfile, names: list[str]) -> None:
    scores, (reference, focal) = profile.pooled_shares()
    places = np.arange(len(scores))
    bars = [
        axes.bar(places - 0.2, reference, 0.38, color=BLUE),
        axes.bar(places + 0.2, focal, 0.38, color="white", edgecolor=VERMILION, hatch="////"),
    ]
    axes.set_xticks(places, scores)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.margins(y=0.4)
    label_axes(axes, "Score on the item", "Share of matched people")
    axes.legend(bars, names, frameon=False, fontsize=9, loc="upper center")
