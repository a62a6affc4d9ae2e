"""A run: one or more analyses, and the tables that its files hold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

import pandas as pd

from pygmh.audit import names
from pygmh.audit.inputs import InputFile
from pygmh.audit.record import Skipped
from pygmh.dif.followup.bundles import BUNDLE_COLUMNS
from pygmh.dif.followup.counts import COUNT_COLUMNS, class_counts, is_flagged
from pygmh.dif.followup.distractors import DISTRACTOR_COLUMNS
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.gaps import GAP_COLUMNS
from pygmh.dif.followup.pooling import POOLED_COLUMNS, POOLED_FORM
from pygmh.dif.followup.previous import previous_columns
from pygmh.dif.result import MatchedCounts
from pygmh.dif.settings import Settings
from pygmh.report.settings_text import settings_as_text
from pygmh.runs.analysis import Row, RunAnalysis
from pygmh.runs.earlier import EarlierRun


@dataclass(frozen=True, eq=False)
class Pool:
    """One comparison of a plan on one scale, over all the forms."""

    scale: str | None
    analyses: list[int]
    """Positions among the run's analyses."""
    settings: Settings
    table: pd.DataFrame
    counts: list[MatchedCounts]
    """What the plots of each focal group's rows rest on."""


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
        made = self._gathered(RunAnalysis.summary_rows, COUNT_COLUMNS)
        pooled = [
            {**rows.iloc[0], "form": POOLED_FORM, "scale": pool.scale or ""}
            | class_counts(rows["dif_class"], rows["inconclusive"])
            for pool in self.pools
            for _, rows in pool.table.groupby("focal", sort=False)
        ]
        skipped = [
            {x: value or "" for x, value in each} | class_counts([], []) for each in self.skipped
        ]
        return pd.DataFrame([*made.to_dict("records"), *pooled, *skipped], columns=made.columns)

    @cached_property
    def fact_counts(self) -> pd.DataFrame:
        """The same counts for each value of each fact that items share."""
        facts = self.item_facts or ItemFacts((), {})
        shared = facts.shared_names()
        return self._gathered(
            lambda x: x.fact_rows(facts, shared), ["fact", "value", *COUNT_COLUMNS]
        )

    @cached_property
    def gaps(self) -> pd.DataFrame:
        """The focal group's mean test score less the reference group's, in SDs."""
        return self._gathered(RunAnalysis.gap_rows, GAP_COLUMNS)

    @cached_property
    def bundles(self) -> pd.DataFrame:
        """The sum of each bundle's items, tested as one item."""
        return self._gathered(RunAnalysis.bundle_rows, BUNDLE_COLUMNS)

    @cached_property
    def distractors(self) -> pd.DataFrame:
        """Who chose each option, among matched people. It shows the key."""
        rows = self._gathered(RunAnalysis.distractor_rows, DISTRACTOR_COLUMNS)
        return rows.astype({"n_reference": "Int64", "n_focal": "Int64"})

    @cached_property
    def cautions(self) -> pd.DataFrame:
        """One row for each comparison that has any."""
        return self._gathered(RunAnalysis.caution_rows, ["caution"])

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
        """Those in class B or C in any comparison: over all forms if pooled, or else on any."""
        rows = self.pooled if self.pools else self.results
        return int(rows["item"][rows["dif_class"].map(is_flagged)].nunique())

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that have any rows, by the names of their files."""
        tables = {
            names.RESULTS: self.results,
            names.SUMMARY: self.summary,
            names.POOLED: self.pooled,
            names.OMNIBUS: self.omnibus,
            names.GAPS: self.gaps,
            names.FACT_COUNTS: self.fact_counts,
            names.BUNDLES: self.bundles,
            names.DISTRACTORS: self.distractors,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def sheets(self) -> dict[str, pd.DataFrame]:
        """The workbook's sheets that have any rows."""
        skipped = pd.DataFrame([dict(each) for each in self.skipped]).dropna(axis=1, how="all")
        sheets = {
            "Results": self.results,
            "Cautions": self.cautions,
            "Not analysed": skipped,
            **{names.SHEETS[name]: table for name, table in self.tables().items()},
            "Left out": self._gathered(_left_out, ["reason", "people"], ["group", "focal"]),
            "Purification": self._gathered(
                _passes, ["pass", "anchors", "dropped", "restored"], ["group", "focal"]
            ),
            "Settings": self._gathered(_settings, ["setting", "value"], ["group"]),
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

    def _gathered(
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
            parts.append(previous_columns(rows, self.previous.rows))
        if (facts := self.item_facts) is not None:
            if "form" in rows:
                values = list(map(facts.of, rows["form"], rows["item"]))
            else:
                values = list(map(facts.on_any_form, rows["item"]))
            parts.append(pd.DataFrame(values, rows.index, self.facts))
        return pd.concat(parts, axis=1)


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
