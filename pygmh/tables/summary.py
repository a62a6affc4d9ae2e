"""Everything that applies to a stratified table, in one call."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.tables.analysis import Analysis, Request, analyse
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.build.direction import as_list, directed, two_arms
from pygmh.tables.contrasts import Scores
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
        """Each stratum's odds ratio, risk ratio and risk difference, for the 2 x 2 tables."""
        frames = [
            each.by_stratum.assign(by=each.by, treatment=each.rows[0].get("treatment", ""))
            for each in self.analyses
        ]
        whole = pd.concat([x for x in frames if len(x)] or frames[:1], ignore_index=True)
        return whole[[*whole.columns.drop("direction"), "direction"]]

    def to_frame(self) -> pd.DataFrame:
        """One row for each test and estimate, with fixed column names."""
        return tidy_frame([row for analysis in self.analyses for row in analysis.rows])

    def __repr__(self) -> str:
        return as_text(sections(self.analyses))

    def _repr_html_(self) -> str:
        return as_html(sections(self.analyses))


def summarize_table(
    table: TableLike,
    *,
    row_scores: Scores = None,
    column_scores: Scores = None,
    confidence_level: float | None = None,
    exact: bool = False,
    zelen: bool = False,
    resamples: int | None = None,
    seed: int | None = None,
    zero_correction: float = 0,
    intervals: str | Sequence[str] = (),
    margin: float | None = None,
    alternative: str | None = None,
    event: Hashable | Sequence[Hashable] | None = None,
    treatment: Hashable | None = None,
    control: Hashable | None = None,
) -> TableSummary:
    """The Cochran-Mantel-Haenszel tests, and the estimates that fit the table.

    Two arms and two responses get ratios, differences and n/N. An ordered response gets van
    Elteren's test and two effect sizes. With a control, each other arm is also analysed against
    it, as if the data held only those two. An option that no table can honour is refused.

    Args:
        table: An array `[row, column, stratum]`, a list of 2-D tables, a labelled table, or the
            result of `stratified_tables`.
        row_scores: As in `gmh_test`.
        column_scores: As in `gmh_test`. Scores by label also order the levels.
        confidence_level: The level of every interval. The default is 0.95.
        exact: Add the exact test of a 2 x 2 table.
        zelen: Add Zelen's exact test of equal odds ratios.
        resamples: Add Monte Carlo p-values from this many sampled tables.
        seed: The seed of those samples. The default is 0.
        zero_correction: As in `common_odds_ratio`, for the logit estimates only.
        intervals: More for the risk difference than Wald's and Miettinen and Nurminen's:
            `"binomial"`, `"newcombe"`, `"klingenberg"` or `"summary_score"`.
        margin: Add the test of the risk difference against this signed proportion.
        alternative: For that test, `"two-sided"` (the default), `"less"` or `"greater"`.
        event: As in `stratified_table`, for a table that was made without it.
        treatment: The same.
        control: The same.

    Returns:
        The summary. A result that is undefined or withheld is a row with NaN and a `note`.

    Examples:
        >>> import pygmh
        >>> summary = pygmh.summarize_table([[[16, 11], [5, 20]], [[12, 16], [7, 19]]])
        >>> results = summary.to_frame().set_index("measure")
        >>> results.loc["odds_ratio", ["estimate", "n"]].astype(float).round(4).tolist()
        [3.3132, 106.0]
    """
    request = Request(
        row_scores=row_scores,
        column_scores=column_scores,
        confidence_level=confidence_level,
        exact=exact,
        zelen=zelen,
        resamples=resamples,
        seed=seed,
        zero_correction=zero_correction,
        intervals=as_list(intervals),
        margin=margin,
        alternative=alternative,
    )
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
        "Choose fewer visits, endpoints or arms with where (--where).",
    )
    planned = [plan for by, each in tables.items() for plan in _plans(by, each, request)]
    request.require_use([each for _, each, _, _ in planned])
    return TableSummary([analyse(*plan) for plan in planned])


def _plans(
    by: str, table: LabelledTable, request: Request
) -> Iterator[tuple[str, LabelledTable, Request, bool]]:
    yield by, table, request, False
    if table.control is None:
        return
    for_pairs = request.for_two_arms_of(table)
    for arm in range(table.shape[ROW]):
        if arm != table.control:
            pair = replace(
                two_arms(table, arm, table.control), left_out={}, remarks=(), set_aside={}
            )
            yield by, pair, for_pairs, True
