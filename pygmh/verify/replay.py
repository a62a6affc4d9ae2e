"""A recorded analysis worked again from its stored tables, by the second implementation."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pygmh._base import limits, text
from pygmh._base.errors import InputError
from pygmh.audit.record import RecordedAnalysis, RecordedComparison
from pygmh.audit.stored_tables import ALL_GROUPS, TOTALS, StoredTables
from pygmh.dif.columns import COLUMNS, OMNIBUS_COLUMNS, Column
from pygmh.dif.statistics import STATISTICS
from pygmh.verify.second import decisions
from pygmh.verify.second.further import TWINS, WEIGHTED_TWINS, Item
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import (
    Row,
    Stratum,
    Table,
    Whole,
    generalized,
    mean_score,
    screening_row,
)
from pygmh.verify.verdict import UNCHECKED

_SINCE_VERSION_2 = (
    "delta_unpurified class_unpurified inconclusive mean_reference mean_focal caution".split()
)


@dataclass(frozen=True, eq=False)
class StoredComparison:
    """A comparison's counts, and the numbers that they give. That of all groups has one pass."""

    analysis: RecordedAnalysis
    groups: list[str]
    totals: list[Stratum]
    out: list[set[int]]
    """For each pass, the positions of the items that are not anchors."""
    tables: list[dict[int, Table] | None]
    """For each pass, the tables that changed, or None if the run stored none."""
    labels: list[dict[int, Whole] | None]
    """The block and the matching score of each of those tables' strata."""
    outcome: str | None

    @property
    def recorded(self) -> RecordedComparison:
        return next(each for each in self.analysis.comparisons if each.focal == self.groups[1])

    @property
    def name(self) -> str:
        who = "all groups" if len(self.groups) > 2 else f"focal group {self.groups[1]}"
        return ", ".join([*labels(self.analysis).values(), who])

    @cached_property
    def rules(self) -> decisions.Rules:
        return dict(self.analysis.settings) | {
            "version": self.analysis.version,
            "has_scoring": self.analysis.has_scoring,
        }

    @cached_property
    def with_rare_scores(self) -> set[int]:
        declared = {number - 1 for number in self.analysis.declared}
        return decisions.with_rare_scores(self.totals, self.rules) - declared

    @property
    def first_anchors(self) -> set[int]:
        if self.analysis.matches_externally:
            return set()
        return decisions.first_anchors(self.analysis.items, self.totals, self.rules)

    def table(self, step: int, item: int) -> Table:
        return (self.tables[step] or {})[item]

    def recounted(
        self, recount: Recount, out: Collection[int], items: Sequence[int]
    ) -> "StoredComparison":
        """One pass over these items, from the data."""
        found = list(recount.labelled_tables(out, items, self.totals[0].shape[1]))
        tables, labels = (
            dict(zip(items, (each[k] for each in found), strict=True)) for k in (0, 1)
        )
        return replace(self, tables=[tables], labels=[labels])

    def screening(self, step: int, item: int) -> Row:
        """The columns that classes and purification use, in a pass numbered from 0."""
        row = decisions.in_points(self._figures(step, item), self.analysis.step)
        return row | {"has_rare_scores": item in self.with_rare_scores}

    def _figures(self, step: int, item: int) -> Row:
        return screening_row(self.table(step, item), self.totals[item])

    def means(self, item: int) -> list[float]:
        """Each group's mean code."""
        return [mean_score(counts) for counts in self.totals[item]]

    def focal_weight(self, item: int) -> float:
        """Of the focal group's people who answered the item. Without a design each weighs 1."""
        return float(self.totals[item][1].sum())

    def final(self, item: int, row: Row) -> Item:
        """What the twins of the further statistics are given."""
        labels = (self.labels[-1] or {})[item]
        return Item(self.table(-1, item), labels[:, 0], labels[:, 1], self.totals[item], row)

    def omnibus(self, item: int) -> Row:
        table, totals = self.table(0, item), self.totals[item]
        row: Row = {"n_matched": int(table.sum())}
        cells = len(totals) * totals.any(axis=0).sum()
        for name, kind in (("general", "general"), ("row_means", "scores")):
            is_computed = kind == "scores" or cells <= limits.CELLS_IN_A_STRATUM
            test = generalized(table, totals, kind) if is_computed else (math.nan, 0, math.nan)
            row[f"q_{name}"], row[f"df_{name}"], row[f"p_{name}"] = test
        return row


@dataclass(frozen=True)
class Recomputed:
    rows: list[Row]
    """What `results.csv`, or for all groups `omnibus.csv`, must say of a comparison."""
    purification_problems: list[str]


def labels(analysis: RecordedAnalysis) -> dict[str, str]:
    """The columns that tell one analysis's rows from another's."""
    names = {"form": analysis.form, "scale": analysis.scale, "group": analysis.groups.group}
    return {column: name for column, name in names.items() if name is not None}


def stored_comparisons(
    number: int, analysis: RecordedAnalysis, stored: StoredTables
) -> Iterator[StoredComparison]:
    items = set(range(len(analysis.items)))

    def read(
        position: int, focal: list[str], out: list[set[int]], outcome: str | None, stores_all: bool
    ) -> StoredComparison:
        groups, whole = [analysis.groups.reference, *focal], (TOTALS, 1, len(out))
        steps = range(TOTALS, len(out) + 1)
        passes = {
            step: stored.of_pass(number, position, step, len(groups))
            for step in steps
            if stores_all or step in whole
        }
        is_whole = all(passes[step].keys() == items for step in whole)
        if not is_whole or any(tables.keys() - items for tables in passes.values()):
            raise InputError(f"{stored.name} does not have the items of analysis {number}.")
        totals = [passes[TOTALS][item].sum(axis=0) for item in sorted(items)]
        tables = [passes.get(step) for step in steps[1:]]
        labels = [stored.labels.get((number, position, step)) for step in steps[1:]]
        return StoredComparison(analysis, groups, totals, out, tables, labels, outcome)

    ever_out: set[int] = set()
    for position, each in enumerate(analysis.comparisons, start=1):
        out = [{item - 1 for item in numbers} for numbers in each.non_anchors]
        ever_out |= out[-1]
        yield read(position, [each.focal], out, each.outcome, each.stores_every_pass)
    if len(analysis.comparisons) > 1:
        everyone = [each.focal for each in analysis.comparisons]
        yield read(ALL_GROUPS, everyone, [ever_out], None, True)


def recompute(stored: StoredComparison) -> Recomputed:
    if len(stored.groups) > 2:
        rows = [_omnibus_row(stored, item) for item in range(len(stored.totals))]
        return Recomputed(_labelled(stored, rows, OMNIBUS_COLUMNS), [])
    passes = list(_screenings(stored))
    screenings = enumerate(zip(passes[0] or (), passes[-1] or (), strict=True))
    rows = [_classed(stored, item, first, last) for item, (first, last) in screenings]
    finals = [stored.final(item, row) for item, row in enumerate(rows)]
    add_further(finals, stored.analysis.statistics, stored.rules)
    rows = [_with_means(stored, item, row) for item, row in enumerate(rows)]
    adjusted = decisions.adjusted_pvalues([row["pvalue"] for row in rows])
    groups = {"reference": stored.groups[0], "focal": stored.groups[1]}
    rows = [groups | row | {"p_adjusted": p} for row, p in zip(rows, adjusted, strict=True)]
    return Recomputed(_labelled(stored, rows, COLUMNS), list(purification_problems(stored, passes)))


def _classed(stored: StoredComparison, item: int, first: Row, last: Row) -> Row:
    """An item's results, from its screening in the first and the last pass."""
    rules, is_withheld = stored.rules, item + 1 in stored.analysis.withheld
    first, row = (decisions.private(each, rules) for each in (first, last))
    for name, each in (("dif_class", row), ("class_unpurified", first)):
        row[name] = "" if is_withheld else decisions.dif_class(each, rules)
    return row | {
        "anchor": item not in stored.out[-1],
        "delta_unpurified": first["delta"],
        "inconclusive": decisions.is_inconclusive(row, rules),
    }


def add_further(items: Sequence[Item], statistics: Collection[str], rules: decisions.Rules) -> None:
    """Add the columns of these statistics to the items' rows. One without a twin adds none."""
    is_weighted = any(item.weights is not None for item in items)
    for name in filter(statistics.__contains__, TWINS):
        if is_weighted and name not in WEIGHTED_TWINS:
            blanks = {"label": "", "words": "", "flag": False, "count": 0, "df": 0}
            found = [
                {x.name: blanks.get(x.kind, math.nan) for x in STATISTICS[name].columns}
            ] * len(items)
        else:
            found = TWINS[name](items, rules)
        for item, added in zip(items, found, strict=True):
            item.row.update(decisions.private(item.row | added, rules))


def _with_means(stored: StoredComparison, item: int, row: Row) -> Row:
    analysis, floor = stored.analysis, decisions.privacy_floor(stored.rules)
    withheld = [item + 1 in numbers for numbers in stored.recorded.withheld_means]
    for group, mean, is_withheld in zip(
        ("reference", "focal"), stored.means(item), withheld, strict=True
    ):
        is_shown = row[f"n_{group}"] >= floor and not is_withheld
        row[f"mean_{group}"] = analysis.lowest + analysis.step * mean if is_shown else math.nan
    row = decisions.without_sd(row, stored.rules) if any(withheld) else row
    return {name: value for name, value in row.items() if name not in decisions.WORKING_COLUMNS}


def purification_problems(
    stored: StoredComparison, passes: Iterable[list[Row] | None]
) -> Iterator[str]:
    """`passes` has each pass's screening, or None where the decision cannot be checked."""
    items = stored.analysis.items
    if stored.out[0] != (start := set(range(len(items))) - stored.first_anchors):
        yield _departure(stored, 0, stored.out[0], start)
        return
    recorded: list[set[int] | str | None] = [*stored.out[1:], stored.outcome]
    for done, (rows, step) in enumerate(zip(passes, recorded, strict=True), start=1):
        if rows is not None:
            expected = decisions.after_pass(rows, stored.out[:done], items, stored.rules)
            if step != expected:
                yield _departure(stored, done, step, expected)
                return


def _omnibus_row(stored: StoredComparison, item: int) -> Row:
    row, sizes = stored.omnibus(item), stored.table(0, item).sum(axis=(0, 2))
    is_private = any(0 < size < decisions.privacy_floor(stored.rules) for size in sizes)
    return decisions.without_statistics(row) if is_private else row


def _departure(stored: StoredComparison, done: int, *steps: set[int] | str | None) -> str:
    items = stored.analysis.items
    has, gives = (
        f"anchors without {text.listing([items[i] for i in sorted(step)]) or 'no item'}"
        if isinstance(step, set)
        else f"the ending {step!r}"
        for step in steps
    )
    return f"{stored.name}: after {done} passes the record has {has}; the rule gives {gives}"


def _screenings(stored: StoredComparison) -> Iterator[list[Row] | None]:
    rows: list[Row] = [{} for _ in stored.totals]
    for step, tables in enumerate(stored.tables):
        for item in tables or ():
            rows[item] = stored.screening(step, item)
        yield None if tables is None else list(rows)


def _labelled(stored: StoredComparison, rows: list[Row], columns: dict[str, Column]) -> list[Row]:
    """The rows with their labels, and just the columns that the record's version has."""
    later = _SINCE_VERSION_2 if stored.analysis.version == 1 else ()
    words = {name: UNCHECKED for name, column in columns.items() if column.kind == "words"}
    shared = labels(stored.analysis) | words
    return [
        {
            name: value
            for name, value in ({"item": item} | shared | row).items()
            if name not in later
        }
        for item, row in zip(stored.analysis.items, rows, strict=True)
    ]
