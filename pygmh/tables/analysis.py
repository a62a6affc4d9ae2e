"""The settings of a table's summary, and the rows that they ask for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import field_validator, model_validator

from pygmh._base import limits, text
from pygmh._base.errors import InputError, require_choice, require_probability, setting
from pygmh._base.schema import Schema, option
from pygmh.tables.build.direction import as_list, regrouped, with_levels
from pygmh.tables.contrasts import HYPOTHESES, Scores, UnorderedLevelsError, checked_scores
from pygmh.tables.design_based import TooFewReplicatesError
from pygmh.tables.diagnostics import breslow_day_test, mantel_fleiss, zelen_or_reason
from pygmh.tables.difference import RiskDifference
from pygmh.tables.estimate import Estimate, RiskRatio, quantile
from pygmh.tables.estimators import (
    common_odds_ratio,
    common_risk_difference,
    common_risk_ratio,
    cumulative_odds_ratio,
    in_score_order,
    mann_whitney_probability,
)
from pygmh.tables.gmh import gmh_test
from pygmh.tables.kernels.batched import COLUMN, ROW, STRATUM
from pygmh.tables.kernels.differences import INTERVALS, RATE_INTERVALS, adjusted_rates, rate_limits
from pygmh.tables.kernels.effects import first_cell_deviations
from pygmh.tables.kernels.quadratic import ALTERNATIVES
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import Axis, LabelledTable, TooManyLevelsError, refuse_with_design
from pygmh.tables.mh import mh_test
from pygmh.tables.monte_carlo import resampled
from pygmh.tables.results import NO_WIDTH, size_entries, undefined_test

_TWO_BY_TWO = ("exact", "zelen", "zero_correction", "intervals", "margin")
SCORES_HELP = (
    "rank, ridit, modridit, logrank, logrank_ties, numbers (0,1,5) or labels (low=0,high=5)."
)
_CONVENTIONS = {
    "sas": "By SAS's conventions: row 1 against row 2 on column 1, text levels scored in order, "
    "0.5 added for the logit estimates, and the nominal Breslow-Day p-value.",
    "r": "By the conventions of R's mantelhaen.test: row 1 against row 2 on column 1, and the "
    "continuity correction wherever the deviation is at least 0.5.",
}


class TableSettings(Schema):
    """The keywords of `summarize_table`, the options of `pygmh table`, and their stored form.

    A record that lacks a key means its default, so a default must never change.
    """

    row_scores: Any = option(None, f"The rows' scores: {SCORES_HELP}", "SCORES")
    column_scores: Any = option(
        None, "The same for the columns. Scores by label also order the levels.", "SCORES"
    )
    conventions: str | None = option(
        None, "Give what a peer prints: sas for PROC FREQ, or r for mantelhaen.test.", "PEER"
    )
    confidence_level: float = option(0.95, "The level of every interval.", "LEVEL")
    intervals: tuple[str, ...] = option(
        (),
        "For the risk difference: wald, mn, binomial, newcombe, klingenberg, summary_score. The "
        "first is the main result.",
        "NAMES",
    )
    rate_interval: str = option(
        "clopper_pearson", "For each arm's rate: clopper_pearson, wald or wilson.", "NAME"
    )
    margin: float | None = option(
        None, "Test the risk difference against this signed proportion, such as -0.1.", "NUMBER"
    )
    alternative: str = option("two-sided", "For that test: two-sided, less or greater.", "SIDE")
    exact: bool = option(False, "Add the exact test of a 2 x 2 table.", "")
    zelen: bool = option(False, "Add Zelen's exact test of equal odds ratios.", "")
    resamples: int | None = option(None, "Add Monte Carlo p-values from this many tables.", "N")
    seed: int = option(0, "The seed of those tables.", "N")
    zero_correction: float | None = option(
        None, "For logit estimates, what to add to a stratum with a zero cell. SAS adds 0.5.", "N"
    )

    @field_validator("intervals", mode="before")
    @classmethod
    def _split_names(cls, given: Any) -> list[str]:
        return [name.strip() for names in as_list(given) for name in str(names).split(",")]

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        require_probability("`confidence_level`", self.confidence_level)
        require_choice("`alternative`", self.alternative, ALTERNATIVES)
        require_choice("`rate_interval`", self.rate_interval, RATE_INTERVALS)
        if self.conventions is not None:
            require_choice("`conventions`", self.conventions, _CONVENTIONS)
        for method in self.intervals:
            require_choice("`intervals`", method, [*INTERVALS, "summary_score"])
        return self

    def given(self) -> dict[str, Any]:
        """The keywords with which `summarize_table` repeats a stored analysis."""
        return self.model_dump(exclude_defaults=True)

    @property
    def logit_correction(self) -> float:
        if self.zero_correction is None:
            return 0.5 if self.conventions == "sas" else 0.0
        return self.zero_correction

    def require_use(self, tables: Sequence[LabelledTable]) -> None:
        """Refuse an option that none of these tables can honour."""
        for name, partner in (("seed", "resamples"), ("alternative", "margin")):
            if getattr(self, partner) is None and name in self.model_fields_set:
                raise InputError(f"{setting(name)} applies only with {setting(partner)}.")
        rows, columns, _ = tables[0].shape
        for name in filter(
            self._is_on, (*_TWO_BY_TWO, "resamples", "conventions", "rate_interval")
        ):
            if tables[0].sampling is not None:
                raise refuse_with_design(setting(name))
            if name in _TWO_BY_TWO and all(table.shape[:2] != (2, 2) for table in tables):
                role = "control" if columns == 2 else "event"
                raise InputError(
                    f"{setting(name)} needs a 2 x 2 table in each stratum, but this one is "
                    f"{rows} x {columns}. Name the {role} with {setting(role)}, or leave it out."
                )
        has_rates = any(table.shape[COLUMN] == 2 and table.sampling is None for table in tables)
        if self._is_on("rate_interval") and not has_rates:
            raise InputError("`rate_interval` needs two responses. Name the event with `event`.")
        has_intervals = has_rates or any(map(self._has_intervals, tables))
        if "confidence_level" in self.model_fields_set and not has_intervals:
            raise InputError(
                "`confidence_level` has no interval to apply to: estimates need two columns "
                "(`event`), or two rows (`control`) and ordered columns. Leave it out."
            )

    def for_two_arms_of(self, table: LabelledTable) -> Self:
        """The same scores for a part of this table, whose levels have other positions."""
        scores = {
            "row_scores": _by_label("row", table.rows, self.row_scores),
            "column_scores": _by_label("column", table.columns, self.column_scores),
        }
        return self.model_copy(update=scores)

    def _is_on(self, name: str) -> bool:
        value = getattr(self, name)
        is_set = name in self.model_fields_set and value is not None
        return is_set if name in ("margin", "resamples", "rate_interval") else bool(value)

    def _has_intervals(self, table: LabelledTable) -> bool:
        is_ordered = table.columns.scores is not None or self.column_scores is not None
        is_ordinal = table.shape[COLUMN] > 2 and is_ordered and table.sampling is None
        return table.shape[ROW] == 2 and (table.shape[COLUMN] == 2 or is_ordinal)


def with_conventions(table: LabelledTable, conventions: str | None) -> LabelledTable:
    """The table as a peer reads it. Both take the levels as they stand, and SAS scores any text."""
    if conventions is None:
        return table
    rows, columns = (
        replace(axis, scores=Axis.numbered("", len(axis.levels)).scores)
        if conventions == "sas" and axis.scores is None
        else axis
        for axis in (table.rows, table.columns)
    )
    return replace(table, rows=rows, columns=columns, needs_event=False, needs_treatment=False)


def _by_label(side: str, axis: Axis, scores: Scores) -> Scores:
    if scores is None or isinstance(scores, str | Mapping):
        return scores
    if axis.scores is None and not axis.is_laid_out and not hasattr(scores, "to_dict"):
        return scores  # They order nothing, and the tests that need them say so.
    return dict(zip(axis.levels, map(float, checked_scores(side, axis, scores)), strict=True))


Row = dict[str, Any]

_STRATUM_COLUMNS = ["measure", "stratum", "n", "estimate", "low", "high", "weight", "direction"]
_RESTING_ON_ORDER = {
    "row": ("correlation", "column_means"),
    "column": ("correlation", "row_means", "van_elteren", "cumulative_odds_ratio", "mann_whitney"),
}
_SCORES_SHOWN = 8
_PEOPLE_FOR_EACH_DF = 5
_SPARSE = (
    "too few people for so many levels, so prefer a Monte Carlo p-value (`resamples`); if a "
    "variable is continuous, read only the tests that score it"
)
_NOMINAL = (
    "this is the nominal p-value that SAS prints, but the strata are too thin for chi-square, so "
    "a small one is no evidence of unequal odds ratios"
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
    estimates: Sequence[Estimate]
    """The common odds ratio, risk ratio and risk difference, if the table is 2 x 2."""
    scoring: list[str]
    """Sentences on the scores and the conventions that were used."""
    settings: TableSettings

    @cached_property
    def by_stratum(self) -> pd.DataFrame:
        frames = [
            x.by_stratum(self.settings.confidence_level).assign(
                measure=x.measure, direction=x.direction
            )
            for x in self.estimates
        ]
        whole = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
        return whole.reindex(columns=_STRATUM_COLUMNS)

    @property
    def heading(self) -> str:
        arms = ""
        if self.is_pair_of_many:
            arms = f"{self.table.rows.describe(0)} against {self.table.rows.levels[1]}"
        elif self.table.control is not None:
            arms = "All arms"
        return ": ".join(part for part in (self.by, arms) if part)


def analyse(
    by: str,
    table: LabelledTable,
    settings: TableSettings,
    is_pair_of_many: bool,
    as_given: LabelledTable,
) -> Analysis:
    """`as_given` is the whole table, before any conventions scored its text."""
    rows = list(_generalized_rows(table, settings))
    estimates: Sequence[Estimate] = ()
    if table.shape[:2] == (2, 2):
        estimates = common = _common_estimates(table)
        rows += _two_by_two_rows(table, settings, common)
        rows += _crude_rows(table, settings.confidence_level)
    elif table.shape[COLUMN] > 2 and table.sampling is None:
        rows += _ordinal_rows(table, settings)
    if table.shape[COLUMN] == 2 and table.shape[ROW] <= limits.LEVELS and not table.needs_event:
        rows += _arm_rows(table, settings)
        rows += _adjusted_rows(table, settings)
    scoring = [
        *_describe_scores("row", table.rows, settings.row_scores),
        *_describe_scores("column", table.columns, settings.column_scores),
        *([_CONVENTIONS[settings.conventions]] if settings.conventions else []),
    ]
    if settings.conventions == "sas":
        _caution_on_sorted_text(rows, table, as_given, settings)
    rows = [row | {"by": by} for row in rows]
    return Analysis(by, table, is_pair_of_many, rows, estimates, scoring, settings)


def _caution_on_sorted_text(
    rows: Sequence[Row], table: LabelledTable, as_given: LabelledTable, settings: TableSettings
) -> None:
    """SAS scores marked, none and some as 1, 2 and 3, which can reverse an effect."""
    for side, axis, given, scores in (
        ("row", table.rows, as_given.rows, settings.row_scores),
        ("column", table.columns, as_given.columns, settings.column_scores),
    ):
        has_numbers = not (scores is None or isinstance(scores, str))
        if given.scores is not None or has_numbers or len(axis.levels) < 3:
            continue
        caution = (
            f"{axis.name} has no declared order, and is scored as SAS would, in the order "
            f"{text.listing(axis.levels)}; unless that is its true order, give "
            f"{setting(f'{side}_order')} before reading this"
        )
        for row in rows:
            if row["measure"].removesuffix("_monte_carlo") in _RESTING_ON_ORDER[side]:
                row["note"] = "; ".join(filter(None, [row["note"], caution]))


def _generalized_rows(table: LabelledTable, settings: TableSettings) -> Iterator[Row]:
    people = table.people_in(table.informative_strata)
    # Any two fixed scores make the one contrast that two levels have, so the four tests are one.
    is_fourfold = table.shape[:2] == (2, 2) and table.sampling is None
    has_scores = settings.row_scores is not None or settings.column_scores is not None
    shared = gmh_test(table) if is_fourfold and not has_scores else None
    for hypothesis, asked in HYPOTHESES.items():
        try:
            test = shared or gmh_test(
                table,
                hypothesis,
                row_scores=settings.row_scores if asked.scores_rows else None,
                column_scores=settings.column_scores if asked.scores_columns else None,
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
        if shared:
            test = replace(shared, measure=hypothesis, label=asked.label)
        is_sparse = test.df > 1 and people < _PEOPLE_FOR_EACH_DF * test.df
        # The test of trend is signed. Two rows have theirs, for the treatment, in "mh" or
        # "van_elteren": scores of 1 and 2 would give the opposite sign beside it.
        is_trend = hypothesis == "correlation" and table.shape[ROW] > 2
        row = test.tidy_row() if is_trend else _unsigned(test.tidy_row())
        yield row | ({"note": _SPARSE} if is_sparse else {})
        if settings.resamples is not None:
            yield resampled(test, settings.resamples, settings.seed).tidy_row()


def _unsigned(row: Row) -> Row:
    return {name: value for name, value in row.items() if name not in ("z", "direction")}


def _common_estimates(table: LabelledTable) -> tuple[Estimate, RiskRatio, RiskDifference]:
    return common_odds_ratio(table), common_risk_ratio(table), common_risk_difference(table)


def _crude_rows(table: LabelledTable, level: float) -> Iterator[Row]:
    """The same estimates with the strata pooled, which shows what adjusting for them does."""
    if table.shape[STRATUM] == 1:
        return
    destination = np.zeros(table.shape[STRATUM], np.intp)
    pooled = regrouped(table, STRATUM, destination, Axis.numbered("stratum", 1))
    for estimate in _common_estimates(pooled):
        label = f"{estimate.label.replace('Common', 'Crude')}, strata ignored"
        yield estimate.tidy_row(level) | {"measure": f"{estimate.measure}_crude", "label": label}


def _two_by_two_rows(
    table: LabelledTable,
    settings: TableSettings,
    common: tuple[Estimate, RiskRatio, RiskDifference],
) -> Iterator[Row]:
    level = settings.confidence_level
    odds_ratio, risk_ratio, difference = common
    if table.sampling is not None:
        yield from (estimate.tidy_row(level) for estimate in common)
        return
    logit: Row = {"method": "logit", "zero_correction": settings.logit_correction}
    yield from _mantel_haenszel_rows(table, settings)
    for tarone in (False, True):
        row = breslow_day_test(table, tarone=tarone).tidy_row()
        if settings.conventions == "sas" and row["df"] and row["note"]:
            row |= {"pvalue": row["nominal_pvalue"], "note": _NOMINAL}
        yield row
    if settings.zelen:
        yield zelen_or_reason(table).tidy_row()
    if settings.exact:
        yield mh_test(table, exact=True).tidy_row(level)
    yield odds_ratio.tidy_row(level)
    yield common_odds_ratio(table, **logit).tidy_row(level)
    yield risk_ratio.tidy_row(level)
    yield risk_ratio.interval_row("mn", level)
    yield common_risk_ratio(table, **logit).tidy_row(level)
    yield from _difference_rows(table, settings, difference)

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


def _mantel_haenszel_rows(table: LabelledTable, settings: TableSettings) -> Iterator[Row]:
    plain, corrected = mh_test(table, correction=False), mh_test(table)
    # A deviation of exactly 0.5 is corrected, whatever the rounding.
    if settings.conventions == "r" and plain.df and _deviation(table) < 0.5 - 1e-9:
        reason = "the deviation is under 0.5, where R makes no correction"
        corrected = replace(plain, measure=corrected.measure, label=corrected.label, reason=reason)
    yield from (test.tidy_row() for test in (plain, corrected))


def _deviation(table: LabelledTable) -> float:
    return abs(float(first_cell_deviations(TableStack.of(table)).total[0]))


def _difference_rows(
    table: LabelledTable, settings: TableSettings, difference: RiskDifference
) -> Iterator[Row]:
    yield difference.tidy_row(settings.confidence_level)
    estimates = [difference]
    for method in dict.fromkeys(["mn", *settings.intervals]):
        if method == "summary_score":
            estimates.append(common_risk_difference(table, method=method))
            yield estimates[-1].tidy_row(settings.confidence_level)
        elif method != "wald":
            yield difference.interval_row(method, settings.confidence_level)
    if settings.margin is not None:
        for estimate in estimates:
            yield estimate.test(settings.margin, alternative=settings.alternative).tidy_row()


def _ordinal_rows(table: LabelledTable, settings: TableSettings) -> Iterator[Row]:
    try:
        ordered = in_score_order(table, settings.column_scores)
    except UnorderedLevelsError:
        return  # The tests that score the columns already give the reason.
    if table.shape[ROW] <= limits.LEVELS:
        test = gmh_test(ordered, "row_means", column_scores="modridit")
        row = test.tidy_row() | {"measure": "van_elteren", "label": "van Elteren test"}
        yield _unsigned(row) if table.needs_treatment else row
    if table.shape[ROW] == 2:
        estimates: list[Estimate] = [mann_whitney_probability(ordered)]
        if table.shape[COLUMN] <= limits.LEVELS:
            estimates.insert(0, cumulative_odds_ratio(ordered))
        yield from (estimate.tidy_row(settings.confidence_level) for estimate in estimates)


def _arm_rows(table: LabelledTable, settings: TableSettings) -> Iterator[Row]:
    """Each arm's n/N, of everyone in it. With a sampling design the proportion is weighted."""
    people, weights = table.people.sum(axis=2), table.counts.sum(axis=2)
    shared, level = size_entries(table, table.usable_strata), settings.confidence_level
    for position, (events, others) in enumerate(weights.tolist()):
        size = float(people[position].sum())
        row = shared | {
            "measure": f"risk_row_{position + 1}",
            "label": table.rows.describe(position),
            "estimate": events / (events + others) if size else math.nan,
            "events": float(people[position, 0]),
            "n": size,
            "n_used": size,
            "direction": f"the {'weighted ' if table.sampling else ''}proportion with "
            f"{table.columns.describe(0)}",
        }
        if size and table.sampling is None:
            row |= _rate_interval(
                *rate_limits(events, others, settings.rate_interval, level), level
            )
        yield row


def _adjusted_rows(table: LabelledTable, settings: TableSettings) -> Iterator[Row]:
    """The two rates whose difference is the common risk difference."""
    strata, level = table.compared_strata, settings.confidence_level
    if table.shape[ROW] != 2 or len(strata) == 1 or not strata.any() or table.sampling is not None:
        return
    rates, errors = adjusted_rates(table.counts[:, :, strata])
    for position, (rate, error) in enumerate(zip(rates.tolist(), errors.tolist(), strict=True)):
        reach = quantile(table, level) * error
        yield {
            "measure": f"adjusted_risk_row_{position + 1}",
            "label": table.rows.describe(position),
            "estimate": rate,
            "standard_error": error,
            "direction": f"the stratum-adjusted proportion with {table.columns.describe(0)}",
            **_rate_interval(max(rate - reach, 0.0), min(rate + reach, 1.0), level),
            **size_entries(table, strata),
        }


def _rate_interval(low: float, high: float, level: float) -> Row:
    if low < high:
        return {"low": low, "high": high, "confidence_level": level}
    return {"low": math.nan, "high": math.nan, "confidence_level": level, "note": NO_WIDTH}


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
