"""The classes A, B and C for two scores, and AA, BB and CC for more, and the notes beside them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh.dif.columns import COLUMNS, private
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.statistics.screening import OnClassScale, benjamini_hochberg, on_class_scale
from pygmh.dif.statistics.screening import two_sided_quantile as two_sided_quantile
from pygmh.dif.tabulate.item_tables import ItemTotals
from pygmh.survey.design import SamplingDesign

UNCLASSIFIED, NEGLIGIBLE, MODERATE, LARGE = range(4)
TOO_FEW_TO_SHOW = (
    f"fewer than {limits.PRIVATE_GROUP} matched people in a group, so no statistic is shown"
)

SUGGESTED_THICK = 3
_ALWAYS_FEW = 5
_RARE_SCORES = "nearly everyone has one of two scores, so it is classed as if it had two"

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
    scale = on_class_scale(statistics, settings)
    size = np.abs(scale.effect)
    is_moderate, is_large = (_reaches(size, x, scale) for x in (scale.b, scale.c))
    is_sure = ratio(size - scale.b, scale.error) > scale.quantile_of_c
    is_large &= is_sure | np.isinf(size) | np.isnan(scale.quantile_of_c)
    severity = np.where(is_large, LARGE, MODERATE)
    severity[~is_moderate | (scale.pvalue >= settings.alpha)] = NEGLIGIBLE
    too_few = np.logical_or.reduce(list(_too_few(statistics, settings).values()))
    severity[too_few | np.isnan(statistics["pvalue"])] = UNCLASSIFIED
    return severity


def _reaches(size: Floats, threshold: Floats, scale: OnClassScale) -> Flags:
    return np.asarray((size > threshold) | (scale.includes_thresholds & (size == threshold)))


def class_names(statistics: Columns, settings: Settings) -> NDArray[np.object_]:
    is_polytomous, is_for_focal = (
        statistics["is_polytomous"],
        on_class_scale(statistics, settings).effect > 0,
    )
    return np.asarray(_NAMES[is_polytomous * 1, is_for_focal * 1, severities(statistics, settings)])


def is_inconclusive(
    columns: Columns, settings: Settings, design: SamplingDesign | None = None
) -> Flags:
    """Class A, with an interval that reaches the size of class C: too few people to tell."""
    z = design.quantile(1 - settings.alpha) if design else two_sided_quantile(settings.alpha)
    scale = on_class_scale(columns, settings)
    end = np.abs(scale.effect) + z * scale.error
    is_a = (columns["dif_class"] == "A") | (columns["dif_class"] == "AA")
    # An estimate without an SE has no interval, so it rules nothing out.
    return np.asarray(is_a & (_reaches(end, scale.c, scale) | np.isnan(end)))


def to_review(table: Any, settings: Any) -> Flags:
    """Which rows of results a committee should see. `settings` may be those of a record."""
    letter = np.array([name[:1] for name in table["dif_class"]], str)
    if settings.review == "C":
        return np.asarray(letter == "C")
    has_pattern = np.asarray(table["pattern"]) != "" if "pattern" in table else False
    return np.asarray((letter == "B") | (letter == "C") | has_pattern)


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


def lacks_only_matches(statistics: Columns, settings: Settings) -> Flags:
    """The items that enough people took for a class, while too few of them were matched."""
    matched = np.array([statistics["matched_reference"], statistics["matched_focal"]])
    group_sizes = np.array([statistics["n_reference"], statistics["n_focal"]])
    may_be_tested = (statistics["categories"] > 1) & (settings.thick is None)
    return np.asarray(
        may_be_tested & are_enough(group_sizes, settings) & ~are_enough(matched, settings)
    )


def classified(
    statistics: Columns,
    settings: Settings,
    withheld: Mapping[int, str],
    needs_thick: Flags,
    design: SamplingDesign | None = None,
) -> Columns:
    """The statistics as they may be shown, with each item's class and note.

    `withheld` says why an item, by its position, gets no class whatever its table shows.
    """
    shown, notes = private(statistics, COLUMNS), _notes(statistics, settings)
    notes[needs_thick] += (
        f", although enough took the item; `thick={SUGGESTED_THICK}` matches more of them"
    )
    names = class_names(shown, settings)
    for item, reason in withheld.items():
        names[item], notes[item] = "", reason
    shown = shown | {
        "p_adjusted": benjamini_hochberg(shown["pvalue"]),
        "dif_class": names,
        "note": notes,
    }
    return shown | {"inconclusive": is_inconclusive(shown, settings, design)}


def _notes(statistics: Columns, settings: Settings) -> NDArray[np.object_]:
    """Why a row lacks a class or a number, or has an unusual class: the first reason to apply."""
    fewest = np.minimum(statistics["n_reference"], statistics["n_focal"])
    # Only a sampling design leaves an estimate without its variance.
    varies = ~np.isnan(statistics["odds_ratio"])
    reasons = {
        "nobody in these groups answered the item": statistics["categories"] == 0,
        "everyone has the same score, so there is nothing to test": statistics["categories"] == 1,
        "one of the groups has no usable response to the item": fewest == 0,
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
