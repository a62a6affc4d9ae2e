"""What an item's plot shows: each group's scores in bands of the matching score."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygmh._base.arrays import Floats, Integers, ratio
from pygmh._base.limits import PRIVATE_GROUP
from pygmh.dif.result import Comparison, DifResult, MatchedCounts
from pygmh.report.dif.wording import rows_of


def pools(people: Floats | Integers, wanted: Floats | int = 0) -> Integers:
    """Each value's pool, indexed `[table, value]`, for `people` indexed `[group, table, value]`.

    From the lowest value up, a pool closes once it has `wanted` people of each group, unless under
    half as many would remain. Every pool has `PRIVATE_GROUP` people of each group. A table that
    cannot fill one pool is all -1.
    """
    least = np.maximum(wanted, PRIVATE_GROUP)
    least_in_last = np.maximum(least / 2, PRIVATE_GROUP)
    total = people.sum(axis=2)
    held, remaining = np.zeros(total.shape), total.astype(np.float64)
    pool, current = np.empty(people.shape[1:], np.intp), np.zeros(people.shape[1], np.intp)
    for value in range(people.shape[2]):
        pool[:, value] = current
        held += people[:, :, value]
        remaining -= people[:, :, value]
        closes = (held.min(axis=0) >= least) & (remaining.min(axis=0) >= least_in_last)
        current += closes
        held[:, closes] = 0
    pool[total.min(axis=0) < PRIVATE_GROUP] = -1
    return pool


def sums(values: Floats | Integers, pool: Integers) -> Floats:
    """The sum of `values` in each pool. Both have the same shape, with the values' axis last."""
    tables, count = np.atleast_2d(pool), int(pool.max(initial=-1)) + 1
    cells = np.arange(len(tables))[:, np.newaxis] * count + tables
    is_shown = tables >= 0
    found = np.bincount(cells[is_shown], np.atleast_2d(values)[is_shown], len(tables) * count)
    return found.reshape(*pool.shape[:-1], count).astype(np.float64)


_Z_95 = 1.959963984540054
_FEWEST_BANDS, _MOST_BANDS = 4, 12
_PEOPLE_IN_A_BAND = 30
_MOST_STEPS = 30
_MOST_POOLED_SHARE = 0.2


class Curve(NamedTuple):
    x: Floats
    y: Floats


class ItemProfile(NamedTuple):
    """Both groups are weighted by the focal group's strata, as in the SMD, so they compare."""

    scores: Floats
    matching_scores: Floats
    """One for each band. There is none if a group has too few matched people to show."""
    means: Floats
    """Indexed `[group, band of matching scores]`."""
    shares: Floats
    """Indexed `[group, item score]`."""
    people: Floats
    """The matched people, unweighted, indexed like `shares`."""

    @property
    def curves(self) -> list[Curve]:
        return [Curve(self.matching_scores, means) for means in self.means]

    def pooled_shares(self) -> tuple[list[str], Floats]:
        """The names of the scores and each group's shares of them, with rare scores pooled."""
        pool = pools(self.people[:, np.newaxis])[0]
        members = [self.scores[pool == number] for number in range(pool.max(initial=-1) + 1)]
        names = [f"{s[0]:g}" if len(s) == 1 else f"{s[0]:g} to {s[-1]:g}" for s in members]
        return names, np.array([sums(shares, pool) for shares in self.shares])


def effect_intervals(result: DifResult, comparison: Comparison) -> pd.DataFrame:
    """Each item's effect, with its 95% interval, on the scale that decides its class.

    `verdict` is the class's letter, or "?" for an inconclusive A.
    """
    rows = rows_of(result, comparison)
    deviation = result.step * (comparison.weighted or comparison.totals).standard_deviation
    is_polytomous = (rows["categories"].to_numpy() > 2) & ~comparison.has_rare_scores
    effect = np.where(is_polytomous, rows["effect_size"], rows["delta"])
    in_deviations = ratio(rows["smd_se"].to_numpy(), deviation)
    quantile = result.design.quantile(0.95) if result.design else _Z_95
    margin = quantile * np.where(is_polytomous, in_deviations, rows["delta_se"])
    letters = [dif_class[:1] for dif_class in rows["dif_class"]]
    return pd.DataFrame(
        {
            "item": rows["item"].to_numpy(),
            "verdict": np.where(rows["inconclusive"], "?", letters),
            "is_polytomous": is_polytomous,
            "effect": effect,
            "low": effect - margin,
            "high": effect + margin,
        }
    )


class EffectScale(NamedTuple):
    """The axis that the effects of one kind of item share."""

    title: str
    small: float
    large: float
    edge: float

    @classmethod
    def of(cls, effects: pd.DataFrame, result: DifResult) -> "EffectScale":
        if effects["is_polytomous"].iloc[0]:
            title = "Effect size (items with more scores)"
            small, large = result.settings.effect_size_thresholds
        else:
            title, (small, large) = (
                "Delta (items with two scores)",
                result.settings.delta_thresholds,
            )
        sizes = np.abs([effects["effect"], effects["low"], effects["high"]])
        # A few wide intervals may run off the plot, rather than squeeze all the others.
        ends = min(_percentile(sizes, 100), 2 * _percentile(sizes, 90))
        reach = max(_percentile(sizes[0], 100), ends, 1.4 * large, 0.1)
        return cls(title, small, large, 1.08 * reach)


def _percentile(values: Floats, percent: float) -> float:
    finite = values[np.isfinite(values)]
    return float(np.percentile(finite, percent)) if finite.size else 0.0


def score_distributions(comparison: Comparison) -> list[Curve]:
    """Each group's shares in steps of the matching score, with its thin steps pooled.

    The steps are equally wide, and as narrow as leaves most people in a step of their own.
    """
    people = comparison.score_counts
    scores = comparison.score_names(np.arange(people.shape[1]))
    span = len(scores)
    for width in range(max(math.ceil(span / _MOST_STEPS), 1), max(span // 4, 1) + 1):
        step = np.arange(span) // width
        in_steps = np.array([sums(group, step) for group in people])
        # Each group is a table of its own here, so that groups far apart both keep their shape.
        pool = pools(in_steps[np.newaxis])
        is_alone = sums(np.sign(in_steps), pool) == 1
        alone = (sums(in_steps, pool) * is_alone).sum(axis=1)
        if (alone >= (1 - _MOST_POOLED_SHARE) * people.sum(axis=1)).all():
            break
    curves, weights = [], comparison.weighted.score_weights if comparison.weighted else people
    for group, pool_of_score in zip(weights, pool[:, step], strict=True):
        size = sums(group, pool_of_score)
        curves.append(Curve(sums(group * scores, pool_of_score) / size, ratio(size, size.sum())))
    return curves


def item_profiles(counts: MatchedCounts) -> list[ItemProfile]:
    """Every item's profile. They are computed together, since a plan has tens of thousands."""
    people, scores, items = counts.people.astype(np.float64), counts.scores, len(counts.sizes)
    weights = people if counts.weights is None else counts.weights
    sizes = weights.sum(axis=1)
    standardized = weights * (sizes[1] / sizes)[:, np.newaxis]
    item = np.repeat(np.arange(items), counts.sizes)
    values, value = np.unique(counts.matching_scores, return_inverse=True)

    def by_value(amounts: Floats) -> Floats:
        found = np.bincount(item * len(values) + value, amounts, items * len(values))
        return found.reshape(items, len(values)).astype(np.float64)

    def by_item(cells: Floats) -> Floats:
        return np.array([[np.bincount(item, row, items) for row in group] for group in cells])

    band = _bands(np.array([by_value(group) for group in people.sum(axis=1)]))
    focal = by_value(sizes[1])
    in_band = sums(focal, band)
    matching_scores = ratio(sums(focal * values, band), in_band)
    means = ratio([sums(by_value(scores @ group), band) for group in standardized], in_band)
    shares, matched = ratio(by_item(standardized), focal.sum(axis=1)), by_item(people)
    bands = band.max(axis=1, initial=-1) + 1
    return [
        ItemProfile(
            scores[observed],
            matching_scores[position, : bands[position]],
            means[:, position, : bands[position]],
            shares[:, observed, position],
            matched[:, observed, position],
        )
        for position, observed in enumerate(counts.observed.T)
    ]


def _bands(people: Floats) -> Integers:
    smaller_group = people.sum(axis=2).min(axis=0)
    bands = np.clip(smaller_group // _PEOPLE_IN_A_BAND, _FEWEST_BANDS, _MOST_BANDS)
    return pools(people, smaller_group / bands)
