"""The gap between the groups, from its stored moments and from the responses."""

import math
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pygmh.audit.followup import StoredCounts, StoredMoments
from pygmh.verify.agreement import UNCHECKED
from pygmh.verify.replay import StoredComparison
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import Row, Whole

BothGroups = tuple[StoredMoments, StoredMoments] | None


def scored_items(stored: StoredComparison, rows: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The positions of the items in the test score, and of those that are not flagged."""
    analysis = stored.analysis
    items = [
        position
        for position, row in enumerate(rows)
        if row["n_reference"] and row["n_focal"]
        if row["item"] not in (stored.rules["field_test"] or ())
        if position + 1 not in analysis.withheld
    ]
    return items, [item for item in items if not rows[item]["dif_class"].endswith(("+", "-"))]


def gap_row(stored: StoredComparison, rows: Sequence[Row], counts: StoredCounts) -> Row:
    items, unflagged = scored_items(stored, rows)
    reference, focal = [each.people for each in counts.with_flagged or ()] or (0, 0)
    is_weighted = stored.analysis.design is not None
    return {
        "n_reference": reference,
        "n_focal": focal,
        "items": len(items),
        "flagged": len(items) - len(unflagged),
        "gap": _cohens_d(counts.with_flagged, is_weighted),
        "gap_without_flagged": _cohens_d(counts.without_flagged, is_weighted),
        "note": UNCHECKED,
    }


def recounted_moments(recount: Recount, items: Collection[int], weights: Whole) -> BothGroups:
    """Each group's moments of the score on these items, unless it has under 10 people."""
    excess, points = np.zeros((2, len(recount.group)))
    for item in items:
        _, people, scores, floor = recount.items[item]
        is_compared = recount.group[people] >= 0
        people, scores = people[is_compared], scores[is_compared].astype(int)
        given = scores >= 0  # An item that was not reached counts as lowest, but sets no mean.
        mean = weights[people[given]] @ scores[given] / weights[people[given]].sum()
        excess[people] += np.where(given, scores, floor) - mean
        points[people] += scores[given].max() - scores[given].min()
    frame = pd.DataFrame({"group": recount.group, "weight": weights, "excess": excess})
    frame = frame[points > 0].assign(score=lambda x: x["excess"] / points[points > 0])
    reference, focal = (frame[frame["group"] == group] for group in (0, 1))
    if min(len(reference), len(focal)) < 10:
        return None
    return _moments(reference), _moments(focal)


def _moments(people: pd.DataFrame) -> StoredMoments:
    weight = people["weight"].sum()
    mean, square = ((people["weight"] * people["score"] ** k).sum() / weight for k in (1, 2))
    return StoredMoments(len(people), float(weight), float(mean), float(square - mean**2))


def _cohens_d(moments: BothGroups, is_weighted: bool) -> float:
    squares = sum(each.weight * each.variance for each in moments or ())
    if moments is None or not squares:
        return math.nan
    divisor = sum(each.weight if is_weighted else each.people - 1 for each in moments)
    return (moments[1].mean - moments[0].mean) * math.sqrt(divisor / squares)
