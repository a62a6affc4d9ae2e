"""What each of a run's further tables must say."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pygmh._base.errors import InputError
from pygmh._base.labels import natural_order
from pygmh._base.text import printable
from pygmh.audit import manifest
from pygmh.audit.followup import EarlierResult, StoredCounts, StoredFollowup
from pygmh.audit.manifest import FOLLOWUP
from pygmh.audit.record import Skipped
from pygmh.audit.review import PLACE, PREVIOUS_DECISION, previous_decision
from pygmh.verify.followup.rows import (
    OnForm,
    bundle_rows,
    gap_row,
    option_rows,
    pooled_rows,
    previous_columns,
    right_and_wrong,
)
from pygmh.verify.replay import Recomputed, StoredComparison, labels
from pygmh.verify.second.further import dif_sd
from pygmh.verify.second.statistics import Row

_CLASSES = {
    "no_class": [""],
    "A": ["A", "AA"],
    "B-": ["B-", "BB-"],
    "B+": ["B+", "BB+"],
    "C-": ["C-", "CC-"],
    "C+": ["C+", "CC+"],
}


@dataclass(frozen=True, eq=False)
class FollowUpTables:
    """A run's stored follow-up, beside its recomputed results."""

    stored: StoredFollowup
    comparisons: list[list[StoredComparison]]
    """Those of two groups, for each analysis."""
    rows: Mapping[StoredComparison, list[Row]]

    @classmethod
    def of(
        cls,
        stored: StoredFollowup,
        analyses: list[list[StoredComparison]],
        recomputed: Sequence[Recomputed],
    ) -> Self:
        """`recomputed` has an entry for each comparison of each analysis, in order."""
        done = zip((each for analysis in analyses for each in analysis), recomputed, strict=True)
        pairs = [[each for each in analysis if len(each.groups) == 2] for analysis in analyses]
        return cls(stored, pairs, {each: x.rows for each, x in done if len(each.groups) == 2})

    def tables(self, skipped: Sequence[Skipped]) -> dict[str, list[Row]]:
        """The rows of each file, `results.csv` with its added columns among them."""
        results = [row for rows in self.rows.values() for row in rows]
        pools = list(self._pooled())
        tables: dict[str, list[Row]] = {name: [] for name in manifest.FURTHER_TABLES}
        tables |= {
            manifest.RESULTS: [row | self._added(row) for row in results],
            manifest.POOLED: [row | self._added(row) for pool in pools for row in pool],
        }
        for stored, rows in self.rows.items():
            place = labels(stored.analysis) | {x: rows[0][x] for x in ("reference", "focal")}
            for name, row in self._of_comparison(stored, rows):
                tables[name].append(place | row)
        if self._version > 2:
            tables[manifest.SUMMARY] += self._pooled_summary(pools)
        shown = {*(name for row in tables[manifest.SUMMARY] for name in row)}
        for each in skipped:
            place = {name: value or "" for name, value in each if name in shown}
            tables[manifest.SUMMARY].append(place | self._summary([]))
        return tables

    def sheets_of_words(self, reported: Sequence[Row]) -> dict[str, list[Row]]:
        """The cautions must be those of the `reported` results, and the notices those stored."""
        place = ("form", "scale", "group", "reference", "focal")
        cautions, start = [], 0
        for rows in self.rows.values():
            caution = reported[start].get("caution") if start < len(reported) else ""
            if caution:
                where = {name: rows[0][name] for name in place if name in rows[0]}
                cautions.append(where | {"caution": caution})
            start += len(rows)
        return {"Cautions": cautions, "Notices": [{"notice": x} for x in self.stored.notices]}

    @cached_property
    def counts(self) -> dict[StoredComparison, StoredCounts]:
        needed = [
            0 if each[0].analysis.source_is_assumed else len(each) for each in self.comparisons
        ]
        if list(map(len, self.stored.counts)) != needed:
            raise InputError(f"{FOLLOWUP} does not have the record's comparisons.")
        by_analysis = zip(self.comparisons, self.stored.counts, strict=True)
        return dict(pair for both in by_analysis for pair in zip(*both, strict=False))

    def members(self, stored: StoredComparison, fact: str | None) -> dict[str, list[int]]:
        """The positions of the items that have each value of a fact."""
        form, items = stored.analysis.form or "", stored.analysis.items
        values = [self._facts_of(form, item).get(fact or "", "") for item in items]
        return {
            value: [position for position, own in enumerate(values) if own == value]
            for value in sorted(set(values) - {""}, key=natural_order)
        }

    def _of_comparison(
        self, stored: StoredComparison, rows: list[Row]
    ) -> Iterator[tuple[str, Row]]:
        yield manifest.SUMMARY, self._summary(rows)
        for fact in self._shared_facts:
            for value, items in self.members(stored, fact).items():
                counted = self._counted([rows[item] for item in items])
                yield manifest.FACT_COUNTS, {"fact": fact, "value": value} | counted
        if (counts := self.counts.get(stored)) is None:
            return
        yield manifest.GAPS, gap_row(stored, rows, counts)
        members = self.members(stored, self.stored.bundled_by)
        if list(members) != [bundle.name for bundle in counts.bundles]:
            raise InputError(f"{FOLLOWUP} does not have the bundles of {stored.name}.")
        yield from ((manifest.BUNDLES, row) for row in bundle_rows(stored, counts.bundles, members))
        for options in counts.options:
            own = (stored.tables[-1] or {}).get(options.item - 1)
            if own is None or right_and_wrong(options) != sorted(own[:, :, :2].tolist()):
                raise InputError(f"{FOLLOWUP} has options that do not add up, in {stored.name}.")
            item = {"item": stored.analysis.items[options.item - 1]}
            yield from (
                (manifest.DISTRACTORS, item | x) for x in option_rows(options, stored.rules)
            )

    def _pooled(self) -> Iterator[list[Row]]:
        numbers = sorted(number for pool in self.stored.pools for number in pool.analyses)
        if numbers and numbers != list(range(1, len(self.comparisons) + 1)):
            raise InputError(f"{FOLLOWUP} does not pool each analysis once.")
        for pool in self.stored.pools:
            found = [
                OnForm(stored, item, row)
                for number in pool.analyses
                for stored in self.comparisons[number - 1]
                for item, row in enumerate(self.rows[stored])
            ]
            scale = {name: value for name, value in found[0].row.items() if name == "scale"}
            yield [
                scale | row
                for row in pooled_rows(found, dict(pool.settings) | {"version": self._version})
            ]

    def _pooled_summary(self, pools: list[list[Row]]) -> Iterator[Row]:
        for pool in pools:
            for focal in dict.fromkeys(row["focal"] for row in pool):
                place = {x: pool[0][x] for x in ("scale", "group", "reference") if x in pool[0]}
                rows = [row for row in pool if row["focal"] == focal]
                yield place | {"form": "(pooled)", "focal": focal} | self._summary(rows)

    @property
    def _version(self) -> int:
        return self.comparisons[0][0].analysis.version

    def _summary(self, rows: Sequence[Row]) -> Row:
        if self._version < 3:
            return self._counted(rows)
        chances = [row["chance_flag"] for row in rows if not math.isnan(row["chance_flag"])]
        return self._counted(rows) | {
            "patterns": sum(bool(row["pattern"]) for row in rows),
            "flags_by_chance": math.fsum(chances) if chances else math.nan,
            "dif_sd": dif_sd(rows),
        }

    def _counted(self, rows: Sequence[Row]) -> Row:
        classes = [row["dif_class"] for row in rows]
        counts = {name: sum(map(classes.count, counted)) for name, counted in _CLASSES.items()}
        if self._version > 2:
            counts["inconclusive"] = sum(row["inconclusive"] for row in rows)
        return {"items": len(rows)} | counts

    def _added(self, row: Row) -> Row:
        added = {}
        if self.stored.previous is not None:
            # An earlier run's files spell out a line break in a name. Version 2 overlooked that.
            labels = [name for name in PLACE if name in row and self._version > 2]
            stored = row | {name: printable(row[name]) for name in labels}
            added = previous_columns(stored, self._earlier.get(stored["item"], []), self._version)
            if decisions := self.stored.previous.decisions:
                added[PREVIOUS_DECISION] = previous_decision(stored, decisions)
        if "form" in row:
            return added | self._facts_of(row["form"], row["item"])
        on_forms = self._facts.get(row["item"], {}).values()
        return added | {
            name: "; ".join(sorted({facts[name] for facts in on_forms if facts[name]}))
            for name in self._fact_names
        }

    @cached_property
    def _earlier(self) -> dict[str, list[EarlierResult]]:
        by_item: dict[str, list[EarlierResult]] = {}
        for result in self.stored.previous.rows if self.stored.previous else []:
            by_item.setdefault(result.item, []).append(result)
        return by_item

    @property
    def _fact_names(self) -> list[str]:
        return self.stored.facts.names if self.stored.facts else []

    @cached_property
    def _facts(self) -> dict[str, dict[str, dict[str, str]]]:
        """By item, form and name."""
        facts: dict[str, dict[str, dict[str, str]]] = {}
        for form, item, values in self.stored.facts.rows if self.stored.facts else []:
            if len(values) != len(self._fact_names):
                raise InputError(f"{FOLLOWUP} does not have each fact of item {item}.")
            facts.setdefault(item, {})[form] = dict(zip(self._fact_names, values, strict=True))
        return facts

    def _facts_of(self, form: str, item: str) -> dict[str, str]:
        by_form = self._facts.get(item, {})
        return by_form.get(form) or by_form.get("") or dict.fromkeys(self._fact_names, "")

    @cached_property
    def _shared_facts(self) -> list[str]:
        def is_shared(name: str) -> bool:
            items: dict[str, set[str]] = {}
            for item, by_form in self._facts.items():
                for facts in by_form.values():
                    items.setdefault(facts[name], set()).add(item)
            return any(len(having) > 1 for value, having in items.items() if value)

        return list(filter(is_shared, self._fact_names))
