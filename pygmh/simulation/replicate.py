"""One replication of a study: its responses, and their analysis.

A batch of replications is analysed in one pass, as one data set in which each replication is a
matching block. Results are indexed `[item, replication]`.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from pygmh._base.arrays import Flags, Floats, Integers
from pygmh.dif import classes
from pygmh.dif.purification import purify
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import STATISTICS
from pygmh.dif.statistics.base import FinalTables
from pygmh.dif.tabulate.item_tables import Codes, ItemTotals, Matching
from pygmh.dif.tabulate.layouts import DenseResponses, runs_of_people
from pygmh.dif.tabulate.matching import Matcher
from pygmh.dif.tabulate.passes import Screening
from pygmh.simulation.abilities import Shape
from pygmh.simulation.design import MEASURES, Design, true_sizes
from pygmh.simulation.items import ItemBank


class _StackedResponses(DenseResponses):
    """Replications one below another. Each has its own anchors and its own item tables."""

    def weighted_sum(self, weights: Integers) -> Integers:
        items, replications = weights.shape
        codes = self.codes.reshape(replications, -1, items)
        factors = weights.T[:, :, np.newaxis].astype(np.float32)
        sums = np.empty(codes.shape[:2], np.intp)
        for run in runs_of_people(*codes.shape[1:]):
            sums[:, run] = (codes[:, run].astype(np.float32) @ factors)[:, :, 0]
        return sums.ravel()

    def _in_each_stratum(self, items: Flags, block: Integers) -> Flags:
        return np.asarray(items.T[block])

    def _table_sizes(self, item: Integers, block: Integers, wanted: Flags) -> Integers:
        return np.bincount(item * wanted.shape[1] + block, minlength=wanted.size)


def stack_replications(codes: Codes, sizes: tuple[int, int]) -> Screening:
    """`codes` is indexed `[replication, person, item]`, with the reference group first."""
    count, people, items = codes.shape
    responses = _StackedResponses(codes.reshape(-1, items), int(codes.max()))
    group = np.tile(np.repeat([0, 1], sizes), count)
    replication = np.repeat(np.arange(count), people)
    histogram = responses.histogram(group * count + replication, 2 * count)
    # From [score, group, replication, item] to [group, score, item and replication].
    totals = histogram.reshape(-1, 2, count, items).transpose(1, 0, 3, 2)
    return Screening(
        responses,
        Matcher(responses, Matching(group, 2, replication, np.zeros_like(group))),
        ItemTotals(totals.reshape(2, -1, items * count).astype(np.intp)),
    )


_SCORES = {
    "general": None,
    "integer": "values",
    "logrank": "logrank",
    "logrank_ties": "logrank_ties",
}
_SEVERITIES = {
    "none": [classes.UNCLASSIFIED],
    "a": [classes.NEGLIGIBLE],
    "b": [classes.MODERATE],
    "c": [classes.LARGE],
    "flag": [classes.MODERATE, classes.LARGE],
}
_NORMAL_QUANTILES = ndtri((np.arange(40) + 0.5) / 40)


class Replication:
    """One true test, and samples of people who sit it. It depends on nothing but its seed.

    Stored studies resume on these random streams, so the order of the draws must never change.
    """

    def __init__(self, design: Design, condition: int, number: int) -> None:
        self._cell = cell = design.cells[condition]
        self._shape = design.shapes.get(cell.shape) or Shape()
        seed = np.random.SeedSequence(design.seed, spawn_key=(condition, number))
        self._generator = np.random.default_rng(seed)
        self.reference: ItemBank = design.bank(cell, self._generator)
        self.focal: ItemBank = self.reference.with_dif(
            np.flatnonzero(design.has_dif(cell)), cell.pattern, cell.size_of_shift
        ).with_random_dif(cell.dif_sd, self._generator)

    def sample(self) -> Codes:
        """The scores of new people, reference group first."""
        cell, generator = self._cell, self._generator
        reference = self._shape.sample(cell.sizes[0], generator)
        focal = self._shape.sample(cell.sizes[1], generator, cell.focal_mean, cell.impact)
        return np.vstack(
            [self.reference.respond(reference, generator), self.focal.respond(focal, generator)]
        )

    def true_sizes(self, settings: Settings) -> dict[str, Flags]:
        focal = self._shape.ability(_NORMAL_QUANTILES, self._cell.focal_mean, self._cell.impact)
        return true_sizes(self.reference, self.focal, focal, settings)


class Events(NamedTuple):
    """Both are indexed `[item, replication]`."""

    counted: Flags
    happened: Flags


class _Analysis:
    """One purification of one sample of each replication."""

    def __init__(self, screening: Screening, anchors: Flags, settings: Settings) -> None:
        self._screening, self._settings = screening, settings
        self._purified = purify(screening.screen, anchors, settings, np.arange(len(anchors)))
        self.statistics = self._purified.statistics

    @cached_property
    def severity(self) -> Integers:
        return classes.severities(self.statistics, self._settings)

    @property
    def flag(self) -> Floats:
        """-1 against the focal group, 1 for it, and 0 for no flag."""
        is_polytomous = self.statistics["categories"] > 2
        effect = np.where(is_polytomous, self.statistics["effect_size"], self.statistics["delta"])
        return np.where(np.isin(self.severity, _SEVERITIES["flag"]), np.sign(effect), 0)

    @cached_property
    def pattern(self) -> NDArray[Any]:
        """The column `pattern` of `detect_dif`."""
        screening, settings = self._screening, self._settings
        tables = screening.whole(self._purified.passes[-1]).tables
        results = {name: values.ravel() for name, values in self.statistics.items()}
        results["dif_class"] = classes.class_names(results, settings)
        for name in ("association", "crossing", "shape", "pattern"):
            final = FinalTables(tables, screening.totals, results, settings, step=1)
            results |= STATISTICS[name].compute(final)
        return results["pattern"].reshape(self.severity.shape)

    def is_significant(self, statistic: str) -> Flags:
        pvalue = self.statistics["pvalue"]
        if statistic != "primary":
            last = self._purified.passes[-1]
            pvalue = self._screening.generalized_tests(last, _SCORES[statistic]).pvalue
        return np.asarray(pvalue < self._settings.alpha).reshape(self.severity.shape)

    def delta_differs_from(self, other: "_Analysis") -> Flags:
        """A z test of two independent deltas. With correct standard errors its size is alpha."""
        with np.errstate(invalid="ignore"):  # Both deltas can be infinite.
            gap = np.abs(self.statistics["delta"] - other.statistics["delta"])
        error = np.hypot(self.statistics["delta_se"], other.statistics["delta_se"])
        return np.asarray(gap > classes.two_sided_quantile(self._settings.alpha) * error)


def events(design: Design, condition: int, numbers: range) -> list[Events]:
    """For each outcome, the items that it counts and whether its event happened to them."""
    cell = design.cells[condition]
    replications = [Replication(design, condition, number) for number in numbers]
    measures = [MEASURES[outcome.measure] for outcome in design.outcomes]
    compares_samples = any(measure.event.endswith("_moves") for measure in measures)
    screenings = [
        stack_replications(np.array([each.sample() for each in replications]), cell.sizes)
        for _ in range(2 if compares_samples else 1)
    ]
    items = np.arange(1, design.length(cell) + 1)
    anchors = np.column_stack([np.isin(items, design.anchor or items)] * len(numbers))

    kinds = {
        kind: np.column_stack([flags] * len(numbers))
        for kind, flags in design.items_by_kind(cell).items()
    }
    if by_size := {measure.items for measure in measures} - kinds.keys():
        settings = design.settings("none")
        sizes = [each.true_sizes(settings) for each in replications]
        for kind in by_size:
            kinds[kind] = kinds["studied"] & np.column_stack([size[kind] for size in sizes])

    found = {}
    for purification in design.levels("purification"):
        analyses = [_Analysis(each, anchors, design.settings(purification)) for each in screenings]
        for outcome, measure in zip(design.outcomes, measures, strict=True):
            if outcome.purification == purification:
                happened = _find_events(measure.event, outcome.statistic, analyses)
                found[outcome] = Events(kinds[measure.items], happened)
    return [found[outcome] for outcome in design.outcomes]


def _find_events(event: str, statistic: str, analyses: list[_Analysis]) -> Flags:
    first, last = analyses[0], analyses[-1]
    if event == "significant":
        return first.is_significant(statistic)
    if event in ("crossing", "shape"):
        return np.asarray(first.pattern == event)
    if event == "review":
        return np.asarray(np.isin(first.severity, _SEVERITIES["flag"]) | (first.pattern != ""))
    if event == "delta_moves":
        return first.delta_differs_from(last)
    if event == "flag_moves":
        return np.asarray(first.flag != last.flag)
    return np.isin(first.severity, _SEVERITIES[event])


def tally(design: Design, condition: int, numbers: range) -> Integers:
    """Each outcome's sums, as a checkpoint holds them.

    Whole numbers add up to the same total in any order and with any size of batch.
    """
    sums = []
    for counted, happened in events(design, condition, numbers):
        e, m = (counted & happened).sum(axis=0), counted.sum(axis=0)
        sums.append([e.sum(), e @ e, m.sum(), m @ m, e @ m])
    return np.array(sums)
