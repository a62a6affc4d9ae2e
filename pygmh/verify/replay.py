"""A recorded analysis worked again from its stored tables, by the second implementation."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pygmh._base import limits, text
from pygmh._base.errors import InputError
from pygmh.audit.record import RecordedAnalysis
from pygmh.audit.stored_tables import ALL_GROUPS, TOTALS, StoredTables
from pygmh.dif.columns import COLUMNS, OMNIBUS_COLUMNS, Column
from pygmh.verify.second import decisions
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import (
    Row,
    Stratum,
    Table,
    generalized,
    mean_score,
    screening_row,
)
from pygmh.verify.verdict import UNCHECKED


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
    outcome: str | None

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
        tables = recount.tables(out, items, self.totals[0].shape[1])
        return replace(self, tables=[dict(zip(items, tables, strict=True))])

    def screening(self, step: int, item: int) -> Row:
        """The columns that classes and purification use, in a pass numbered from 0."""
        return self._figures(step, item) | {"has_rare_scores": item in self.with_rare_scores}

    def _figures(self, step: int, item: int) -> Row:
        return screening_row(self.table(step, item), self.totals[item])

    def further(self, item: int) -> Row:
        """The other numbers of the last pass."""
        table, totals = self.table(-1, item), self.totals[item]
        general = logrank = generalized(table, totals, "general")
        if totals.any(axis=0).sum() > 2:  # With two scores, the test is the same.
            logrank = generalized(table, totals, "logrank")
        return {
            **dict(zip(("q_general", "df_general", "p_general"), general, strict=True)),
            "q_logrank": logrank[0],
            "p_logrank": logrank[2],
            "mean_reference": mean_score(totals[0]),
            "mean_focal": mean_score(totals[1]),
        }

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
        return StoredComparison(analysis, groups, totals, out, tables, outcome)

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
    rows = [
        item_row(stored, item, first, last)
        for item, (first, last) in enumerate(zip(passes[0] or (), passes[-1] or (), strict=True))
    ]
    adjusted = decisions.adjusted_pvalues([row["pvalue"] for row in rows])
    groups = {"reference": stored.groups[0], "focal": stored.groups[1]}
    rows = [groups | row | {"p_adjusted": p} for row, p in zip(rows, adjusted, strict=True)]
    return Recomputed(_labelled(stored, rows, COLUMNS), list(purification_problems(stored, passes)))


def item_row(stored: StoredComparison, item: int, first: Row, last: Row) -> Row:
    """An item's results, from its screening in the first and the last pass."""
    analysis, rules, floor = stored.analysis, stored.rules, decisions.privacy_floor(stored.rules)
    numbers = last | stored.further(item)
    first, row = (
        decisions.without_statistics(each) if decisions.fewest_matched(each) < floor else each
        for each in (first, dict(numbers))
    )
    recorded = next(each for each in analysis.comparisons if each.focal == stored.groups[1])
    for group, withheld in zip(("reference", "focal"), recorded.withheld_means, strict=True):
        mean = analysis.lowest + analysis.step * numbers[f"mean_{group}"]
        row[f"mean_{group}"] = (
            mean if row[f"n_{group}"] >= floor and item + 1 not in withheld else math.nan
        )
    row["smd"], row["smd_se"] = analysis.step * row["smd"], analysis.step * row["smd_se"]
    for name, each in (("dif_class", row), ("class_unpurified", first)):
        row[name] = "" if item + 1 in analysis.withheld else decisions.dif_class(each, rules)
    if row["categories"] == 2 and any(item + 1 in each for each in recorded.withheld_means):
        row["effect_size"] = math.nan
    row["anchor"] = item not in stored.out[-1]
    row["delta_unpurified"] = first["delta"]
    row["inconclusive"] = decisions.is_inconclusive(row, rules)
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
    later = {name for name, column in columns.items() if column.since > stored.analysis.version}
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
