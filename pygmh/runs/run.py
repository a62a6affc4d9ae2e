"""A run in memory: its analyses, and the tables of their results."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.labels import spelling
from pygmh._base.text import printable
from pygmh.audit import manifest
from pygmh.audit.manifest import InputFile
from pygmh.audit.record import Skipped
from pygmh.audit.review import PLACE, PREVIOUS_DECISION, Decision, previous_decision
from pygmh.dif.classes import to_review
from pygmh.dif.followup.bundles import BUNDLE_COLUMNS, bundle_columns
from pygmh.dif.followup.distractors import DISTRACTOR_COLUMNS, distractor_columns
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.follow import FollowUpCounts
from pygmh.dif.followup.gaps import GAP_COLUMNS
from pygmh.dif.followup.history import (
    COUNT_COLUMNS,
    SUMMARY_COLUMNS,
    EarlierRow,
    comparison_summary,
    is_flagged,
    previous_columns,
)
from pygmh.dif.followup.pooling import POOLED_COLUMNS, POOLED_FORM
from pygmh.dif.result import DifResult
from pygmh.dif.settings import Settings
from pygmh.report.dif.wording import settings_as_text
from pygmh.runs.forms import Groups, Source

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class RunAnalysis:
    """A result, where it came from, and the counts for its follow-up."""

    result: DifResult
    groups: Groups
    source: Source | None = None
    data: InputFile | None = None
    form: str | None = None
    """The form's name, if the run follows a plan."""
    scale: str | None = None
    """The scale's name, if the form has scales."""
    followups: tuple[FollowUpCounts, ...] = ()
    """One for each comparison, or none if the run was made from a result alone."""
    withheld: Mapping[int, str] = field(default_factory=dict)
    """Why an item gets no class whatever its table shows, by its position."""
    rows: "pd.Index[int] | None" = None
    """The file's rows that were in use, as `Form.rows` numbers them."""
    comparison: int = 0
    """The position of its comparison in the plan."""

    @property
    def label(self) -> str:
        """The form and the scale, as far as there are any."""
        return ", ".join(filter(None, [self.form, self.scale]))

    @property
    def items(self) -> list[str]:
        return [spelling(item) for item in self.result.items]

    @property
    def left_out(self) -> pd.DataFrame:
        """The result's account of people, followed by the file's rows that were set aside."""
        people, aside = self.result.left_out, self.result.set_aside
        rows = [(f"rows set aside as {reason}", count, None) for reason, count in aside.items()]
        return pd.DataFrame([*people.to_numpy().tolist(), *rows], None, people.columns, object)

    def summary_rows(self) -> Iterator[Row]:
        for groups, comparison in zip(self._groups(), self.result.comparisons, strict=True):
            yield groups | comparison_summary(self.result.rows_of(comparison))

    def fact_rows(self, facts: ItemFacts, names: list[str]) -> Iterator[Row]:
        for groups, classes in zip(self._groups(), self._classes(), strict=True):
            yield from (groups | x for x in facts.counts(names, self.form, self.items, *classes))

    def caution_rows(self) -> Iterator[Row]:
        for groups, comparison in zip(self._groups(), self.result.comparisons, strict=True):
            if comparison.cautions:
                yield groups | {"caution": " ".join(comparison.cautions)}

    def gap_rows(self) -> Iterator[Row]:
        return self._rows_by_comparison(lambda each: [each.gap.row()])

    def bundle_rows(self) -> Iterator[Row]:
        rules = self.result.settings, self.result.step, self.withheld
        return self._rows_by_comparison(
            lambda each: _rows(bundle_columns(each.bundles, *rules)) if each.bundles else []
        )

    def distractor_rows(self) -> Iterator[Row]:
        rules = self.items, self.result.settings.alpha
        return self._rows_by_comparison(
            lambda each: _rows(distractor_columns(each.options, *rules)) if each.options else []
        )

    def _rows_by_comparison(self, rows_of: Callable[[FollowUpCounts], list[Row]]) -> Iterator[Row]:
        for groups, followed in zip(self._groups(), self.followups, strict=False):
            yield from (groups | row for row in rows_of(followed))

    def _groups(self) -> list[Row]:
        result = self.result
        shared = {"group": result.names["group"], "reference": str(result.reference)}
        return [shared | {"focal": str(comparison.focal)} for comparison in result.comparisons]

    def _classes(self) -> Iterator[tuple[Any, Any]]:
        """For each comparison, the items' classes and which of them are inconclusive."""
        table, shape = self.result.table, (len(self.result.comparisons), -1)
        columns = (np.asarray(table[x]).reshape(shape) for x in ("dif_class", "inconclusive"))
        return zip(*columns, strict=True)


def _rows(columns: Mapping[str, Any]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """What `previous` names."""

    title: str
    created: datetime
    files: list[InputFile]
    rows: list[EarlierRow]
    absent_flags: Sequence[EarlierRow] = ()
    """The open flags on which the present run has no result, and which it hands on."""
    decisions: Sequence[Decision] = ()
    """The committee's latest on each item and comparison, whether or not this run has them."""


@dataclass(frozen=True, eq=False)
class Pool:
    """One comparison of a plan on one scale, over all the forms."""

    scale: str | None
    analyses: list[int]
    """Positions among the run's analyses."""
    settings: Settings
    table: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Run:
    """What `run_plan` returns. Each table is a DataFrame, with no rows if it was not asked for.

    A table starts with `form` in a plan, and with `scale` if there are scales. Labels are text.
    """

    title: str
    analyses: list[RunAnalysis]
    inputs: list[InputFile]
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """Sentences on how the input was read."""
    pools: list[Pool] = field(default_factory=list)
    item_facts: ItemFacts | None = None
    bundled_by: str | None = None
    previous: EarlierRun | None = None
    created: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row for each item and focal group, with its earlier result and its facts."""
        rows = self.stacked(lambda each: _with_text_labels(each.result.table))
        return self._with_history_and_facts(rows)

    @cached_property
    def flagged(self) -> pd.DataFrame:
        """The rows that a committee should see: of `pooled` if there are any, or of `results`.

        They are those in class B or C or with a pattern, or in class C alone under `review = "C"`.
        """
        if self.pools:
            masks = [to_review(pool.table, pool.settings) for pool in self.pools]
        else:
            masks = [to_review(x.result.table, x.result.settings) for x in self.analyses]
        return (self.pooled if self.pools else self.results)[np.concatenate(masks)]

    @cached_property
    def omnibus(self) -> pd.DataFrame:
        """The tests over all groups at once, where there are more than two."""
        return self.stacked(lambda each: _with_text_labels(each.result.omnibus))

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """One row for each item and focal group, over all the forms that hold the item."""
        if not self.pools:
            return pd.DataFrame(columns=POOLED_COLUMNS)
        frames = [pool.table.assign(scale=pool.scale or "") for pool in self.pools]
        scale = [name for name in self._places if name == "scale"]
        return self._with_history_and_facts(
            pd.concat(frames, ignore_index=True)[[*scale, *POOLED_COLUMNS]]
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each comparison's items counted by class, doubled classes with the single ones.

        Pooled comparisons follow, under the form `(pooled)`. Those that were skipped come last,
        with no items.
        """
        made = self._table_of_rows(RunAnalysis.summary_rows, SUMMARY_COLUMNS)
        pooled = [
            {**rows.iloc[0], "form": POOLED_FORM, "scale": pool.scale or ""}
            | comparison_summary(rows)
            for pool in self.pools
            for _, rows in pool.table.groupby("focal", sort=False)
        ]
        skipped = [
            {x: value or "" for x, value in each} | comparison_summary(self.results[:0])
            for each in self.skipped
        ]
        return pd.DataFrame([*made.to_dict("records"), *pooled, *skipped], columns=made.columns)

    @cached_property
    def fact_counts(self) -> pd.DataFrame:
        """The same counts for each value of each fact that items share."""
        facts = self.item_facts or ItemFacts((), {})
        shared = facts.shared_names()
        return self._table_of_rows(
            lambda x: x.fact_rows(facts, shared), ["fact", "value", *COUNT_COLUMNS]
        )

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """The focal group's mean test score less the reference group's, in SDs."""
        return self._table_of_rows(RunAnalysis.gap_rows, GAP_COLUMNS)

    @cached_property
    def bundles(self) -> pd.DataFrame:
        """The sum of each bundle's items, tested as one item."""
        return self._table_of_rows(RunAnalysis.bundle_rows, BUNDLE_COLUMNS)

    @cached_property
    def distractors(self) -> pd.DataFrame:
        """Who chose each option, among matched people. It shows the key."""
        rows = self._table_of_rows(RunAnalysis.distractor_rows, DISTRACTOR_COLUMNS)
        return rows.astype({"n_reference": "Int64", "n_focal": "Int64"})

    @cached_property
    def cautions(self) -> pd.DataFrame:
        """One row for each comparison that has any."""
        return self._table_of_rows(RunAnalysis.caution_rows, ["caution"])

    @property
    def facts(self) -> list[str]:
        """The columns of the results that come from the item information."""
        return list(self.item_facts.names) if self.item_facts else []

    @property
    def distinct_items(self) -> int:
        """An item counts once, however many forms and comparisons it is in."""
        return int(self.results["item"].nunique())

    @property
    def distinct_flagged(self) -> int:
        """The items in class B or C in any comparison: over all forms if pooled, or else on any.

        This is not the number of items in `flagged`, which adds those of class A with a pattern,
        and has only class C under `review = "C"`.
        """
        rows = self.pooled if self.pools else self.results
        return int(rows["item"][rows["dif_class"].map(is_flagged)].nunique())

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have any rows, by the names of their files."""
        tables = {
            manifest.RESULTS: self.results,
            manifest.SUMMARY: self.summary,
            manifest.POOLED: self.pooled,
            manifest.OMNIBUS: self.omnibus,
            manifest.GAPS: self.gaps,
            manifest.FACT_COUNTS: self.fact_counts,
            manifest.BUNDLES: self.bundles,
            manifest.DISTRACTORS: self.distractors,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def sheets(self) -> dict[str, pd.DataFrame]:
        """The workbook's sheets that have any rows."""
        skipped = pd.DataFrame([dict(each) for each in self.skipped]).dropna(axis=1, how="all")
        sheets = {
            "Results": self.results,
            "Cautions": self.cautions,
            "Not analysed": skipped,
            **{manifest.SHEETS[name]: table for name, table in self.tables().items()},
            "Left out": self._table_of_rows(_left_out, ["reason", "people"], ["group", "focal"]),
            "Purification": self._table_of_rows(
                _passes, ["pass", "anchors", "dropped", "restored"], ["group", "focal"]
            ),
            "Settings": self._table_of_rows(_settings, ["setting", "value"], ["group"]),
            "Notices": pd.DataFrame({"notice": self.notices}),
        }
        return {name: frame for name, frame in sheets.items() if len(frame)}

    def stacked(self, frame_of: Callable[[RunAnalysis], pd.DataFrame]) -> pd.DataFrame:
        """A table of each analysis, one below the other, with its form and scale in front."""
        frames = [frame_of(each) for each in self.analyses]
        stacked = pd.concat([x for x in frames if len(x)] or frames[:1], ignore_index=True)
        places = pd.DataFrame([self._place(each) for each in self.analyses])
        places = places.loc[places.index.repeat([len(x) for x in frames])].reset_index(drop=True)
        return pd.concat([places, stacked], axis=1)

    @cached_property
    def _places(self) -> list[str]:
        return [x for x in ("form", "scale") if any(getattr(each, x) for each in self.analyses)]

    def _place(self, analysis: RunAnalysis) -> Row:
        return {name: getattr(analysis, name) or "" for name in self._places}

    def _table_of_rows(
        self,
        rows_of: Callable[[RunAnalysis], Iterable[Row]],
        columns: Sequence[str],
        groups: Sequence[str] = ("group", "reference", "focal"),
    ) -> pd.DataFrame:
        rows = [self._place(each) | row for each in self.analyses for row in rows_of(each)]
        return pd.DataFrame(rows, columns=[*self._places, *groups, *columns])

    def _with_history_and_facts(self, rows: pd.DataFrame) -> pd.DataFrame:
        parts = [rows]
        if self.previous is not None:
            stored = as_stored(rows)
            parts.append(previous_columns(stored, self.previous.rows))
            if decisions := self.previous.decisions:
                labels = stored[["item", "group", "reference", "focal"]].to_dict("records")
                words = [previous_decision(row, decisions) for row in labels]
                parts.append(pd.DataFrame({PREVIOUS_DECISION: words}, rows.index))
        if (facts := self.item_facts) is not None:
            if "form" in rows:
                values = list(map(facts.of, rows["form"], rows["item"]))
            else:
                values = list(map(facts.on_any_form, rows["item"]))
            parts.append(pd.DataFrame(values, rows.index, self.facts))
        return pd.concat(parts, axis=1)


def as_stored(rows: pd.DataFrame) -> pd.DataFrame:
    """With labels as an earlier run's files have them, which spell out a line break in a name."""
    return rows.assign(**{name: rows[name].map(printable) for name in PLACE if name in rows})


def _with_text_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A label is text, even if it looks like a number or a truth value."""
    labels = [name for name in ("item", "reference", "focal") if name in frame]
    return frame.assign(**{name: [str(label) for label in frame[name]] for name in labels})


def _left_out(analysis: RunAnalysis) -> Iterable[Row]:
    for reason, people, focal in analysis.left_out.to_numpy():
        who = {"group": analysis.groups.group, "focal": "" if focal is None else str(focal)}
        yield who | {"reason": reason, "people": people}


def _passes(analysis: RunAnalysis) -> Iterable[Row]:
    for focal, number, anchors, *changes in analysis.result.history.to_numpy():
        dropped, restored = (", ".join(map(str, items)) for items in changes)
        who = {"group": analysis.groups.group, "focal": str(focal)}
        yield who | {"pass": number, "anchors": anchors, "dropped": dropped, "restored": restored}


def _settings(analysis: RunAnalysis) -> Iterable[Row]:
    for name, value in settings_as_text(analysis.result).items():
        yield {"group": analysis.groups.group, "setting": name, "value": value}
