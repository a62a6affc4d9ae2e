"""One analysis of a run: a form, or one of its scales, by one grouping variable."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.labels import spelling
from pygmh.audit.inputs import InputFile
from pygmh.dif.followup.bundles import bundle_columns
from pygmh.dif.followup.counts import class_counts
from pygmh.dif.followup.distractors import distractor_columns
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.follow import FollowedUp
from pygmh.dif.result import DifResult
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
    followups: tuple[FollowedUp, ...] = ()
    """One for each comparison, or none if the run was made from a result alone."""
    withheld: Mapping[int, str] = field(default_factory=dict)
    """Why an item gets no class whatever its table shows, by its position."""
    rows: "pd.Index[int] | None" = None
    """The file's rows that were in use, as `Form.rows` numbers them."""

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
        for groups, classes in zip(self._groups(), self._classes(), strict=True):
            yield groups | class_counts(*classes)

    def fact_rows(self, facts: ItemFacts, names: list[str]) -> Iterator[Row]:
        for groups, classes in zip(self._groups(), self._classes(), strict=True):
            yield from (groups | x for x in facts.counts(names, self.form, self.items, *classes))

    def caution_rows(self) -> Iterator[Row]:
        for groups, comparison in zip(self._groups(), self.result.comparisons, strict=True):
            if comparison.cautions:
                yield groups | {"caution": " ".join(comparison.cautions)}

    def gap_rows(self) -> Iterator[Row]:
        return self._followed_up(lambda each: [each.gap.row()])

    def bundle_rows(self) -> Iterator[Row]:
        rules = self.result.settings, self.result.step, self.withheld
        return self._followed_up(
            lambda each: _rows(bundle_columns(each.bundles, *rules)) if each.bundles else []
        )

    def distractor_rows(self) -> Iterator[Row]:
        rules = self.items, self.result.settings.alpha
        return self._followed_up(
            lambda each: _rows(distractor_columns(each.options, *rules)) if each.options else []
        )

    def _followed_up(self, rows_of: Callable[[FollowedUp], list[Row]]) -> Iterator[Row]:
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
