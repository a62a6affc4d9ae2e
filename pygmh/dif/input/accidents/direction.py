"""Items that run against the test, because they are worded in reverse or miskeyed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif.input.accidents.evidence import FEWEST_ANSWERS, Evidence, Standardized

_NEGLIGIBLE_CORRELATION = 0.05
_FALSE_ALARMS = 0.01
"""The chance of a refusal in a coherent test, were each item in turn unrelated to it."""
_FALSE_ALARMS_IN_NOISE = 1e-4
_LEAST_AGREEMENT = 0.03
"""The mean correlation of the signed items, below which the test has no direction."""
_CLEARING_ERRORS = 3.0
_NAMING_ERRORS = 1.5
_POWER = 16


@dataclass(frozen=True, eq=False)
class Against:
    items: Flags
    others: Flags
    """The matching items that they run against."""
    correlation: Floats
    """Of each item with the sum of `others`, or with the external score."""


def against_the_test(
    evidence: Evidence, matching: Flags, judged: Flags, the_test: Callable[[Flags, Flags], Flags]
) -> Against | None:
    """The judged items that fall as the matching items rise.

    The leading component parts the matching items into two sides, and `the_test` picks the side
    that the other is measured against.
    """
    is_usable = (evidence.answers >= FEWEST_ANSWERS) & (evidence.categories > 1)
    matching, judged = matching & (evidence.categories > 1), judged & is_usable
    if not (judged.any() and matching.any()):
        return None
    for sample in evidence.growing_samples():
        loadings = _leading_component(sample, matching)
        others = the_test(loadings > 0, loadings < 0) if loadings.min() < 0 else loadings > 0
        total = sample.scores @ others.astype(np.float32)
        correlation = _correlations(sample, total, others)
        if _clears(sample, correlation, judged):
            return None
    items = _convicted(sample, total, correlation, judged & ~others, int(is_usable.sum()))
    if not items.any() or not _is_coherent(sample, np.where(others, 1, -1) * (matching | items)):
        return None
    return None if _is_from_routing(sample, items, others) else Against(items, others, correlation)


def against_the_score(evidence: Evidence, match: Floats, judged: Flags) -> Against | None:
    """The judged items that fall as an external score rises, while most items rise with it.

    In an adaptive test the items say little about each other, but all follow the score.
    """
    is_usable = (evidence.answers >= FEWEST_ANSWERS) & (evidence.categories > 1)
    judged, nothing = judged & is_usable, np.zeros_like(judged)
    if not judged.any():
        return None
    for sample in evidence.growing_samples():
        scores = match[sample.people]
        is_known = ~np.isnan(scores)
        if not is_known.any() or not (spread := scores[is_known].std()):
            return None
        total = np.where(is_known, (scores - scores[is_known].mean()) / spread, 0)
        total = total.astype(np.float32)
        correlation = _correlations(sample, total, nothing)
        # The score may be a rank or a grade, of which the lowest is the best.
        if np.sign(correlation[is_usable]).mean() < -0.5:
            total, correlation = -total, -correlation
        if _clears(sample, correlation, judged):
            return None
    items = _convicted(sample, total, correlation, judged, int(is_usable.sum()))
    rising = is_usable & (correlation > _NEGLIGIBLE_CORRELATION + 1 / np.sqrt(sample.answers + 1))
    if not items.any() or 2 * rising.sum() < max((is_usable & ~items).sum(), 1):
        return None
    return Against(items, nothing, correlation)


def _leading_component(sample: Standardized, items: Flags) -> Floats:
    """The loadings of these items, and 0 for the others, by the power method.

    Starting near equal loadings and stopping early keeps the signs of booklets or forms that
    share few items or none. The exact component would dwell on one of them.
    """
    scale = items / np.sqrt(np.maximum(sample.squares, 1))
    # Equal loadings are themselves a component of a scale whose two sides mirror each other.
    loadings = items * (1 + np.arange(len(items)) / (10 * len(items)))
    if sample.products is not None:
        correlations = sample.products * scale * scale[:, np.newaxis]
        return np.asarray(np.linalg.matrix_power(correlations, _POWER) @ loadings)
    for _ in range(_POWER):
        loadings = (sample.scores @ (scale * loadings).astype(np.float32)) @ sample.scores * scale
        loadings /= np.abs(loadings).max() or 1
    return np.asarray(loadings)


def _correlations(sample: Standardized, total: Floats, is_part: Flags) -> Floats:
    """Of each item with a total, from which the item is taken out if it is a part."""
    own = sample.squares * is_part
    products = total @ sample.scores - own
    rest_squares = sample.sum_by_item(total * total) - 2 * products * is_part - own
    if sample.is_answered is not None:
        # Those who were given an item may be abler than the others.
        mean = sample.sum_by_item(total) / np.maximum(sample.answers, 1)
        products -= mean * sample.scores.sum(axis=0)
        rest_squares -= mean**2 * sample.answers
    return np.asarray(products / np.sqrt(np.maximum(sample.squares * rest_squares, 1)))


def _clears(sample: Standardized, correlation: Floats, judged: Flags) -> bool:
    margin = _CLEARING_ERRORS / np.sqrt(np.maximum(sample.answers, 1))
    return bool((correlation - margin > -_NEGLIGIBLE_CORRELATION)[judged].all())


def _convicted(
    sample: Standardized, total: Floats, correlation: Floats, suspects: Flags, tested: int
) -> Flags:
    """One item must be beyond doubt. The likely ones are then named too, for a whole remedy."""
    errors = correlation * np.sqrt(sample.answers)
    likely = suspects & (correlation < -_NEGLIGIBLE_CORRELATION) & (errors < -_NAMING_ERRORS)
    if not likely.any():
        return np.asarray(likely)
    # Where one or two odd people make the whole sum, it is no larger than the root of its squares.
    squares = (total * total) @ sample.scores**2
    rests_on_many = total @ sample.scores < -_NAMING_ERRORS * np.sqrt(squares)
    is_sure = likely & rests_on_many & (errors < scipy.special.ndtri(_FALSE_ALARMS / tested))
    return np.asarray(likely & is_sure.any())


def _is_coherent(sample: Standardized, signs: Integers) -> bool:
    """Whether the items, so signed, agree more than the best signs could make pure noise agree."""
    weights, used = signs.astype(np.float32), np.abs(signs).astype(np.float32)
    total, people = sample.scores @ weights, sample.scores.shape[0]
    agreement = float(total @ total) - sample.squares @ used
    answered = np.full(people, used.sum())
    if sample.is_answered is not None:
        answered = sample.is_answered @ used
    pairs = float(answered @ (answered - 1))
    by_chance = math.sqrt(2 * (used.sum() * math.log(2) - math.log(_FALSE_ALARMS_IN_NOISE)))
    # With few people for its items, noise has a leading component of its own.
    by_chance += used.sum() / (2 * math.sqrt(people))
    return bool(agreement > max(by_chance * math.sqrt(2 * pairs), _LEAST_AGREEMENT * pairs))


def _is_from_routing(sample: Standardized, items: Flags, others: Flags) -> bool:
    """Whether the opposition comes from who was given which items, and hides an agreement.

    In an adaptive test, those who get both an easy and a hard item do better than the easy one's
    other takers, and worse than the hard one's. Means over each pair's own takers remove that.
    """
    if sample.is_answered is None:
        return False

    def by_pair(first: Any, second: Any) -> Floats:
        sums = first[:, np.flatnonzero(items)].T @ second
        return np.asarray(sums if isinstance(sums, np.ndarray) else sums.toarray())[:, others]

    scores, ones = sample.scores, sample.is_answered
    from_means = by_pair(scores, ones) * by_pair(ones, scores) / by_pair(ones, ones).clip(1)
    opposition = -by_pair(scores, scores).sum()
    return bool(-from_means.sum() - opposition > opposition / 2)
