"""The generalized statistic in exact fractions, and its sampled conditional distribution."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from pygmh.verify.second.statistics import quadratic_form, survival
from pygmh.verify.second.table.stored import Row, Side, Stratum, margin

SAMPLES = 4_000

Values = dict[int, tuple[int, Fraction]]
"""For each occupied level: the coordinate of G to which its people add, and how much each adds."""


def generalized(strata: Sequence[Stratum], rows: Side | None, columns: Side | None) -> Row:
    """A side that is None is nominal. The other is scored."""
    G, W = _moments(strata, rows, columns)
    keys = sorted(G)
    denominator = math.lcm(*{entry.denominator for entry in W.values()})
    matrix = [[int(W[x, y] * denominator) for y in keys] for x in keys]
    statistic, df = quadratic_form([G[x] for x in keys], matrix, denominator)
    test = {"statistic": statistic, "df": df, "pvalue": survival(statistic, df)}
    if len(keys) != 1 or not df:
        return test
    # A nominal side has lost its first coordinate, which is the one that z speaks of.
    is_reversed = (rows is None) != (columns is None)
    return test | {
        "z": math.copysign(math.sqrt(statistic), -G[keys[0]] if is_reversed else G[keys[0]])
    }


def sampled_pvalue(
    strata: Sequence[Stratum], rows: Side | None, columns: Side | None, statistic: float, df: int
) -> float:
    """The share of `SAMPLES` tables with these margins whose Q is at least the observed one."""
    G, W = _moments(strata, rows, columns)
    keys = [key for key in sorted(G) if W[key, key]]
    generator = np.random.default_rng(0)
    sums: dict[Any, Any] = defaultdict(lambda: np.zeros(SAMPLES))
    for stratum in strata:
        r, c = margin(stratum, 0), margin(stratum, 1)
        u, v, N = _values(r, rows), _values(c, columns), sum(r.values())
        unplaced = {j: np.full(SAMPLES, int(total)) for j, total in c.items()}
        for i in r:
            wanted, others = np.full(SAMPLES, int(r[i])), sum(unplaced.values())
            for j in c:
                others = others - unplaced[j]
                drawn = generator.hypergeometric(unplaced[j], others, wanted)
                unplaced[j], wanted = unplaced[j] - drawn, wanted - drawn
                deviation = drawn - float(r[i] * c[j] / N)
                sums[u[i][0], v[j][0]] += deviation * float(u[i][1] * v[j][1])
    covariance = np.array([[float(W[x, y]) for y in keys] for x in keys])
    scale = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    rotated = (np.array([sums[key] for key in keys]).T / scale) @ vectors[:, -df:]
    return float(((rotated**2 / values[-df:]).sum(axis=1) >= statistic * (1 - 1e-8) - 1e-9).mean())


def midranks(totals: dict[int, Fraction]) -> dict[int, Fraction]:
    ranks, below = {}, Fraction(0)
    for level, total in totals.items():
        ranks[level] = below + (total + 1) / 2
        below += total
    return ranks


def _moments(
    strata: Sequence[Stratum], rows: Side | None, columns: Side | None
) -> tuple[dict[Any, Fraction], dict[Any, Fraction]]:
    G: dict[Any, Fraction] = defaultdict(Fraction)
    W: dict[Any, Fraction] = defaultdict(Fraction)
    for stratum in strata:
        r, c = margin(stratum, 0), margin(stratum, 1)
        u, v, N = _values(r, rows), _values(c, columns), sum(r.values())
        (row_sums, row_spread), (column_sums, column_spread) = _sums(r, u), _sums(c, v)
        for (i, j), count in stratum.items():
            G[u[i][0], v[j][0]] += count * u[i][1] * v[j][1]
        for x, y in product(row_sums, column_sums):
            G[x, y] -= row_sums[x] * column_sums[y] / N
        for (x, other_x), (y, other_y) in product(row_spread, column_spread):
            both = row_spread[x, other_x] * column_spread[y, other_y]
            W[(x, y), (other_x, other_y)] += both / (N - 1)
    # A nominal side's coordinates sum to zero, so its first one says nothing more.
    first_row, first_column = (min((key[side] for key in G), default=0) for side in (0, 1))
    kept = {
        (x, y): total
        for (x, y), total in G.items()
        if (rows or x != first_row) and (columns or y != first_column)
    }
    return kept, W


def _sums(
    totals: dict[int, Fraction], values: Values
) -> tuple[dict[int, Fraction], dict[tuple[int, int], Fraction]]:
    """Each coordinate's sum over the people, and the sums of products about the means."""
    sums: dict[int, Fraction] = defaultdict(Fraction)
    squares: dict[int, Fraction] = defaultdict(Fraction)
    for level, (coordinate, value) in values.items():
        sums[coordinate] += totals[level] * value
        squares[coordinate] += totals[level] * value**2
    N = sum(totals.values())
    spread = {(x, y): -sums[x] * sums[y] / N for x, y in product(sums, sums)}
    return sums, spread | {(x, x): spread[x, x] + squares[x] for x in sums}


def _values(totals: dict[int, Fraction], side: Side | None) -> Values:
    if side is None:
        return {level: (level, Fraction(1)) for level in totals}
    N = sum(totals.values())
    divisors = {"rank": 1, "ridit": N, "modridit": N + 1}
    if side.kind in divisors:
        return {level: (0, rank / divisors[side.kind]) for level, rank in midranks(totals).items()}
    scores = _logrank(totals, side) if side.kind in ("logrank", "logrank_ties") else side.scores
    assert scores is not None
    return {level: (0, Fraction(scores[level])) for level in totals}


def _logrank(occupied: dict[int, Fraction], side: Side) -> list[float]:
    totals = [float(occupied.get(level, 0)) for level in range(len(side.labels))]
    padded = totals if totals[-1] else [total + 0.5 for total in totals]
    scores, score, at_risk = [], 1.0, sum(padded)
    for total in padded:
        score, at_risk = score - total / at_risk, at_risk - total
        scores.append(score)
    if side.kind == "logrank":
        return scores
    tied = defaultdict(list)
    for total, score in zip(totals, scores, strict=True):
        tied[total].append(score)
    means = {total: sum(each) / len(each) for total, each in tied.items()}
    return [means[total] for total in totals]
