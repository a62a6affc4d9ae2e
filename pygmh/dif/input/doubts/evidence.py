"""The item analysis that the questions rest on, and that `inspect_items` shows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh.dif.input.responses import Responses
from pygmh.dif.tabulate.item_tables import lowest_and_highest
from pygmh.dif.tabulate.layouts import DenseResponses

FEWEST_ANSWERS = 30
"""Fewer answers than this are no evidence of anything."""

_MOST_CELLS = 20_000_000
_SMALL_PRODUCT = 4_000_000
_POWER_STEPS = 20
_GOLDEN_RATIO = 0.6180339887


class Component(NamedTuple):
    """The leading principal component of some items."""

    eigenvalue: float
    loadings: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """Some people's scores, with one entry for each cell that has a score."""

    person: Integers
    item: Integers
    code: Integers
    people: Integers
    """Their positions in the data."""
    items: int

    @classmethod
    def of(cls, responses: Responses, people: int, given: int, answers: int = 10**9) -> Self:
        """Enough people, from all over the data, for the items to have about so many `answers`.

        `given` is the number of scores in the data. No more people are taken than memory allows.
        """
        if not isinstance(responses, DenseResponses):
            rows = _spread(answers * people * responses.items // max(given, 1), people)
            listed = responses.of(np.isin(np.arange(people), rows))
            kept = listed.codes >= 0
            cells = listed.person[kept], listed.item[kept], listed.codes[kept].astype(np.intp)
            return cls(*cells, rows, listed.items)
        items = responses.codes.shape[1]
        rows = _spread(min(answers * people * items // max(given, 1), _MOST_CELLS // items), people)
        codes = responses.codes[rows]
        is_given = codes >= 0
        person, item = np.nonzero(is_given)
        return cls(person, item, codes[is_given].astype(np.intp), rows, items)

    def only(self, cells: Flags) -> Self:
        return replace(
            self, person=self.person[cells], item=self.item[cells], code=self.code[cells]
        )

    def by_item(self, of_cell: Any) -> Floats:
        return np.bincount(self.item, of_cell, self.items).astype(np.float64)

    def by_person(self, of_cell: Any) -> Floats:
        return np.bincount(self.person, of_cell, len(self.people)).astype(np.float64)

    def by_score(self, of_cell: Any = None) -> Floats:
        """Sums, or else counts, indexed `[item, code]`."""
        width = int(self.code.max(initial=0)) + 1
        sums = np.bincount(self.item * width + self.code, of_cell, self.items * width)
        return sums.reshape(self.items, width).astype(np.float64)

    @cached_property
    def counts(self) -> Floats:
        return self.by_score()

    @cached_property
    def answers(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def categories(self) -> Integers:
        return np.asarray(np.count_nonzero(self.counts, axis=1))

    @cached_property
    def ends(self) -> tuple[Integers, Integers]:
        """Each item's lowest and highest code."""
        return lowest_and_highest(self.counts > 0)

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.counts @ np.arange(self.counts.shape[1]) / self.answers.clip(1))

    @cached_property
    def deviations(self) -> Floats:
        """Of each cell from its item's mean."""
        return np.asarray(self.code - self.means[self.item])

    def matrix(self, of_cell: Any) -> Any:
        """People x items, with 0 for a blank: an array, or a sparse one if most are blank."""
        shape = len(self.people), self.items
        if 8 * len(self.item) < shape[0] * shape[1]:
            return scipy.sparse.csr_array((of_cell * 1.0, (self.person, self.item)), shape)
        matrix = np.zeros(shape, np.float32)
        matrix[self.person, self.item] = of_cell
        return matrix

    @cached_property
    def _lengths(self) -> Floats:
        """The root of each item's sum of squared deviations."""
        squares = (np.arange(self.counts.shape[1]) - self.means[:, np.newaxis]) ** 2
        return np.asarray(np.sqrt((self.counts * squares).sum(axis=1)))

    @cached_property
    def correlations(self) -> Any:
        """Of every two items. A blank stands at its item's mean, and so adds nothing."""
        scores = self.matrix(
            self.deviations / np.where(self._lengths > 0, self._lengths, 1)[self.item]
        )
        # A small product would spend far longer on starting threads, if the machine is busy.
        is_small = isinstance(scores, np.ndarray) and scores.size * self.items < _SMALL_PRODUCT
        return np.einsum("pi,pj->ij", scores, scores) if is_small else scores.T @ scores

    def item_rest_correlations(self, signs: Any) -> Floats:
        """A quick form, from the `correlations`. Blanks draw it towards 0."""
        weights = signs * self._lengths
        with_total = self.correlations @ weights
        rest_variance = weights @ with_total - 2 * weights * with_total + weights**2
        return ratio(with_total - weights, np.sqrt(rest_variance.clip(0)))

    def component(self, signs: Any) -> Component:
        """Of the items whose sign is not 0, by the power method.

        Starting near equal loadings and stopping early keeps the signs of booklets or forms that
        share few items or none. The exact component would dwell on one of them.
        """
        # Equal loadings are themselves a component of a scale whose two sides mirror each other.
        loadings, eigenvalue = np.abs(signs) * np.linspace(1, 1.1, self.items), 0.0
        for _ in range(_POWER_STEPS):
            loadings /= np.linalg.norm(loadings) or 1
            product = signs * (self.correlations @ (signs * loadings))
            loadings, eigenvalue = product, float(loadings @ product)
        return Component(eigenvalue, loadings)

    def eigenvalue_of_noise(self, items: Flags) -> float:
        """About the largest that unrelated items would reach (Marchenko and Pastur's edge)."""
        answers = self.answers[items]
        margin = 3 / np.sqrt(answers.mean()) * (1 - 2 / max(len(answers), 2))
        return float((1 + np.sqrt(len(answers) / len(self.people))) ** 2 + margin)

    def rest(self, signs: Any, counted: Flags | None = None) -> Floats:
        """For each cell, its person's score on the rest of the test, less the mean of that score.

        It is prorated over the items that the person answered, and is NaN if there is no other.
        Each item enters with its sign, and only through the `counted` cells.
        """
        own, own_points, points = self._parts(signs, counted)
        others = self.by_person(own)[self.person] - own
        answered = self.by_person(own_points)[self.person] - own_points
        return _prorated(others, answered, points.sum() - points[self.item])

    def rest_by_item(self, signs: Any) -> Iterator[Floats]:
        """The same for every person, item by item, whether or not they have a score on the item."""
        own, own_points, points = self._parts(signs, None)
        sums = np.array([self.by_person(own), self.by_person(own_points)])
        order = np.argsort(self.item, kind="stable")
        for item, cells in enumerate(np.split(order, np.cumsum(self.answers.astype(int))[:-1])):
            others = sums.copy()
            others[:, self.person[cells]] -= own[cells], own_points[cells]
            yield _prorated(others[0], others[1], points.sum() - points[item])

    def _parts(self, signs: Any, counted: Flags | None) -> tuple[Floats, Floats, Floats]:
        """Each cell's signed deviation and points, and each item's points."""
        points = np.abs(signs) * (self.ends[1] - self.ends[0])
        own, own_points = signs[self.item] * self.deviations, points[self.item]
        return (
            (own, own_points, points)
            if counted is None
            else (own * counted, own_points * counted, points)
        )


def _prorated(deviations: Floats, points_answered: Floats, points: Any) -> Floats:
    return np.asarray(
        deviations * np.where(points_answered > 0, ratio(points, points_answered), np.nan)
    )


class ByScore:
    """How the people with each score of each item did on a criterion, in SDs of the criterion."""

    def __init__(self, evidence: Evidence, criterion: Floats) -> None:
        """`criterion` has a value for each cell, such as the rest of the test, or NaN."""
        is_known = ~np.isnan(criterion)
        self.cells = cells = evidence if is_known.all() else evidence.only(is_known)
        criterion, answers = criterion[is_known], cells.answers.clip(1)
        centred = criterion - (cells.by_item(criterion) / answers)[cells.item]
        deviation = np.sqrt(cells.by_item(centred**2) / answers)
        self.standing = centred / np.where(deviation > 1e-9, deviation, np.inf)[cells.item]

    @cached_property
    def means(self) -> Floats:
        """Indexed `[item, code]`, and NaN for a score that nobody has."""
        return ratio(self.cells.by_score(self.standing), self.cells.counts)

    @cached_property
    def _products(self) -> Floats:
        return np.asarray(self.cells.deviations * self.standing)

    @cached_property
    def correlation(self) -> Floats:
        squares = self.cells.by_item(self.cells.deviations**2) * self.cells.answers
        return ratio(self.cells.by_item(self._products), np.sqrt(squares))

    @cached_property
    def slope(self) -> Floats:
        """How much the criterion rises from one code to the next."""
        cells = self.cells
        return ratio(cells.by_item(self._products), cells.by_item(cells.deviations**2))

    @cached_property
    def z(self) -> Floats:
        """Of the correlation. It is small where one or two odd people make the whole of it."""
        sums, squares = (self.cells.by_item(x) for x in (self._products, self._products**2))
        usual = self.correlation * np.sqrt(self.cells.answers)
        return np.asarray(
            np.sign(sums) * np.minimum(abs(usual), 2 * abs(ratio(sums, np.sqrt(squares))))
        )

    def difference(self, code: Integers, other: Integers, signs: Any) -> tuple[float, float]:
        """How far those with each item's `code` lie above those with its `other`, and the SE.

        It is pooled over the items whose sign is not 0. One person may be in many of their cells.
        """
        cells, items = self.cells, np.arange(self.cells.items)
        counts = np.pad(cells.counts, [(0, 0), (0, int(max(code.max(), other.max())) + 1)])
        ours, theirs = counts[items, code], counts[items, other]
        weight = signs * ours * theirs / (ours + theirs).clip(1)
        contrast = np.zeros(counts.shape)
        contrast[items, code], contrast[items, other] = (
            weight / ours.clip(1),
            -weight / theirs.clip(1),
        )
        of_cell = contrast[cells.item, cells.code]
        total, error = (
            of_cell @ self.standing,
            np.linalg.norm(cells.by_person(of_cell * signs[cells.item])),
        )
        return (
            (float(total / np.abs(weight).sum()), float(error / np.abs(weight).sum()))
            if error
            else (0.0, 0.0)
        )


def _spread(size: int, among: int) -> Integers:
    """Rising positions over the whole range, in uneven steps that follow no cycle of booklets."""
    if size >= among:
        return np.arange(among)
    edges = np.arange(size + 1) * among // size
    starts = edges[:-1]
    return starts + ((edges[1:] - starts) * (np.arange(size) * _GOLDEN_RATIO % 1)).astype(np.intp)
