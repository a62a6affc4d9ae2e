"""The gap between two groups' test scores, with and without the flagged items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh.dif.followup.history import is_flagged
from pygmh.dif.result import Comparison
from pygmh.dif.tabulate.passes import Screening

GAP_COLUMNS = "n_reference n_focal items flagged gap gap_without_flagged note net_points".split()

# In a multistage test, at least one module of each later stage goes to half the people or fewer.
_SHARE_GIVEN_A_COMMON_ITEM = Fraction(2, 3)
_MOST_OTHER_ITEMS = Fraction(1, 10)


class Moments(NamedTuple):
    """One group's scores. With sampling weights, both moments are weighted."""

    people: int
    weight: float
    mean: float
    variance: float
    """About the mean, divided by `weight`."""


@dataclass(frozen=True, eq=False)
class Gap:
    """The moments of the reference and the focal group. There are none where `note` says why."""

    items: Flags
    """The items of the test score."""
    flagged: Flags
    with_flagged: tuple[Moments, ...]
    without_flagged: tuple[Moments, ...]
    is_weighted: bool
    note: str
    net_points: float = math.nan

    def row(self) -> dict[str, Any]:
        reference, focal = [each.people for each in self.with_flagged] or (0, 0)
        return {
            "n_reference": reference,
            "n_focal": focal,
            "items": int(self.items.sum()),
            "flagged": int(self.flagged.sum()),
            "gap": self._in_standard_deviations(self.with_flagged),
            "gap_without_flagged": self._in_standard_deviations(self.without_flagged),
            "note": self.note,
            "net_points": self.net_points,
        }

    def _in_standard_deviations(self, moments: tuple[Moments, ...]) -> float:
        """Cohen's d: the SD is pooled within the groups."""
        if not moments:
            return math.nan
        reference, focal = moments
        divisor = reference.weight + focal.weight - (0 if self.is_weighted else 2)
        variance = (reference.weight * reference.variance + focal.weight * focal.variance) / divisor
        return (focal.mean - reference.mean) / math.sqrt(variance) if variance else math.nan


def gap(
    screening: Screening,
    group: Flags,
    items: Flags,
    classes: Sequence[str],
    weights: Floats | None,
    *,
    by: str | None,
    is_bank: bool,
) -> Gap:
    """The moments behind the gap, over everyone who answered any of the items.

    Args:
        screening: The two groups' responses.
        group: Who is in the focal group.
        items: The items of the test score.
        classes: Each item's class.
        weights: Each person's sampling weight, if there are any.
        by: The variable within which people were matched, if any.
        is_bank: Whether the user has declared that items were given at random.
    """
    answers = screening.totals.counts.sum(axis=1)
    # An item that one group was not given says nothing about the gap.
    items = items & answers.all(axis=0)
    flagged = items & np.array([is_flagged(name) for name in classes])
    answered = answers[:, items].sum() / max(len(group) * int(items.sum()), 1)
    if by is not None or not (answered == 1 or is_bank or _is_one_form(screening, items)):
        cause = "people had different items" if by is None else f"people differ in {by}"
        note = f"{cause}, so their sums may not be comparable"
        return Gap(items, flagged, (), (), weights is not None, note)

    def moments(summed: Flags) -> tuple[Moments, ...]:
        scores = _scores(screening, summed, len(group), weights)
        counted = [(group == is_focal) & ~np.isnan(scores) for is_focal in (False, True)]
        if min(map(np.count_nonzero, counted)) < limits.PRIVATE_GROUP:
            return ()
        return tuple(_moments(scores[x], None if weights is None else weights[x]) for x in counted)

    with_flagged = moments(items)
    without_flagged = moments(items & ~flagged) if flagged.any() else with_flagged
    note = "scores are prorated over the items that each person answered" if answered < 1 else ""
    if not with_flagged:
        note = f"fewer than {limits.PRIVATE_GROUP} people of a group have a score"
    elif not any(classes):
        without_flagged, note = (), "no item has a class, so none could be flagged"
    elif not without_flagged:
        note = "too little is left of the test without the flagged items"
    return Gap(items, flagged, with_flagged, without_flagged, weights is not None, note)


def net_points(comparison: Comparison, rows: pd.DataFrame) -> float:
    """What the items that purification set aside give the focal group, if the anchors are fair."""
    set_aside = comparison.passes[0].anchors & ~comparison.anchors
    weighted = comparison.weighted
    given = (weighted.screening.weight_totals if weighted else comparison.totals.counts)[1].sum(
        axis=0
    )
    return float(np.nansum((rows["smd"] * given)[set_aside]) / comparison.focal_weight)


def _is_one_form(screening: Screening, items: Flags) -> bool:
    """Whether nearly all the items were given to most of the people.

    Otherwise the items may have been chosen to suit each person, and that hides part of the gap.
    """
    responses = screening.responses
    people = int(np.count_nonzero(~responses.answered_nothing()))
    is_rare = responses.people_by_item()[items] <= float(_SHARE_GIVEN_A_COMMON_ITEM * people)
    return int(is_rare.sum()) <= _MOST_OTHER_ITEMS * int(items.sum())


def _scores(screening: Screening, items: Flags, people: int, weights: Floats | None) -> Floats:
    """Each person's distance from the items' means, as a share of the points that they answered.

    With no blanks this is the total score on another scale. It is NaN for no points.
    """
    responses, totals = screening.responses, screening.totals
    means = totals.pooled_mean
    if weights is not None:
        means = means.copy()
        for item in np.flatnonzero(items).tolist():
            who, scores = responses.of_item(item)
            means[item] = np.average(scores, weights=weights[who])
    by_item = np.where(items[:, np.newaxis], np.column_stack([means, totals.points]), 0.0)
    if (totals.counts.sum(axis=(0, 1))[items] == people).all():
        expected, points = by_item.sum(axis=0)
    else:
        expected, points = responses.answered_sums(np.arange(people), by_item).T
    sums = responses.weighted_sum(items.astype(np.int8))
    return np.where(points > 0, ratio(sums - expected, points), np.nan)


def _moments(scores: Floats, weights: Floats | None) -> Moments:
    mean = float(np.average(scores, weights=weights))
    # Rounding must not turn equal scores into a tiny SD and a huge gap.
    variance = float(np.average((scores - mean) ** 2, weights=weights)) if np.ptp(scores) else 0.0
    weight = float(len(scores) if weights is None else weights.sum())
    return Moments(len(scores), weight, mean, variance)
