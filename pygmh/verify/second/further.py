"""The twin of each `ItemStatistic`: its columns worked again, from one item's table at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from pygmh.verify.second import decisions
from pygmh.verify.second.decisions import Rules
from pygmh.verify.second.statistics import (
    Row,
    Stratum,
    Table,
    Whole,
    generalized,
    screening_row,
    survival,
    total,
)
from pygmh.verify.weighted.statistics import WeightedTable, wald_pvalue

NOT_IN_R: tuple[str, ...] = ()
"""The statistics that `reproduce.R` lacks on purpose. `verify --r` names them as not checked."""


@dataclass(frozen=True, eq=False)
class Item:
    table: Table
    """Its final strata, all of which hold both groups, in order of block and matching score."""
    block: Whole
    matching_score: Whole
    """As `ItemTables.score` has it."""
    totals: Stratum
    row: Row
    """Its results so far, which each twin adds to."""
    weights: WeightedTable | None = None
    """Under a sampling design. It has a column for each score that occurs."""

    @property
    def scores(self) -> Whole:
        return np.flatnonzero(self.totals.any(axis=0))

    @property
    def is_testable(self) -> bool:
        return len(self.scores) > 1 and len(self.table) > 0


Twin: TypeAlias = Callable[[Sequence[Item], Rules], list[Row]]


def each_item(twin: Callable[[Item, Rules], Row]) -> Twin:
    return lambda items, rules: [twin(item, rules) for item in items]


def association(item: Item, rules: Rules) -> Row:
    if item.weights is not None:
        general = item.weights.test(None, None) if item.is_testable else (math.nan, 0, math.nan)
        logrank = (math.nan, 0, math.nan)
    else:
        general = logrank = generalized(item.table, item.totals, "general")
        if len(item.scores) > 2:  # With two scores, the test is the same.
            logrank = generalized(item.table, item.totals, "logrank")
    names = ("q_general", "df_general", "p_general", "q_logrank", "p_logrank")
    return dict(zip(names, (*general, logrank[0], logrank[2]), strict=True))


def crossing(item: Item, rules: Rules) -> Row:
    names = "q_crossing p_crossing delta_low delta_high effect_low effect_high".split()
    row = dict.fromkeys(names, math.nan)
    if (item.table.any(axis=1).sum(axis=1) > 1).sum() < 2:
        return row
    found = _crossing_of_people(item) if item.weights is None else _crossing_of_weights(item)
    if found is None:
        return row
    row["q_crossing"], row["p_crossing"], is_low = found
    halves = {"low": is_low, "high": ~is_low}
    if min(item.table[x].sum(axis=(0, 2)).min() for x in halves.values()) < 10:
        return row
    for name, strata in halves.items():
        if item.weights is None:
            half = screening_row(item.table[strata], item.totals)
            row[f"delta_{name}"], row[f"effect_{name}"] = half["delta"], half["effect_size"]
            continue
        odds_ratio, smd = item.weights.estimates_within(strata, item.scores.astype(float))
        row[f"delta_{name}"] = -2.35 * math.log(odds_ratio) if odds_ratio else math.inf
        row[f"effect_{name}"] = smd / item.row["standard_deviation"]
    return row


def _places(sizes: Whole, block: Whole) -> tuple[Whole, Whole]:
    """Each stratum's place in its block, as a numerator and a denominator."""
    over, under = np.zeros_like(sizes), np.zeros_like(sizes)
    for strata in np.split(np.arange(len(block)), np.flatnonzero(np.diff(block)) + 1):
        over[strata] = 2 * np.cumsum(sizes[strata]) - sizes[strata]
        under[strata] = 2 * sizes[strata].sum()
    return over, under


def _crossing_of_people(item: Item) -> tuple[float, float, Whole] | None:
    """The square of the slope of g on u, multiplied out into five sums over the strata."""
    cells, scores = item.table.astype(object), np.arange(item.table.shape[2], dtype=object)
    (n_R, n_F), (sum_R, sum_F) = cells.sum(axis=2).T, (cells @ scores).T
    N = n_R + n_F
    g = n_R * sum_F - n_F * sum_R
    v = n_R * n_F * (N * (cells.sum(axis=1) @ scores**2) - (sum_R + sum_F) ** 2)
    over, under = _places(N, item.block)
    common = math.lcm(*set(under))
    u = over * (common // under)
    V0, V1, V2 = (total(v * u**power, N * N * (N - 1)) for power in range(3))
    mean: Fraction = V1 / V0
    if mean * V1 == V2:
        return None
    q = float((total(g * u, N) - mean * total(g, N)) ** 2 / (V2 - mean * V1))
    return q, survival(q, 1), (u * mean.denominator < mean.numerator).astype(bool)


def _crossing_of_weights(item: Item) -> tuple[float, float, Whole] | None:
    assert item.weights is not None
    cells, scores = item.weights.cells(len(item.table)), item.scores.astype(float)
    sizes, shares = cells.sum(axis=2), cells.sum(axis=1) / cells.sum(axis=(1, 2))[:, np.newaxis]
    # Half the mean squared distance between two people's scores is their variance.
    variance = np.einsum("hi,hj,ij->h", shares, shares, np.subtract.outer(scores, scores) ** 2) / 2
    u = np.divide(*_places(sizes.sum(axis=1), item.block))
    u = u - np.average(u, weights=variance / (1 / sizes).sum(axis=1))
    u[abs(u) <= 1e-12] = 0
    if not (u * variance).any():
        return None
    q, _, p = item.weights.test(None, scores, u)
    return q, p, u < 0


def shape(item: Item, rules: Rules) -> Row:
    row = dict.fromkeys(("q_shape", "p_shape", "share_gap"), math.nan)
    if len(item.scores) < 3 or not len(item.table):
        return row
    cells = item.table if item.weights is None else item.weights.cells(len(item.table))
    sizes = cells.sum(axis=2, keepdims=True)
    differences = cells[:, 1] / sizes[:, 1] - cells[:, 0] / sizes[:, 0]
    row["share_gap"] = float(abs(np.average(differences, 0, sizes[:, 1, 0])).max())
    if (df := item.row["df_general"] - 1) > 0:
        row["q_shape"] = q = max(item.row["q_general"] - item.row["statistic"], 0.0)
        row["p_shape"] = (
            wald_pvalue(q, df, item.weights.units.df) if item.weights else survival(q, df)
        )
    return row


def pattern(item: Item, rules: Rules) -> Row:
    row, found = item.row, ""
    if row["dif_class"] == "A" and row["p_crossing"] < 0.01:
        found = "crossing" * (
            abs(row["delta_low"] - row["delta_high"]) >= decisions.size_of_class_c("delta", rules)
        )
    if row["dif_class"] == "AA":
        apart = abs(row["effect_low"] - row["effect_high"])
        if row["p_crossing"] < 0.01 and apart > decisions.size_of_class_c("effect_size", rules):
            found = "crossing"
        elif row["p_shape"] < 0.01 and row["share_gap"] >= 0.1:
            found = "shape"
    return {"pattern": found}


def small_samples(items: Sequence[Item], rules: Rules) -> list[Row]:
    rows = [item.row for item in items]
    found = [
        {"delta_bayes": math.nan, "chance_large": math.nan, "chance_flag": _chance_flag(row, rules)}
        for row in rows
    ]
    chosen, fits = _fits_by_tau(rows)
    large, erfc = decisions.size_of_class_c("delta", rules), np.vectorize(math.erfc)
    for position in chosen:
        delta, square = rows[position]["delta"], rows[position]["delta_se"] ** 2
        weight, tau, centre, variance_of_centre = fits
        own = tau**2 / (tau**2 + square)
        mean = own * delta + (1 - own) * centre
        spread = np.sqrt(2 * (own * square + (1 - own) ** 2 * variance_of_centre))
        beyond = (erfc((large - mean) / spread) + erfc((large + mean) / spread)) / 2
        found[position] |= {
            "delta_bayes": float(weight @ mean),
            "chance_large": float(weight @ beyond),
        }
    return found


def dif_sd(rows: Sequence[Row]) -> float:
    chosen, fits = _fits_by_tau(rows)
    return float(fits[0] @ fits[1]) if chosen else math.nan


def _fits_by_tau(rows: Sequence[Row]) -> tuple[list[int], Whole]:
    """The items that count, and for each τ its weight, itself, and the mean and variance of μ."""
    chosen = [
        position
        for position, row in enumerate(rows)
        if row["categories"] == 2 and row["dif_class"] and row["delta_se"] > 0
    ]
    if len(chosen) < 10:
        return [], np.empty(0)
    deltas, errors = np.array([(rows[x]["delta"], rows[x]["delta_se"]) for x in chosen]).T
    fits = []
    for tau in np.arange(201) / 40:
        variances = errors**2 + tau**2
        precision = (1 / variances).sum()
        centre = (deltas / variances).sum() / precision
        misfit = ((deltas - centre) ** 2 / variances + np.log(variances)).sum()
        fits.append((-(misfit + math.log(precision)) / 2, tau, centre, 1 / precision))
    logarithms, *others = np.transpose(fits)
    return chosen, np.array([np.exp(logarithms - np.logaddexp.reduce(logarithms)), *others])


def _chance_flag(row: Row, rules: Rules) -> float:
    if not row["dif_class"]:
        return math.nan
    rule, _, error, b, _ = decisions.measured(row, rules)
    z = 0 if rule["test"] == "none" else round(NormalDist().inv_cdf(1 - rules["alpha"] / 2), 3)
    needed = 0 if math.isnan(error) else b / error if error else math.inf
    return math.erfc(max(z, needed) / 2**0.5)


TWINS: dict[str, Twin] = {
    "association": each_item(association),
    "crossing": each_item(crossing),
    "shape": each_item(shape),
    "pattern": each_item(pattern),
    "small_samples": small_samples,
}
"""In the order in which they are worked."""
WEIGHTED_TWINS = frozenset({"association", "crossing", "shape", "pattern", "small_samples"})
"""Those that know a sampling design. Any other statistic must be blank under one."""
