"""Everything that applies to a stratified table, in one call."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.schema import takes_keywords
from pygmh.tables.analysis import Analysis, TableSettings, analyse, with_conventions
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.build.direction import directed, two_arms
from pygmh.tables.kernels.batched import ROW
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import tidy_frame
from pygmh.tables.summary_text import as_html, as_text, sections


@dataclass(frozen=True, eq=False, repr=False)
class TableSummary:
    """What `summarize_table` returns. It prints as text, and `to_frame()` has every number."""

    analyses: Sequence[Analysis]
    """One for each table, and for each arm against the control."""

    @property
    def table(self) -> LabelledTable:
        """The table, or the first of several."""
        return self.analyses[0].table

    @cached_property
    def by_stratum(self) -> pd.DataFrame:
        """Each stratum's odds ratio, risk ratio and risk difference, with its weight in each."""
        frames = [
            each.by_stratum.assign(by=each.by, treatment=each.rows[0].get("treatment", ""))
            for each in self.analyses
        ]
        whole = pd.concat([x for x in frames if len(x)] or frames[:1], ignore_index=True)
        return whole[[*whole.columns.drop(["direction", "weight"]), "direction", "weight"]]

    def to_frame(self) -> pd.DataFrame:
        """One row for each test and estimate, with fixed column names."""
        return tidy_frame([row for analysis in self.analyses for row in analysis.rows])

    def __repr__(self) -> str:
        return as_text(sections(self.analyses))

    def _repr_html_(self) -> str:
        return as_html(sections(self.analyses))


@takes_keywords(TableSettings)
def summarize_table(
    table: TableLike,
    *,
    event: Hashable | Sequence[Hashable] | None = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
    **settings: Any,
) -> TableSummary:
    """The Cochran-Mantel-Haenszel tests, and the estimates that fit the table.

    Two arms and two responses get rates, ratios and differences. An ordered response gets van
    Elteren's test and two effect sizes. With a control, each other arm is also analysed against
    it, as if the data held only those two. An option that no table can honour is refused.

    Args:
        table: An array `[row, column, stratum]`, a list of 2-D tables, a labelled table, or the
            result of `stratified_tables`.
        event: As in `stratified_table`, for a table that was made without it.
        treatment: The same.
        control: The same.
        **settings: The fields of `TableSettings`.

    Returns:
        The summary. A result that is undefined or withheld is a row with NaN and a `note`.

    Examples:
        >>> import pygmh
        >>> summary = pygmh.summarize_table([[[16, 11], [5, 20]], [[12, 16], [7, 19]]])
        >>> results = summary.to_frame().set_index("measure")
        >>> results.loc["odds_ratio", ["estimate", "n"]].astype(float).round(4).tolist()
        [3.3132, 106.0]
    """
    checked = TableSettings.checked({name: x for name, x in settings.items() if x is not None})
    given = table if isinstance(table, Mapping) else {"": table}
    if not given:
        raise InputError("There is no table to summarize.")
    tables = {
        str(by): directed(as_table(each, allows_design=True), event, treatment, control)
        for by, each in given.items()
    }
    limits.enforce(
        sum(1 if each.control is None else each.shape[ROW] for each in tables.values()),
        limits.TABLE_ANALYSES,
        "Too many analyses for one summary",
        "Choose fewer visits, endpoints or arms with `where`.",
    )
    planned = [plan for by, each in tables.items() for plan in _plans(by, each, checked)]
    checked.require_use([each for _, each, *_ in planned])
    return TableSummary([analyse(*plan) for plan in planned])


def _plans(
    by: str, given: LabelledTable, settings: TableSettings
) -> Iterator[tuple[str, LabelledTable, TableSettings, bool, LabelledTable]]:
    table = with_conventions(given, settings.conventions)
    yield by, table, settings, False, given
    if table.control is None:
        return
    for_pairs = settings.for_two_arms_of(table)
    for arm in range(table.shape[ROW]):
        if arm != table.control:
            pair = replace(
                two_arms(table, arm, table.control), left_out={}, remarks=(), set_aside={}
            )
            yield by, with_conventions(pair, settings.conventions), for_pairs, True, given
