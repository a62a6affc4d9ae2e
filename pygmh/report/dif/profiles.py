"""The numbers behind the plots: items' effects, and each group's scores along the matching score.

Neighbouring scores are merged into bands, so that no point stands for only a few people.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import scipy

from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh._base.limits import PRIVATE_GROUP
from pygmh.dif.result import MatchedCounts
from pygmh.dif.sentences import Verdicts, verdict
from pygmh.dif.settings import Settings
from pygmh.dif.statistics.screening import on_class_scale

if TYPE_CHECKING:
    from pygmh.dif.result import Comparison, DifResult

MEASURES = {
    "delta": "Delta",
    "smd": "SMD",
    "effect_size": "Effect size",
    "smd_over_range": "SMD over the range",
}
_Z_95 = 1.959963984540054
_FEWEST_BANDS, _MOST_BANDS = 4, 12
_PEOPLE_IN_A_BAND = 30
_MOST_STEPS = 30
_MOST_MERGED_SHARE = 0.2
# Libraries sum in different orders. Without those last digits, a page renders alike everywhere.
_DECIMALS = 9


def merge_into_bands(people: Floats | Integers, wanted: Floats | int = 0) -> Integers:
    """Each value's band, indexed `[table, value]`, for `people` indexed `[group, table, value]`.

    From the lowest value up, a band closes once it has `wanted` people of each group, unless under
    half as many would remain. Every band has `PRIVATE_GROUP` people of each group. A table that
    cannot fill one band is all -1.
    """
    least = np.maximum(wanted, PRIVATE_GROUP)
    least_in_last = np.maximum(least / 2, PRIVATE_GROUP)
    total = people.sum(axis=2)
    held, remaining = np.zeros(total.shape), total.astype(np.float64)
    band, current = np.empty(people.shape[1:], np.intp), np.zeros(people.shape[1], np.intp)
    for value in range(people.shape[2]):
        band[:, value] = current
        held += people[:, :, value]
        remaining -= people[:, :, value]
        closes = (held.min(axis=0) >= least) & (remaining.min(axis=0) >= least_in_last)
        current += closes
        held[:, closes] = 0
    band[total.min(axis=0) < PRIVATE_GROUP] = -1
    return band


def sum_by_band(values: Floats | Integers, band: Integers) -> Floats:
    """Both arrays have the same shape, with the values' axis last."""
    tables, count = np.atleast_2d(band), int(band.max(initial=-1)) + 1
    cells = np.arange(len(tables))[:, np.newaxis] * count + tables
    is_shown = tables >= 0
    found = np.bincount(cells[is_shown], np.atleast_2d(values)[is_shown], len(tables) * count)
    return found.reshape(*band.shape[:-1], count).astype(np.float64)


def matched_people(counts: MatchedCounts) -> Floats:
    """Indexed `[group, item]`."""
    item = np.repeat(np.arange(len(counts.sizes)), counts.sizes)
    by_stratum = counts.people.sum(axis=1)
    return np.array([np.bincount(item, group, len(counts.sizes)) for group in by_stratum], float)


def standard_deviations(result: "DifResult", comparison: "Comparison") -> Floats:
    """Each item's, in points."""
    return result.step * (comparison.weighted or comparison.totals).standard_deviation


class Curve(NamedTuple):
    x: Floats
    y: Floats
    interval: Floats | None = None
    """The lower ends of the points' 95% intervals, and then the upper."""


class ItemProfile(NamedTuple):
    """Both groups are weighted by the focal group's strata, as in the SMD, so they compare."""

    scores: Floats
    matching_scores: Floats
    """One for each band. There is none if a group has too few matched people to show."""
    means: Floats
    """Indexed `[group, band of matching scores]`."""
    intervals: Floats
    """Indexed `[group, lower or upper end, band]`."""
    shares: Floats
    """Indexed `[group, item score]`."""
    people: Floats
    """The matched people, unweighted, indexed like `shares`."""

    @property
    def curves(self) -> list[Curve]:
        groups = zip(self.means, self.intervals, strict=True)
        return [Curve(self.matching_scores, means, interval) for means, interval in groups]

    def merged_shares(self) -> tuple[list[str], Floats]:
        """The names of the scores and each group's shares of them, with rare scores merged."""
        band = merge_into_bands(self.people[:, np.newaxis])[0]
        members = [self.scores[band == number] for number in range(band.max(initial=-1) + 1)]
        names = [f"{s[0]:g}" if len(s) == 1 else f"{s[0]:g} to {s[-1]:g}" for s in members]
        return names, np.array([sum_by_band(shares, band) for shares in self.shares])


def item_profiles(counts: MatchedCounts, design_effect: float | None = None) -> list[ItemProfile]:
    """Every item's profile. They are computed together, since a plan has tens of thousands.

    Under a sampling design the intervals are approximate: the median `design_effect` widens them.
    """
    people, scores, items = counts.people.astype(np.float64), counts.scores, len(counts.sizes)
    weights = people if counts.weights is None else counts.weights
    sizes, heads = weights.sum(axis=1), people.sum(axis=1)
    standardized = weights * (sizes[1] / sizes)[:, np.newaxis]
    item = np.repeat(np.arange(items), counts.sizes)
    values, value = np.unique(counts.matching_scores, return_inverse=True)

    def by_value(amounts: Floats) -> Floats:
        found = np.bincount(item * len(values) + value, amounts, items * len(values))
        return found.reshape(items, len(values)).astype(np.float64)

    def by_item(cells: Floats) -> Floats:
        return np.array([[np.bincount(item, row, items) for row in group] for group in cells])

    band = _bands(np.array([by_value(group) for group in heads]))

    def by_band(groups: Floats) -> Floats:
        return np.array([sum_by_band(by_value(group), band) for group in groups])

    focal = by_value(sizes[1])
    in_band = sum_by_band(focal, band)
    matching_scores = ratio(sum_by_band(focal * values, band), in_band).round(_DECIMALS)
    means, squares = (ratio(by_band(x @ standardized), in_band) for x in (scores, scores**2))
    # Kish's effective sample size, since the reference group is reweighted to the focal group.
    effective = ratio(by_band(heads[[1]]) ** 2, by_band(heads[1] ** 2 / heads))
    effective /= max(design_effect or 1, 1)
    intervals = _intervals(means, squares - means**2, effective, _score_ranges(counts))
    shares = ratio(by_item(standardized), focal.sum(axis=1)).round(_DECIMALS)
    matched, bands = by_item(people), band.max(axis=1, initial=-1) + 1
    return [
        ItemProfile(
            scores[observed],
            matching_scores[position, : bands[position]],
            means[:, position, : bands[position]],
            intervals[:, :, position, : bands[position]],
            shares[:, observed, position],
            matched[:, observed, position],
        )
        for position, observed in enumerate(counts.observed.T)
    ]


def _bands(people: Floats) -> Integers:
    smaller_group = people.sum(axis=2).min(axis=0)
    bands = np.clip(smaller_group // _PEOPLE_IN_A_BAND, _FEWEST_BANDS, _MOST_BANDS)
    return merge_into_bands(people, smaller_group / bands)


def _score_ranges(counts: MatchedCounts) -> tuple[Floats, Floats]:
    """Each item's lowest score, and the distance from it to the highest."""
    lowest = counts.scores[counts.observed.argmax(axis=0)]
    highest = counts.scores[::-1][counts.observed[::-1].argmax(axis=0)]
    return lowest, highest - lowest


def _intervals(
    means: Floats, variances: Floats, people: Floats, ranges: tuple[Floats, Floats]
) -> Floats:
    """Wilson's interval for each mean as a share of its item's range, so it stays on the scale.

    Scores between the ends vary less than a share does, and count as that many more people.
    """
    lowest, span = (x[:, np.newaxis] for x in ranges)
    share = np.clip(ratio(means - lowest, span), 0, 1)
    most = share * (1 - share)
    dispersion = np.where(variances > 1e-9, ratio(variances, most * span**2), 1)
    k = ratio(_Z_95**2 * dispersion, people)
    centre, margin = (share + k / 2) / (1 + k), np.sqrt(k * most + k**2 / 4) / (1 + k)
    ends = np.nan_to_num(np.stack([centre - margin, centre + margin], axis=1))
    return np.asarray(lowest + span * ends)


def score_distributions(
    people: Integers, weights: Floats | None, level_names: Floats | None
) -> list[Curve]:
    """Each group's shares in steps of the matching score, with its thin steps merged.

    `people` and `weights` are indexed `[group, matching score]`. The steps are equally wide, and
    as narrow as leaves most people in a step of their own.
    """
    span = people.shape[1]
    scores = np.arange(span) if level_names is None else level_names[:span]
    for width in range(max(math.ceil(span / _MOST_STEPS), 1), max(span // 4, 1) + 1):
        step = np.arange(span) // width
        in_steps = np.array([sum_by_band(group, step) for group in people])
        # Each group is a table of its own here, so that groups far apart both keep their shape.
        band = merge_into_bands(in_steps[np.newaxis])
        is_alone = sum_by_band(np.sign(in_steps), band) == 1
        alone = (sum_by_band(in_steps, band) * is_alone).sum(axis=1)
        if (alone >= (1 - _MOST_MERGED_SHARE) * people.sum(axis=1)).all():
            break
    curves = []
    for group, of_score in zip(people if weights is None else weights, band[:, step], strict=True):
        size = sum_by_band(group, of_score)
        curves.append(Curve(sum_by_band(group * scores, of_score) / size, ratio(size, size.sum())))
    return curves


def effect_intervals(
    verdicts: Verdicts, counts: MatchedCounts, deviations: Floats, df: int | None
) -> pd.DataFrame:
    """Each item's effect, with its 95% interval, on the scale that decides its class.

    `df` is that of the sampling design, if there is one.
    """
    rows = verdicts.rows
    names = "delta delta_se smd smd_se effect_size pvalue n_focal".split()
    columns = {name: np.array([row[name] for row in rows], float) for name in names}
    is_polytomous: Flags = np.array(
        [
            row["dif_class"][1:2].isalpha() if row["dif_class"] else row["categories"] > 2
            for row in rows
        ]
    )
    statistics = columns | {
        "is_polytomous": is_polytomous,
        "effect_size_se": ratio(columns["smd_se"], deviations),
        "range": _score_ranges(counts)[1],
        "matched_focal": matched_people(counts)[1],
        "p_uncorrected": columns["pvalue"],  # No test is plotted.
    }
    scale = on_class_scale(statistics, verdicts.settings)
    margin = scale.error * (_Z_95 if df is None else scipy.special.stdtrit(df, 0.975))
    return pd.DataFrame(
        {
            "item": np.array([row["item"] for row in rows], object),
            "verdict": [verdict(row) for row in rows],
            "is_polytomous": is_polytomous,
            "effect": scale.effect,
            "low": scale.effect - margin,
            "high": scale.effect + margin,
        }
    )


class EffectScale(NamedTuple):
    """The axis that the effects of one kind of item share."""

    title: str
    thresholds: tuple[float, float, float, float]
    """Where classes C and B end below zero, and where B and C begin above it."""
    edge: float

    @classmethod
    def of(cls, effects: pd.DataFrame, settings: Settings) -> "EffectScale":
        is_polytomous = bool(effects["is_polytomous"].iloc[0])
        rule = settings.class_rules[is_polytomous]
        title = f"{MEASURES[rule.measure]} (items with {'more' if is_polytomous else 'two'} scores)"
        b = rule.b if rule.b_for_focal is None else rule.b_for_focal
        c = rule.c if rule.c_for_focal is None else rule.c_for_focal
        sizes = np.abs([effects["effect"], effects["low"], effects["high"]])
        # A few wide intervals may run off the plot, rather than squeeze all the others.
        ends = min(_percentile(sizes, 100), 2 * _percentile(sizes, 90))
        reach = max(_percentile(sizes[0], 100), ends, 1.4 * max(rule.c, c), 0.1)
        return cls(title, (-rule.c, -rule.b, b, c), round(1.08 * reach, _DECIMALS))


def _percentile(values: Floats, percent: float) -> float:
    finite = values[np.isfinite(values)]
    return float(np.percentile(finite, percent)) if finite.size else 0.0
