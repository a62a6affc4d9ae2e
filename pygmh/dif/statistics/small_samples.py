"""How far a small sample can be trusted: each delta judged beside the test's other deltas.

The true deltas are taken as normal with mean μ and SD τ, which have flat priors. This is the
empirical Bayes idea of Zwick, Thayer and Lewis (1999), averaged over τ, whose estimate is often 0.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy

from pygmh._base.arrays import Flags, Floats
from pygmh.dif.statistics.base import Column, Columns, FinalTables, ItemStatistic
from pygmh.dif.statistics.screening import on_class_scale, two_sided_quantile

COLUMNS = (
    Column(
        "delta_bayes", "number", "`delta`, drawn towards the other items' as far as it is unsure"
    ),
    Column("chance_large", "pvalue", "the chance that the true delta is as large as class C's"),
    Column("chance_flag", "pvalue", "about the chance that the item is flagged if it has no DIF"),
)
FEWEST_ITEMS = 10

_TAU = np.linspace(0, 5, 201)[:, np.newaxis]


class Posterior(NamedTuple):
    """Given each τ, an item's true delta is normal. The arrays are indexed `[τ, item]`."""

    items: Flags
    weight_of_tau: Floats
    mean: Floats
    variance: Floats


def posterior(results: Mapping[str, Any]) -> Posterior | None:
    """Of the items with two scores, a class and a standard error, if there are enough of them."""
    delta, error = (np.asarray(results[name], float) for name in ("delta", "delta_se"))
    items = (np.asarray(results["categories"]) == 2) & (np.asarray(results["dif_class"]) != "")
    if (items := items & (error > 0)).sum() < FEWEST_ITEMS:
        return None
    delta, squared_error = delta[items], error[items] ** 2
    w = 1 / (_TAU**2 + squared_error)
    total = w.sum(axis=1, keepdims=True)
    m = (w @ delta)[:, np.newaxis] / total
    deviance = (w * (delta - m) ** 2 - np.log(w)).sum(axis=1) + np.log(total[:, 0])
    weight, k = np.exp((deviance.min() - deviance) / 2), _TAU**2 * w
    variance = k * squared_error + (1 - k) ** 2 / total
    return Posterior(items, weight / weight.sum(), m + k * (delta - m), variance)


def dif_sd(results: Mapping[str, Any]) -> float:
    """The SD of a comparison's true deltas, from its rows."""
    found = posterior(results)
    return math.nan if found is None else float(found.weight_of_tau @ _TAU[:, 0])


def compute(final: FinalTables) -> Columns:
    results, settings, found = final.results, final.settings, final.blank(COLUMNS)
    if (given_tau := posterior(results)) is not None:
        items, weight, mean, variance = given_tau
        ends = np.array([mean, -mean]) - settings.sizes_of_class_c[0]
        found["delta_bayes"][items] = weight @ mean
        found["chance_large"][items] = weight @ scipy.special.ndtr(ends / np.sqrt(variance)).sum(
            axis=0
        )
    # With no DIF, an item is flagged if its estimate passes both the test and the size of class B.
    scale = on_class_scale(results, settings)
    with np.errstate(divide="ignore", invalid="ignore"):
        # An infinite delta has no standard error, and passes any size.
        z = np.fmax(scale.is_tested * two_sided_quantile(settings.alpha), scale.b / scale.error)
    found["chance_flag"] = np.where(results["dif_class"] != "", 2 * scipy.special.ndtr(-z), np.nan)
    return found


# It reads only other columns, and those are design-based already.
STATISTIC = ItemStatistic("small_samples", COLUMNS, compute, lambda final, _: compute(final))
