"""The ETS classes: A, B and C for two categories, and AA, BB and CC for more."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from pygmh._base import limits
from pygmh._base.arrays import Flags, Integers, ratio
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.survey.design import SamplingDesign

UNCLASSIFIED, NEGLIGIBLE, MODERATE, LARGE = range(4)
TOO_FEW_TO_SHOW = (
    f"fewer than {limits.PRIVATE_GROUP} matched people in a group, so no statistic is shown"
)

SUGGESTED_THICK = 3
_ALWAYS_FEW = 5
_RARE_SCORES = "nearly everyone has one of two scores, so delta decides the class"

# Indexed [has more than two categories, is for the focal group, severity].
_NAMES = np.array(
    [
        [["", "A", "B-", "C-"], ["", "A", "B+", "C+"]],
        [["", "AA", "BB-", "CC-"], ["", "AA", "BB+", "CC+"]],
    ],
    dtype=object,
)


def has_rare_scores(totals: ItemTotals, declared: Flags) -> Flags:
    """The items on which only a few answers lie outside the two commonest scores.

    So few cells must not decide which rule gives the class. They do where the user has `declared`
    the item's scores, and on a rating scale.
    """
    has_more = totals.categories > 2
    if not has_more.any() or 4 * has_more.sum() >= 3 * np.sum(totals.categories > 1):
        return np.zeros_like(has_more)
    counts = np.sort(totals.counts.sum(axis=0), axis=0)
    few = np.maximum(_ALWAYS_FEW, np.sqrt(counts.sum(axis=0)) / 3)
    return np.asarray(has_more & ~declared & (counts[:-2].sum(axis=0) <= few))


def severities(statistics: Columns, settings: Settings) -> Integers:
    delta, effect_size = np.abs(statistics["delta"]), np.abs(statistics["effect_size"])
    small_delta, large_delta = settings.delta_thresholds
    small_effect, large_effect = settings.effect_size_thresholds
    critical = round(-float(scipy.special.ndtri(settings.alpha)), 3)  # ETS prints 1.645.
    is_surely_large = ratio(delta - small_delta, statistics["delta_se"]) > critical
    is_polytomous = statistics["is_polytomous"]

    is_small = np.where(is_polytomous, effect_size <= small_effect, delta < small_delta)
    is_large = np.where(
        is_polytomous,
        effect_size > large_effect,
        (delta >= large_delta) & (is_surely_large | np.isinf(delta)),
    )
    severity = np.where(is_large, LARGE, MODERATE)
    severity[is_small | (statistics["pvalue"] >= settings.alpha)] = NEGLIGIBLE
    too_few = np.logical_or.reduce(list(_too_few(statistics, settings).values()))
    severity[too_few | np.isnan(statistics["pvalue"])] = UNCLASSIFIED
    return severity


def class_names(statistics: Columns, settings: Settings) -> NDArray[np.object_]:
    is_polytomous = statistics["is_polytomous"]
    is_for_focal = np.where(is_polytomous, statistics["effect_size"], statistics["delta"]) > 0
    return np.asarray(_NAMES[is_polytomous * 1, is_for_focal * 1, severities(statistics, settings)])


def is_inconclusive(
    columns: Columns, settings: Settings, design: SamplingDesign | None = None
) -> Flags:
    """Class A, with an interval that reaches the size of class C: too few people to tell."""
    z = design.quantile(1 - settings.alpha) if design else two_sided_quantile(settings.alpha)
    delta = np.abs(columns["delta"]) + z * columns["delta_se"]
    effect_size = np.abs(columns["effect_size"]) + z * columns["effect_size_se"]
    # An estimate without an SE has no interval, so its end is NaN and it rules nothing out.
    two_scores = (columns["dif_class"] == "A") & ~(delta < settings.delta_thresholds[1])
    more = (columns["dif_class"] == "AA") & ~(effect_size <= settings.effect_size_thresholds[1])
    return np.asarray(two_scores | more)


def two_sided_quantile(alpha: float) -> float:
    """To the three decimals of the familiar 1.960."""
    return round(-float(scipy.special.ndtri(alpha / 2)), 3)


def _too_few(statistics: Columns, settings: Settings) -> dict[str, Flags]:
    reference, focal = statistics["matched_reference"], statistics["matched_focal"]
    least = {"in a group": (np.minimum(reference, focal), settings.min_group_size)}
    if settings.min_focal_size is not None:
        least = {
            "in the focal group": (focal, settings.min_focal_size),
            "in the reference group": (reference, settings.min_group_size),
        }
    least["in both groups together"] = (reference + focal, settings.min_total_size)
    return {
        f"fewer than {minimum:,} matched people {where}": people < minimum
        for where, (people, minimum) in least.items()
    }


def are_enough(people: Integers, settings: Settings) -> Flags:
    """Whether so many matched people, indexed `[group, item]`, give each item a class."""
    too_few = _too_few({"matched_reference": people[0], "matched_focal": people[1]}, settings)
    is_private = people.min(axis=0) < limits.PRIVATE_GROUP
    return np.asarray(~np.logical_or.reduce([is_private, *too_few.values()]))


def lacks_only_matches(statistics: Columns, group_sizes: Integers, settings: Settings) -> Flags:
    """The items that enough people took for a class, while too few of them were matched."""
    matched = np.array([statistics["matched_reference"], statistics["matched_focal"]])
    may_be_tested = (statistics["categories"] > 1) & (settings.thick is None)
    return np.asarray(
        may_be_tested & are_enough(group_sizes, settings) & ~are_enough(matched, settings)
    )


def suggesting_thick(notes: NDArray[Any], items: Flags) -> NDArray[Any]:
    remedy = f"`thick={SUGGESTED_THICK}` matches more of them"
    return np.where(items, notes + f", although enough took the item; {remedy}", notes)


def notes(statistics: Columns, group_sizes: Integers, settings: Settings) -> NDArray[np.object_]:
    """Why a row lacks a class or a number, or has an unusual class: the first reason to apply."""
    # Only a sampling design leaves an estimate without its variance.
    varies = ~np.isnan(statistics["odds_ratio"])
    reasons = {
        "nobody in these groups answered the item": statistics["categories"] == 0,
        "everyone has the same score, so there is nothing to test": statistics["categories"] == 1,
        "one of the groups has no usable response to the item": group_sizes.min(axis=0) == 0,
        "no stratum holds both groups": statistics["n_matched"] == 0,
        TOO_FEW_TO_SHOW: statistics["fewest_matched"] < limits.PRIVATE_GROUP,
        "the design's replicates give the item no variance": varies & (statistics["df"] == 0),
        "scores do not vary among matched people": statistics["df"] == 0,
        **_too_few(statistics, settings),
        "the odds ratio is 0 or infinite, so delta has no SE": np.isinf(statistics["delta"]),
        "a replicate has no finite delta, so delta has no SE": np.isnan(statistics["delta_se"]),
        _RARE_SCORES: (statistics["categories"] > 2) & ~statistics["is_polytomous"],
    }
    found = np.full(len(statistics["df"]), "", dtype=object)
    for reason, applies in reversed(reasons.items()):
        found[applies] = reason
    return found
