"""The report's plots as SVG, and their captions.

Matplotlib takes a tenth of a second and 15 kB for a plot, and a plan has thousands.
"""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from rich.cells import cell_len

from pygmh._base.arrays import Floats, Integers
from pygmh._base.text import printable
from pygmh.dif.sentences import INCONCLUSIVE, PATTERN, Row, group_names
from pygmh.report.dif.profiles import Curve, EffectScale, ItemProfile

VERDICTS = {
    "A": "negligible (A)",
    INCONCLUSIVE: "inconclusive (A?)",
    PATTERN: "with a pattern (A*)",
    "B": "moderate (B)",
    "C": "large (C)",
    "": "no class",
}
"""The legend's words for each verdict."""
WITH_DIF = ("B", "C", PATTERN)
TOO_FEW = "Too few matched people to plot"
ON_OWN_FORM = "Matching score, on each person's own form"
SHARE_AXIS = "Share of matched people"
_LONGEST_LABEL = 40
_LONGEST_LEGEND = 48


def shorten(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A long name loses its middle, since names often differ only at their ends."""
    label, half = printable(name), longest // 2
    return label if len(label) <= longest else f"{label[:half]}…{label[1 - half :]}"


def legend(row: Row) -> list[str]:
    """The reference group's name, and then the focal group's."""
    return [shorten(name, _LONGEST_LEGEND) for name in group_names(row)]


def matching_axis_title(match: str | None, lowest: float, step: float) -> str:
    if match:
        return f"Matching score (levels of {shorten(match, 30)})"
    if (lowest, step) != (0, 1):
        return "Matching score (steps above the lowest possible)"
    return "Matching score"


_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 424, 50, 210
_SIDESTEP = 2
"""Each group's intervals stand this far to one side of its points, so that both can be seen."""
_ROWS_IN_A_PANEL = 30
_ROW_HEIGHT = 16
_PANEL_WIDTH, _NARROWEST_AXIS = 440, 280


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int
    end: int
    title: str
    style: str = "zg"
    """The format of the ticks' labels."""
    least_step: float = 0

    def pixels(self, values: Floats | Sequence[float]) -> Integers:
        """A value past either end is drawn at that end."""
        places = np.interp(values, (self.low, self.high), (self.start, self.end))
        # Exact halves are common, and must round alike whatever their last digits are.
        return np.rint(places.round(6)).astype(np.intp)

    @cached_property
    def ticks(self) -> list[tuple[int, str]]:
        """At most nine round values: the place and the label of each."""
        rough = max((self.high - self.low) / 8, self.least_step) or 1
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        values = [step * number for number in range(first, last + 1)]
        labels = [format(value, self.style) for value in values]
        return list(zip(self.pixels(values).tolist(), labels, strict=True))


def x_axis(curves: Sequence[Curve], title: str) -> Axis:
    """A horizontal axis that holds all these curves."""
    values = np.concatenate([curve.x for curve in curves])
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    return Axis(math.floor(low - 0.01), math.ceil(high + 0.01), _LEFT, _RIGHT, title, least_step=1)


def y_axis(low: float, high: float, title: str, style: str = "zg") -> Axis:
    least_step = 0.01 if style == ".0%" else 0
    return Axis(low, high, _BOTTOM, _TOP, title, style, least_step)


@dataclass(frozen=True)
class Frame:
    """The axes of a plot with a line for each group."""

    x: Axis
    y: Axis

    def points(self, curve: Curve) -> str:
        return _pairs(self.x.pixels(curve.x), self.y.pixels(curve.y))

    def intervals(self, curve: Curve, group: int) -> str:
        """A path with a vertical line for each point."""
        if curve.interval is None:
            return ""
        x = self.x.pixels(curve.x) + (_SIDESTEP if group else -_SIDESTEP)
        return "".join(map("M{} {}V{}".format, x.tolist(), *self.y.pixels(curve.interval).tolist()))

    def pack(self, profile: ItemProfile) -> str:
        """An item's plot for `dif.js`, a byte to a number.

        The halved x come first, then each group's y, and then each group's lower and upper ends.
        """
        heights = np.concatenate([profile.means.ravel(), profile.intervals.ravel()])
        numbers = np.append(self.x.pixels(profile.matching_scores) // 2, self.y.pixels(heights))
        return base64.b64encode(numbers.astype(np.uint8).tobytes()).decode()


def _pairs(x: Integers, y: Integers) -> str:
    return " ".join(map("{},{}".format, x.tolist(), y.tolist()))


class Bars(NamedTuple):
    """A pair of bars for each label."""

    y: Axis
    labels: list[tuple[int, str]]
    outlines: list[str]
    """A path for each group."""

    @classmethod
    def of_shares(cls, labels: Sequence[str], shares: Floats) -> "Bars":
        return cls._of(labels, shares, y_axis(0, min(1.1 * shares.max(), 1), SHARE_AXIS, ".0%"))

    @classmethod
    def of_excess(cls, labels: Sequence[str], shares: Floats) -> "Bars":
        """At each score, only what one group's share has over the other's. That gives no mean."""
        excess = shares - shares.min(axis=0)
        y = y_axis(0, max(1.1 * excess.max(), 0.05), "Excess over the other group", ".0%")
        return cls._of(labels, excess, y)

    @classmethod
    def _of(cls, labels: Sequence[str], heights: Floats, y: Axis) -> "Bars":
        room = (_RIGHT - _LEFT) / len(labels)
        width = max(min(round(0.38 * room), 36), 1)
        middles = [round(_LEFT + room * (number + 0.5)) for number in range(len(labels))]
        outlines = [
            "".join(
                f"M{middle + shift} {_BOTTOM}V{top}h{width}V{_BOTTOM}z"
                for middle, top in zip(middles, y.pixels(group).tolist(), strict=True)
            )
            for group, shift in zip(heights, (-width - 1, 1), strict=True)
        ]
        every = math.ceil(len(labels) * _text_width(labels) / (_RIGHT - _LEFT))
        return cls(y, list(zip(middles, labels, strict=True))[::every], outlines)


class EffectPanel(NamedTuple):
    """Some items, one to a line. The labels stand left of x = 0, and the first line below y = 0."""

    x: Axis
    margin: int
    height: int
    labels: list[tuple[int, str, bool]]
    """The place and name of each item, and whether it has DIF."""
    edges: list[int]
    """Where the classes begin: C and B on the left, zero, and B and C on the right."""
    marks: dict[str, tuple[str, str]]
    """For each verdict, the path of the intervals and the points of the effects."""


def effect_panels(effects: pd.DataFrame, scale: EffectScale) -> list[EffectPanel]:
    """Panels of under half a printed page, so that they leave no large gap."""
    names = [shorten(item) for item in effects["item"]]
    margin, panels = _text_width(names) + 10, []
    x = Axis(-scale.edge, scale.edge, 0, max(_PANEL_WIDTH - margin, _NARROWEST_AXIS), scale.title)
    edges = x.pixels([*scale.thresholds[:2], 0, *scale.thresholds[2:]]).tolist()
    verdicts = effects["verdict"].to_numpy()
    effect, low, high = (effects[name].to_numpy() for name in ("effect", "low", "high"))
    for rows in np.array_split(np.arange(len(names)), math.ceil(len(names) / _ROWS_IN_A_PANEL)):
        y = _ROW_HEIGHT * np.arange(1, len(rows) + 1)
        marks = {}
        for verdict in VERDICTS:
            is_shown = (verdicts[rows] == verdict) & ~np.isnan(effect[rows])
            has_line = is_shown & ~np.isnan(low[rows])
            ends = x.pixels(low[rows][has_line]), y[has_line], x.pixels(high[rows][has_line])
            if is_shown.any():
                lines = "".join(map("M{} {}H{}".format, *ends))
                marks[verdict] = lines, _pairs(x.pixels(effect[rows][is_shown]), y[is_shown])
        labels = [
            (place, names[row], verdicts[row] in WITH_DIF)
            for place, row in zip(y.tolist(), rows, strict=True)
        ]
        height = _ROW_HEIGHT * (len(rows) + 1)
        panels.append(EffectPanel(x, margin, height, labels, edges, marks))
    return panels


def _text_width(names: Sequence[str]) -> int:
    """Room for the longest name in a wide, bold font of 12 pixels."""
    return math.ceil(
        max(
            7.6 * cell_len(name) + sum(map(str.isupper, name)) + 3 * sum(map(name.count, "MWmw"))
            for name in names
        )
    )
