"""Replicate weights, each stratum's terms of a statistic, and the one variance function.

Cells are indexed `[row, column, stratum]`. A stratum in which fewer than two rows have weight adds
nothing, and each formula is written so that such a term is exactly zero.

Every statistic here is a function of sums over strata, and a stratum's terms depend on its own
cells alone. So a replicate that changes few strata costs only those strata.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers, compact, ratio
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.survey.checks import Column

Terms: TypeAlias = Callable[[Floats], Floats]
"""From cells to what each stratum adds to the sums, indexed `[term, stratum]`."""


def contrasts(cells: Floats, rows: Floats, columns: Floats) -> Floats:
    """G_h = (C ⊗ R)(n - m), for the contrasts R of the rows and C of the columns."""
    row_totals, column_totals = cells.sum(axis=1), cells.sum(axis=0)
    N = row_totals.sum(axis=0)
    departures = (cells * N - row_totals[:, np.newaxis] * column_totals) * _inverse(N)
    G_h = np.tensordot(columns, np.tensordot(rows, departures, axes=1), axes=(1, 1))
    return G_h.reshape(len(columns) * len(rows), len(N))


def odds_ratio(cells: Floats) -> Floats:
    """Σ a d / N and Σ b c / N of 2 x 2 tables."""
    (a, b), (c, d) = cells
    return np.asarray(np.array([a * d, b * c]) * _inverse(a + b + c + d))


def risk_ratio(cells: Floats) -> Floats:
    """Σ a n_2 / N and Σ c n_1 / N."""
    (a, b), (c, d) = cells
    return np.asarray(np.array([a * (c + d), c * (a + b)]) * _inverse(a + b + c + d))


def risk_difference(cells: Floats) -> Floats:
    """Σ (a d - b c) / N and Σ n_1 n_2 / N."""
    (a, b), (c, d) = cells
    return np.asarray(np.array([a * d - b * c, (a + b) * (c + d)]) * _inverse(a + b + c + d))


def two_groups(cells: Floats, scores: Floats) -> Floats:
    """The terms of DIF between a reference and a focal row, whose columns rise in `scores`.

    They are the numerator and denominator of Liu and Agresti's odds ratio, which is Mantel and
    Haenszel's for two columns; those of the standardized mean difference; and the reference row's
    departure in each column. Of two columns, the second's says all.
    """
    reference, focal = cells
    n_reference, n_focal = cells.sum(axis=1)
    per_weight = _inverse(n_reference + n_focal)
    if len(scores) == 2:  # Most items, for which the sums over cuts and columns have one term.
        higher, lower = reference[1] * focal[0], reference[0] * focal[1]
        excess = (higher - lower)[np.newaxis]
        gap = (scores[0] - scores[1]) * excess[0]
    else:
        cuts = range(1, len(scores))
        higher = sum(reference[cut:].sum(axis=0) * focal[:cut].sum(axis=0) for cut in cuts)
        lower = sum(reference[:cut].sum(axis=0) * focal[cut:].sum(axis=0) for cut in cuts)
        excess = n_focal * reference - n_reference * focal
        gap = (scores[0] - scores) @ excess
    terms = np.empty((4 + len(excess), len(per_weight)))
    np.multiply(higher, per_weight, out=terms[0])
    np.multiply(lower, per_weight, out=terms[1])
    np.multiply(gap, _inverse(n_reference), out=terms[2])
    np.multiply(n_focal, n_reference > 0, out=terms[3])
    np.multiply(excess, per_weight, out=terms[4:])
    return terms


def _inverse(totals: Floats) -> Floats:
    """1 / total, where an empty stratum gets any finite number: its terms are zero already."""
    return 1 / np.maximum(totals, 1e-300)


Estimator: TypeAlias = Callable[[Floats], Floats]
"""From sums `[term, ...]` to estimates `[...]`, or to vectors of them `[component, ...]`."""

_RANK_TOLERANCE = 1e-11
# A standard deviation below this share of a table's weight is what rounding leaves of zero.
_VARIANCE_ROUNDING = 1e-12


class WaldTests(NamedTuple):
    statistic: Floats
    df: Integers
    """The rank of W. It is 0 for an undefined test."""
    pvalue: Floats


@dataclass(frozen=True, eq=False)
class Replicated:
    """Sums over the strata of several tables, in the full sample and in each replicate."""

    full: Floats
    """Indexed `[term, table]`."""
    replicates: Floats
    """Indexed `[term, entry]`. An entry is a replicate of one table, or several that are alike."""
    table: Integers
    """Each entry's table."""
    scale: Floats
    """Each entry's c, times the number of replicates that it stands for."""

    def covariance(self, estimator: Estimator) -> Floats:
        """Indexed `[table, component, component]`. It is NaN if any replicate's estimate is."""
        estimates = np.atleast_2d(estimator(self.full))
        estimates, replicates = _finite(estimates), _finite(estimator(self.replicates))
        distances = (replicates - estimates[:, self.table]) * np.sqrt(self.scale)
        components, tables = estimates.shape
        if components == 1:
            squares = np.bincount(self.table, distances[0] ** 2, tables)
            return np.where(np.isnan(estimates[0]), np.nan, squares).reshape(tables, 1, 1)
        order = np.argsort(self.table, kind="stable")
        ends = np.cumsum(np.bincount(self.table, minlength=tables))
        by_table = np.split(distances[:, order], ends[:-1], axis=1)
        return np.array([distance @ distance.T for distance in by_table])

    def standard_error(self, estimator: Estimator) -> Floats:
        """Of a logarithm, or of a difference of risks or scores. Rounding error counts as 0."""
        error = np.sqrt(self.covariance(estimator)[:, 0, 0])
        return np.where(error < _VARIANCE_ROUNDING, 0, error)

    def test(self, contrasts: Estimator, weight: Floats, design_df: int) -> WaldTests:
        """Test that G = `contrasts(sums)` is zero, in tables that have this much `weight`."""
        G = np.atleast_2d(contrasts(self.full)).T
        return wald_tests(G, self.covariance(contrasts), weight, design_df)


def quotient(sums: Floats) -> Floats:
    return ratio(sums[0], sums[1])


def logarithm_of_quotient(sums: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(quotient(sums))


def wald_tests(G: Floats, W: Floats, weight: Floats, design_df: int) -> WaldTests:
    """Q = G' W⁻ G on k = rank(W), with Q (df - k + 1) / (df k) referred to F(k, df - k + 1).

    The first axis is the table. Each entry of G must be a contrast with coefficients near 1.
    """
    deviation = np.sqrt(np.diagonal(W, axis1=1, axis2=2))
    # On a unit diagonal, a rare category counts toward the rank as much as a common one.
    unit = np.where(deviation > _VARIANCE_ROUNDING * weight[:, np.newaxis], ratio(1, deviation), 0)
    eigenvalues, eigenvectors = np.linalg.eigh(W * unit[:, :, np.newaxis] * unit[:, np.newaxis])
    in_range = eigenvalues > _RANK_TOLERANCE
    k = in_range.sum(axis=1)
    along = np.einsum("ti,tij->tj", G * unit, eigenvectors)
    Q = np.where(k > 0, (along**2 / np.where(in_range, eigenvalues, np.inf)).sum(axis=1), np.nan)
    return WaldTests(Q, k, wald_pvalue(Q, k, design_df))


def wald_pvalue(Q: Floats, k: Integers, design_df: int) -> Floats:
    """F's upper tail as a beta function of Q, which keeps its digits with a million df."""
    return np.asarray(scipy.special.betaincc(k / 2, (design_df - k + 1) / 2, Q / (design_df + Q)))


def _finite(estimates: Floats) -> Floats:
    return np.where(np.isfinite(estimates), estimates, np.nan)


REPLICATE_ENTRIES = 200_000_000

_CELLS_AT_ONCE = 100_000  # They stay in the processor's cache.
_CELLS_IN_MEMORY = 10_000_000
# A sum that falls to this share of the full sample's is what rounding leaves of zero.
_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class PeopleInCells:
    """People in the cells of tables that are laid end to end. A person is in a table once."""

    person: Integers
    """Each entry's position in the design."""
    cell: Integers
    """row * columns + column."""
    stratum: Integers
    """Numbered through all the tables."""
    shape: tuple[int, int]
    sizes: Integers
    """The number of strata in each table."""
    factors: Floats | None = None
    """What each stratum's terms are multiplied by, in the full sample and in every replicate."""

    def with_factors(self, factors: Floats) -> "PeopleInCells":
        return replace(self, factors=factors)

    def factored(self, terms: Floats, strata: Integers | slice = slice(None)) -> Floats:
        """`terms` is indexed `[term, stratum]`, for these strata."""
        return terms if self.factors is None else terms * self.factors[strata]

    @cached_property
    def table_of_stratum(self) -> Integers:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def cells(self, weights: Floats) -> Floats:
        """The sums of the people's weights, indexed `[row, column, stratum]`."""
        return _tabulate(
            self.shape, self.cell, self.stratum, int(self.sizes.sum()), weights[self.person]
        )

    def total(self, terms: Floats) -> Floats:
        """Sum `[term, stratum]` over each table's strata."""
        return _sum_by(self.table_of_stratum, terms, len(self.sizes))


@dataclass(frozen=True, eq=False)
class ReplicateWeights:
    """Replicates that a survey supplies, each as a whole set of weights."""

    weights: Floats
    replicates: Floats
    """Indexed `[person, replicate]`."""
    scale: float

    def of(self, people: Flags | Integers) -> "ReplicateWeights":
        return replace(self, weights=self.weights[people], replicates=self.replicates[people])

    def replicated(self, placed: PeopleInCells, terms: Terms) -> Replicated:
        from scipy.sparse import csr_array

        (rows, columns), (people, count) = placed.shape, self.replicates.shape
        full = placed.total(placed.factored(terms(placed.cells(self.weights))))
        strata, tables = len(placed.table_of_stratum), len(placed.sizes)
        _enforce_entries(full.size * count)
        size = rows * columns * strata
        where = (placed.cell * strata + placed.stratum, placed.person)
        members = csr_array((np.ones(len(placed.cell)), where), shape=(size, people))
        sums = np.zeros((len(full), tables, count))
        for some in _slices(count, _CELLS_IN_MEMORY // max(size, 1)):
            width = some.stop - some.start
            cells = (members @ self.replicates[:, some]).reshape(rows, columns, strata, width)
            for part in _slices(strata, _CELLS_AT_ONCE // (rows * columns * width)):
                added = terms(cells[:, :, part].reshape(rows, columns, -1))
                added = placed.factored(added, np.arange(part.start, part.stop).repeat(width))
                table, starts = np.unique(placed.table_of_stratum[part], return_index=True)
                by_stratum = added.reshape(len(full), part.stop - part.start, width)
                sums[:, table, some] += np.add.reduceat(by_stratum, starts, axis=1)
        table = np.repeat(np.arange(tables), count)
        return Replicated(full, sums.reshape(len(full), -1), table, np.full(len(table), self.scale))


@dataclass(frozen=True, eq=False)
class Jackknife:
    """Each replicate drops one unit, and scales the rest of its design stratum by n / (n - 1).

    A zone is a design stratum whose two units are its halves.
    """

    weights: Floats
    unit: Integers
    """Each person's unit."""
    design_stratum: Integers
    """Each unit's design stratum."""
    is_dropped: Flags
    """Whether each unit has a replicate that drops it."""
    scale: Floats
    """Each design stratum's c."""

    def of(self, people: Flags | Integers) -> "Jackknife":
        return replace(self, weights=self.weights[people], unit=self.unit[people])

    @cached_property
    def _factor(self) -> Floats:
        units = np.bincount(self.design_stratum)
        return np.asarray(units / (units - 1))

    @cached_property
    def _replicates(self) -> Integers:
        return np.bincount(self.design_stratum[self.is_dropped], minlength=len(self.scale))

    def replicated(self, placed: PeopleInCells, terms: Terms) -> Replicated:
        """In two steps: scale a whole design stratum, and then take one unit out of it."""
        design_strata, units = len(self.scale), len(self.design_stratum)
        weight, unit = self.weights[placed.person], self.unit[placed.person]
        cells = placed.cells(self.weights)
        original = placed.factored(terms(cells))
        full = placed.total(original)

        # A slab is the part of a table's stratum that lies in one design stratum.
        slabs, slab = compact(placed.stratum * design_strata + self.design_stratum[unit])
        stratum, design_stratum = np.divmod(slabs, design_strata)
        _enforce_entries(len(slabs) * placed.shape[0] * placed.shape[1])
        inside = _tabulate(placed.shape, placed.cell, slab, len(slabs), weight)
        outside, factor = cells[:, :, stratum] - inside, self._factor[design_stratum]
        scaled = placed.factored(terms(outside + factor * inside), stratum)
        # The replicates of a design stratum whose units are not in a table all give it these sums.
        families, family = compact(
            placed.table_of_stratum[stratum] * design_strata + design_stratum
        )
        family_table, family_stratum = np.divmod(families, design_strata)
        shared = _sum_by(family, scaled - original[:, stratum], len(families))

        dropped = self.is_dropped[unit]
        slab, unit, cell, weight = (
            slab[dropped],
            unit[dropped],
            placed.cell[dropped],
            weight[dropped],
        )
        keys, entry = compact(family_table[family[slab]] * units + unit)
        _enforce_entries(len(keys) * len(full))
        entry_family = np.empty(len(keys), np.intp)
        entry_family[entry] = family[slab]
        changes = shared[:, entry_family]
        for entries, at, held in _holdings(placed.shape, entry, slab, cell, weight):
            # Subtracted in this order, a cell that the unit held alone is exactly zero.
            left = outside.take(at, axis=2) + factor[at] * (inside.take(at, axis=2) - held)
            first, after = entries[0], entries[-1] + 1
            change = placed.factored(terms(left), stratum[at]) - scaled.take(at, axis=1)
            changes[:, first:after] += _sum_by(entries - first, change, after - first)

        present = np.bincount(entry_family, minlength=len(families))
        absent = self._replicates[family_stratum] - present
        others = np.flatnonzero(absent)
        of_family = np.concatenate([entry_family, others])
        table = family_table[of_family]
        sums = full[:, table] + np.hstack([changes, shared[:, others]])
        sums[np.abs(sums) < _ROUNDING * np.abs(full)[:, table]] = 0
        repeats = np.concatenate([np.ones(len(keys)), absent[others]])
        return Replicated(full, sums, table, self.scale[family_stratum][of_family] * repeats)


def _holdings(
    shape: tuple[int, int], entry: Integers, slab: Integers, cell: Integers, weight: Floats
) -> Iterator[tuple[Integers, Integers, Floats]]:
    """What each dropped unit holds of each slab: its entry, the slab and the cells, in parts."""
    slabs = int(slab.max(initial=0)) + 1
    keys = entry * slabs + slab
    order = np.argsort(keys, kind="stable")
    keys, cell, weight = keys[order], cell[order], weight[order]
    bounds = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
    for part in _slices(len(bounds) - 1, _CELLS_AT_ONCE // (shape[0] * shape[1])):
        people = np.diff(bounds[part.start : part.stop + 1])
        within = slice(bounds[part.start], bounds[part.stop])
        holding = np.repeat(np.arange(len(people)), people)
        entries, at = np.divmod(keys[bounds[part]], slabs)
        yield entries, at, _tabulate(shape, cell[within], holding, len(people), weight[within])


def _tabulate(
    shape: tuple[int, int], cell: Integers, layer: Integers, layers: int, weight: Floats
) -> Floats:
    sums = np.bincount(cell * layers + layer, weight, shape[0] * shape[1] * layers)
    return sums.astype(np.float64, copy=False).reshape(*shape, layers)


def _sum_by(keys: Integers, terms: Floats, size: int) -> Floats:
    sums = [np.bincount(keys, term, size) for term in terms]
    return np.array(sums, dtype=np.float64).reshape(len(terms), size)


def _slices(size: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def _enforce_entries(entries: int) -> None:
    what = "The replicates of a table have too many entries"
    limits.enforce(entries, REPLICATE_ENTRIES, what, "Merge levels of its rows or columns.")


def jackknife_of_zones(weights: Floats, zone: Column, half: Column, is_full: bool) -> Jackknife:
    is_sampled, halves = weights > 0, half.numbers()
    zones = zone.levels(is_sampled, "zone")
    remedy = "If the halves are coded 1 and 2, subtract 1, or give the column as `psu` and the "
    remedy += "zones as `design_strata`."
    half.refuse(is_sampled & (halves != 0) & (halves != 1), "be 0 or 1 for everyone", remedy)
    unit = 2 * zones.codes + halves[is_sampled].astype(np.intp)
    count = len(zones.labels)
    # A zone may have lost a half, such as a school that did not take part. Most cannot have.
    if 2 * (is_whole := np.bincount(np.unique(unit) // 2) == 2).sum() <= count:
        raise InputError(
            f"{half.name!r} has both halves in only {is_whole.sum():,} of the {count:,} zones of "
            f"{zone.name!r}. Are they the right columns?"
        )
    return Jackknife(
        weights,
        _for_everyone(unit, weights),
        design_stratum=np.repeat(np.arange(count), 2),
        is_dropped=np.tile([True, is_full], count),
        scale=np.full(count, 0.5 if is_full else 1.0),
    )


def jackknife_of_clusters(weights: Floats, psu: Column, strata: Column | None) -> Jackknife:
    units = psu.levels(weights > 0, "unit")
    if strata is None:
        if len(units.labels) < 2:
            raise InputError(f"{psu.name!r} has one unit, and a variance needs at least two.")
        return _dropping_each(weights, units.codes, np.zeros(len(units.labels), np.intp))
    # Surveys number their units afresh in each stratum, so a unit is a pair of the two.
    found = strata.levels(weights > 0, "design stratum")
    pairs, unit = compact(found.codes * len(units.labels) + units.codes)
    design_stratum = pairs // len(units.labels)
    if len(lonely := np.flatnonzero(np.bincount(design_stratum) == 1)):
        labels = [spelling(found.labels[index]) for index in lonely]
        raise InputError(
            f"A design stratum needs two units of {psu.name!r} for its variance, but there is only "
            f"one where {strata.name!r} is {text.listing(labels, 'or')}. Use the survey's whole "
            "file, or merge each such stratum with a similar one and keep their units apart."
        )
    return _dropping_each(weights, unit, design_stratum)


def jackknife_of_people(weights: Floats, name: str) -> Jackknife:
    people = np.count_nonzero(weights)
    if people < 2:
        raise InputError(f"Only one person has a weight above 0 in {name!r}.")
    return _dropping_each(weights, np.arange(people), np.zeros(people, np.intp))


def _dropping_each(weights: Floats, unit: Integers, design_stratum: Integers) -> Jackknife:
    units = np.bincount(design_stratum)
    is_dropped = np.ones(len(design_stratum), bool)
    return Jackknife(
        weights, _for_everyone(unit, weights), design_stratum, is_dropped, (units - 1) / units
    )


def _for_everyone(unit: Integers, weights: Floats) -> Integers:
    """People without weight are in no table, so any unit will do for them."""
    units = np.zeros(len(weights), np.intp)
    units[weights > 0] = unit
    return units
