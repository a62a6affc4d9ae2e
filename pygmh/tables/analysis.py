"""Every analysis that a table's summary holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pygmh._base import limits, text
from pygmh._base.errors import InputError, require_choice, require_probability
from pygmh.tables.build.direction import with_levels
from pygmh.tables.contrasts import HYPOTHESES, Scores, UnorderedLevelsError, checked_scores
from pygmh.tables.design_based import TooFewReplicatesError
from pygmh.tables.diagnostics import breslow_day_test, mantel_fleiss, zelen_or_reason
from pygmh.tables.estimate import Estimate, RiskDifference
from pygmh.tables.estimators import (
    common_odds_ratio,
    common_risk_difference,
    common_risk_ratio,
    cumulative_odds_ratio,
    in_score_order,
    mann_whitney_probability,
)
from pygmh.tables.gmh import gmh_test
from pygmh.tables.kernels.batched import COLUMN, ROW
from pygmh.tables.kernels.differences import INTERVALS
from pygmh.tables.labelled import Axis, LabelledTable, TooManyLevelsError, refuse_with_design
from pygmh.tables.mh import mh_test
from pygmh.tables.monte_carlo import resampled
from pygmh.tables.results import size_entries, undefined_test

_TWO_BY_TWO = ("exact", "zelen", "zero_correction", "intervals", "margin")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keywords of `summarize_table`, which describes them."""

    row_scores: Scores
    column_scores: Scores
    confidence_level: float | None
    exact: bool
    zelen: bool
    resamples: int | None
    seed: int | None
    zero_correction: float
    intervals: Sequence[str]
    margin: float | None
    alternative: str | None

    def __post_init__(self) -> None:
        require_probability("confidence_level", self.level)
        for method in self.intervals:
            require_choice("intervals", method, [*INTERVALS, "summary_score"])
        for name, partner in (("seed", "resamples"), ("alternative", "margin")):
            if getattr(self, name) is not None and getattr(self, partner) is None:
                raise InputError(f"{_option(name)} applies only with {_option(partner)}.")

    @property
    def level(self) -> float:
        return 0.95 if self.confidence_level is None else self.confidence_level

    @property
    def sides(self) -> str:
        return "two-sided" if self.alternative is None else self.alternative

    def require_use(self, tables: Sequence[LabelledTable]) -> None:
        """Refuse an option that none of these tables can honour."""
        rows, columns, _ = tables[0].shape
        for name in filter(self._is_given, (*_TWO_BY_TWO, "resamples")):
            if tables[0].sampling is not None:
                raise refuse_with_design(_option(name))
            if name in _TWO_BY_TWO and all(table.shape[:2] != (2, 2) for table in tables):
                remedy = "the control (--control)" if columns == 2 else "the event (--event)"
                raise InputError(
                    f"{_option(name)} needs a 2 x 2 table in each stratum, but this one is "
                    f"{rows} x {columns}. Name {remedy}, or leave it out."
                )
        if self.confidence_level is not None and not any(map(self._has_intervals, tables)):
            raise InputError(
                f"{_option('confidence_level')} has no interval to apply to: estimates need two "
                "rows (--control), and two columns (--event) or ordered ones. Leave it out."
            )

    def for_two_arms_of(self, table: LabelledTable) -> "Request":
        """The same scores for a part of this table, whose levels have other positions."""
        return replace(
            self,
            row_scores=_by_label("row", table.rows, self.row_scores),
            column_scores=_by_label("column", table.columns, self.column_scores),
        )

    def _is_given(self, name: str) -> bool:
        value = getattr(self, name)
        return value is not None if name in ("margin", "resamples") else bool(value)

    def _has_intervals(self, table: LabelledTable) -> bool:
        is_ordered = table.columns.scores is not None or self.column_scores is not None
        is_ordinal = table.shape[COLUMN] > 2 and is_ordered and table.sampling is None
        return table.shape[ROW] == 2 and (table.shape[COLUMN] == 2 or is_ordinal)


def _by_label(side: str, axis: Axis, scores: Scores) -> Scores:
    if scores is None or isinstance(scores, str | Mapping):
        return scores
    if axis.scores is None and not axis.is_laid_out and not hasattr(scores, "to_dict"):
        return scores  # They order nothing, and the tests that need them say so.
    return dict(zip(axis.levels, map(float, checked_scores(side, axis, scores)), strict=True))


def _option(name: str) -> str:
    return f"{name} (--{name.replace('_', '-')})"


Row = dict[str, Any]

_STRATUM_COLUMNS = ["measure", "stratum", "n", "estimate", "low", "high", "direction"]
_SCORES_SHOWN = 8
_PEOPLE_FOR_EACH_DF = 5
_SPARSE = (
    "too few people for so many levels, so prefer a Monte Carlo p-value (--resamples); if a "
    "variable is continuous, read only the tests that score it"
)
_TOO_MANY_LEVELS = "there are too many levels to tell apart, so read the tests that score them"
_TOO_LARGE_FOR_A_DESIGN = (
    f"a test under a sampling design takes at most {limits.LEVELS} levels and "
    f"{limits.CELLS_IN_A_STRATUM:,} cells in a stratum, so round the values or merge levels"
)


@dataclass(frozen=True, eq=False)
class Analysis:
    """One table of a summary, with its tidy rows."""

    by: str
    """The visit or endpoint, or nothing."""
    table: LabelledTable
    is_pair_of_many: bool
    """Whether this is two arms of the table before it."""
    rows: list[Row]
    by_stratum: pd.DataFrame
    scoring: list[str]
    """Sentences on the scores that were used."""

    @property
    def heading(self) -> str:
        arms = ""
        if self.is_pair_of_many:
            arms = f"{self.table.rows.describe(0)} against {self.table.rows.levels[1]}"
        elif self.table.control is not None:
            arms = "All arms"
        return ": ".join(part for part in (self.by, arms) if part)


def analyse(by: str, table: LabelledTable, request: Request, is_pair_of_many: bool) -> Analysis:
    rows = list(_generalized_rows(table, request))
    by_stratum = pd.DataFrame(columns=_STRATUM_COLUMNS)
    if table.shape[:2] == (2, 2):
        common = common_odds_ratio(table), common_risk_ratio(table), common_risk_difference(table)
        rows += _two_by_two_rows(table, request, common)
        frames = [
            x.by_stratum(request.level).assign(measure=x.measure, direction=x.direction)
            for x in common
        ]
        by_stratum = pd.concat(frames, ignore_index=True)[_STRATUM_COLUMNS]
    elif table.shape[COLUMN] > 2 and table.sampling is None:
        rows += _ordinal_rows(table, request)
    if table.shape[COLUMN] == 2 and table.shape[ROW] <= limits.LEVELS and not table.needs_event:
        rows += _arm_rows(table)
    scoring = [
        *_describe_scores("row", table.rows, request.row_scores),
        *_describe_scores("column", table.columns, request.column_scores),
    ]
    rows = [row | {"by": by} for row in rows]
    return Analysis(by, table, is_pair_of_many, rows, by_stratum, scoring)


def _generalized_rows(table: LabelledTable, request: Request) -> Iterator[Row]:
    people = table.people_in(table.informative_strata)
    for hypothesis, asked in HYPOTHESES.items():
        try:
            test = gmh_test(
                table,
                hypothesis,
                row_scores=request.row_scores if asked.scores_rows else None,
                column_scores=request.column_scores if asked.scores_columns else None,
            )
        except (UnorderedLevelsError, TooFewReplicatesError) as error:
            yield undefined_test(hypothesis, asked.label, str(error), table).tidy_row()
            continue
        except TooManyLevelsError:
            if hypothesis == "correlation" and table.sampling is None:
                raise  # It scores both sides, so no other test is left.
            reason = _TOO_MANY_LEVELS if table.sampling is None else _TOO_LARGE_FOR_A_DESIGN
            yield undefined_test(hypothesis, asked.label, reason, table).tidy_row()
            continue
        is_sparse = test.df > 1 and people < _PEOPLE_FOR_EACH_DF * test.df
        yield test.tidy_row() | ({"note": _SPARSE} if is_sparse else {})
        if request.resamples is not None:
            yield resampled(test, request.resamples, request.seed or 0).tidy_row()


def _two_by_two_rows(
    table: LabelledTable, request: Request, common: tuple[Estimate, Estimate, RiskDifference]
) -> Iterator[Row]:
    level = request.level
    odds_ratio, risk_ratio, difference = common
    if table.sampling is not None:
        yield from (estimate.tidy_row(level) for estimate in common)
        return
    logit: Row = {"method": "logit", "zero_correction": request.zero_correction}
    yield mh_test(table, correction=False).tidy_row()
    yield mh_test(table).tidy_row()
    yield breslow_day_test(table).tidy_row()
    yield breslow_day_test(table, tarone=True).tidy_row()
    if request.zelen:
        yield zelen_or_reason(table).tidy_row()
    if request.exact:
        yield mh_test(table, exact=True).tidy_row(level)
    yield odds_ratio.tidy_row(level)
    yield common_odds_ratio(table, **logit).tidy_row(level)
    yield risk_ratio.tidy_row(level)
    yield common_risk_ratio(table, **logit).tidy_row(level)
    yield from _difference_rows(table, request, difference)

    other_event = with_levels(table, COLUMN, [1, 0])
    for estimate in (common_risk_ratio(other_event), common_risk_ratio(other_event, **logit)):
        names = {"measure": f"{estimate.measure}_column_2", "label": f"{estimate.label} (column 2)"}
        same_reason = {"note": risk_ratio.reason} if table.needs_direction else {}
        yield estimate.tidy_row(level) | names | same_reason

    criterion = mantel_fleiss(table)
    is_low = criterion < 5 and table.informative_strata.any()
    yield {
        "measure": "mantel_fleiss",
        "label": "Mantel-Fleiss criterion",
        "statistic": criterion,
        "note": "below 5, so prefer the exact test to the chi-square p-values" if is_low else "",
        **size_entries(table, table.informative_strata),
    }


def _difference_rows(
    table: LabelledTable, request: Request, difference: RiskDifference
) -> Iterator[Row]:
    yield difference.tidy_row(request.level)
    estimates = [difference]
    for method in dict.fromkeys(["mn", *request.intervals]):
        if method == "summary_score":
            estimates.append(common_risk_difference(table, method=method))
            yield estimates[-1].tidy_row(request.level)
        elif method != "wald":
            yield difference.interval_row(method, request.level)
    if request.margin is not None:
        for estimate in estimates:
            yield estimate.test(request.margin, alternative=request.sides).tidy_row()


def _ordinal_rows(table: LabelledTable, request: Request) -> Iterator[Row]:
    try:
        ordered = in_score_order(table, request.column_scores)
    except UnorderedLevelsError:
        return  # The tests that score the columns already give the reason.
    if table.shape[ROW] <= limits.LEVELS:
        test = gmh_test(ordered, "row_means", column_scores="modridit")
        yield replace(test, measure="van_elteren", label="van Elteren test").tidy_row()
    if table.shape[ROW] == 2:
        estimates: list[Estimate] = [mann_whitney_probability(ordered)]
        if table.shape[COLUMN] <= limits.LEVELS:
            estimates.insert(0, cumulative_odds_ratio(ordered))
        yield from (estimate.tidy_row(request.level) for estimate in estimates)


def _arm_rows(table: LabelledTable) -> Iterator[Row]:
    """Each arm's n/N, of everyone in it. With a sampling design the proportion is weighted."""
    people, weights = table.people.sum(axis=2), table.counts.sum(axis=2)
    shared = size_entries(table, table.usable_strata)
    for position, (events, others) in enumerate(weights):
        size = float(people[position].sum())
        yield shared | {
            "measure": f"risk_row_{position + 1}",
            "label": table.rows.describe(position),
            "estimate": events / (events + others) if size else float("nan"),
            "events": float(people[position, 0]),
            "n": size,
            "n_used": size,
            "direction": f"the {'weighted ' if table.sampling else ''}proportion with "
            f"{table.columns.describe(0)}",
        }


def _describe_scores(side: str, axis: Axis, given: Scores) -> list[str]:
    if len(axis.levels) < 3:
        return []
    try:
        scores = checked_scores(side, axis, given)
    except UnorderedLevelsError:
        return []
    if isinstance(scores, str):
        return [f"Scores of {axis.name}: {scores}, in the order {text.listing(axis.levels)}."]
    if len(axis.levels) > _SCORES_SHOWN and list(axis.levels) == scores.tolist():
        return [f"Scores of {axis.name}: its own values."]
    pairs = [
        f"{level}" if level == score else f"{level} = {score:g}"
        for level, score in zip(axis.levels, scores.tolist(), strict=True)
    ]
    return [f"Scores of {axis.name}: {text.listing(pairs)}."]
