"""Matplotlib plots of a DIF result. Shape, line style and words repeat whatever colour says."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pygmh._base.labels import position_of
from pygmh._base.text import printable
from pygmh.dif import sentences
from pygmh.dif.result import DifResult, matched_counts
from pygmh.dif.summary import outline_of, verdicts_of
from pygmh.report.dif import svg
from pygmh.report.dif.profiles import (
    Curve,
    EffectScale,
    ItemProfile,
    effect_intervals,
    item_profiles,
    score_distributions,
    standard_deviations,
)
from pygmh.report.dif.svg import VERDICTS, shorten
from pygmh.report.figures import BLUE, GREY, ORANGE, PURPLE, VERMILION, label_axes, new_plot

_ITEMS_IN_A_PANEL = 60
_MOST_PANELS = 12
_INCHES_IN_A_LETTER = 0.085
_VERDICT_STYLES: dict[str, dict[str, Any]] = {
    "A": {"marker": "o", "color": GREY, "markersize": 4},
    "?": {"marker": "o", "color": GREY, "markersize": 5, "markerfacecolor": "white"},
    "*": {"marker": "*", "color": PURPLE, "markersize": 9},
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
        A Matplotlib figure. Each item is on the scale that its class rule cuts: by default delta
        for two scores, and for more, in panels of their own, the effect size.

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
    verdicts, counts = verdicts_of(result, comparison), matched_counts(result, comparison)
    df = comparison.weighted.design.df if comparison.weighted else None
    effects = effect_intervals(verdicts, counts, standard_deviations(result, comparison), df)
    panels = []
    for _, alike in effects.groupby("is_polytomous"):
        count = math.ceil(len(alike) / _ITEMS_IN_A_PANEL)
        size = math.ceil(len(alike) / (count if count <= _MOST_PANELS else 1))
        scale = EffectScale.of(alike, result.settings)
        panels += [(alike[first : first + size], scale) for first in range(0, len(alike), size)]

    across = min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    slots = min(max(len(rows) for rows, _ in panels), _ITEMS_IN_A_PANEL)
    labels = _INCHES_IN_A_LETTER * max(len(shorten(item)) for item in result.items)
    plot = new_plot(max(across * (3.8 + labels), 8), down * (1.3 + 0.19 * slots) + 0.7)
    for number, (rows, scale) in enumerate(panels, start=1):
        _draw_effects(plot.add_subplot(down, across, number), rows, scale)
    sides = sentences.explain_signs(
        verdicts.rows[0], result.settings, "Left of zero", "right of zero"
    )
    plot.suptitle(_wrap(sides, plot), fontsize=10)
    handles = {line.get_label(): line for axes in plot.axes for line in axes.lines}
    shown = [handles[words] for words in VERDICTS.values() if words in handles]
    plot.legend(
        handles=shown,
        loc="outside lower center",
        ncols=3 if len(shown) > 4 else 4,
        frameon=False,
        fontsize=9,
    )
    return plot.finished()


def _draw_effects(axes: Axes, rows: pd.DataFrame, scale: EffectScale) -> None:
    title, (left_c, left_b, right_b, right_c), edge = scale
    for b, c, end in ((left_b, left_c, -edge), (right_b, right_c, edge)):
        axes.axvspan(b, c, color=ORANGE, alpha=0.12, linewidth=0)
        axes.axvspan(c, end, color=ORANGE, alpha=0.28, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.6)
    limits = np.array([-edge, *scale.thresholds, edge])
    above = axes.get_xaxis_transform()
    for where, letter in zip((limits[1:] + limits[:-1]) / 2, "CBABC", strict=True):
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
        axes.set_yticks(positions, [shorten(item) for item in rows["item"]], parse_math=False)
        for name, verdict in zip(axes.get_yticklabels(), rows["verdict"], strict=True):
            name.set_fontweight("bold" if verdict in svg.WITH_DIF else "normal")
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
    weights = comparison.weighted.score_weights if comparison.weighted else None
    _draw_curves(
        axes, score_distributions(comparison.score_counts, weights, comparison.level_names)
    )
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    label_axes(axes, _matching_axis_title(result), "Share of the group")
    names = svg.legend(verdicts_of(result, comparison).rows[0])
    plot.legend(axes.lines, names, frameon=False, fontsize=9, loc="outside upper left")
    return plot.finished()


def plot_item(result: DifResult, item: object, focal: object = None) -> Figure:
    """Plot both groups' mean scores on one item, with 95% intervals, by matching score.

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
        sampling design the means and shares are weighted, and the intervals are approximate: the
        median design effect widens them. The title describes the item's pattern, if it has one.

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
    design_effect = outline_of(result, comparison).design_effect
    profile = item_profiles(matched_counts(result, comparison), design_effect)[position]
    row = verdicts_of(result, comparison).rows[position]
    has_bars = len(profile.scores) > 2 and len(profile.matching_scores) > 0
    plot = new_plot(9 if has_bars else 4.8, 3.6)
    axes = plot.add_subplot(1, 2 if has_bars else 1, 1)
    _draw_curves(axes, profile.curves)
    if len(profile.scores) > 1:
        axes.set_ylim(profile.scores[0], profile.scores[-1])
    title = shorten(result.items[position])
    if row["pattern"]:
        plot.suptitle(
            _wrap(f"{title}: {sentences.describe_pattern(row, result.settings)}", plot), fontsize=10
        )
    else:
        axes.set_title(title, fontsize=10)
    label_axes(axes, _matching_axis_title(result), "Mean score")
    names = svg.legend(row)
    plot.legend(axes.lines, names, frameon=False, fontsize=9, loc="outside lower left")
    if has_bars:
        _draw_shares(plot.add_subplot(1, 2, 2), profile, names)
    return plot.finished()


def _matching_axis_title(result: DifResult) -> str:
    return svg.matching_axis_title(result.names.get("match"), result.lowest, result.step)


def _wrap(title: str, plot: Figure) -> str:
    return textwrap.fill(printable(title), int(plot.get_figwidth() / _INCHES_IN_A_LETTER))


def _draw_curves(axes: Axes, curves: list[Curve]) -> None:
    for curve, style, side in zip(curves, _GROUP_STYLES, (-1, 1), strict=True):
        axes.plot(curve.x, curve.y, markersize=5, clip_on=not len(curve.x), **style)
        if curve.interval is not None and len(curve.x):
            # Each group's intervals stand a little to one side, so that both can be seen.
            x = curve.x + side * 0.005 * np.ptp(curve.x)
            axes.vlines(x, *curve.interval, color=style["color"], linewidth=1, alpha=0.6)
    if not any(len(curve.x) for curve in curves):
        axes.text(0.5, 0.5, svg.TOO_FEW, transform=axes.transAxes, ha="center")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_shares(axes: Axes, profile: ItemProfile, names: list[str]) -> None:
    scores, (reference, focal) = profile.merged_shares()
    places = np.arange(len(scores))
    bars = [
        axes.bar(places - 0.2, reference, 0.38, color=BLUE),
        axes.bar(places + 0.2, focal, 0.38, color="white", edgecolor=VERMILION, hatch="////"),
    ]
    axes.set_xticks(places, scores)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.margins(y=0.4)
    label_axes(axes, "Score on the item", svg.SHARE_AXIS)
    axes.legend(bars, names, frameon=False, fontsize=9, loc="upper center")
