"""The rows that a table's results must have, in their order."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pygmh.verify.second.table import conditional, effects
from pygmh.verify.second.table.conditional import NO_TEST
from pygmh.verify.second.table.effects import UNDEFINED, Effect
from pygmh.verify.second.table.generalized import generalized, sampled_pvalue
from pygmh.verify.second.table.stored import Four, Row, Side, Stratum, Table, fours, people

_SCORED = {
    "correlation": (True, True),
    "row_means": (False, True),
    "column_means": (True, False),
    "general": (False, False),
}
MEASURES = ("odds_ratio", "risk_ratio", "risk_difference")
LEVELS, CELLS, _ENTRIES = 200, 2_500, 100_000_000


def analyses(table: Table) -> list[Table]:
    arms = () if table.control is None else range(len(table.rows.labels))
    return [table, *(table.against_control(arm) for arm in arms if arm != table.control)]


@dataclass(frozen=True)
class Results:
    table: Table
    settings: Mapping[str, Any]
    is_past_zelens_limit: Callable[[Sequence[Four]], bool] | None = field(
        default=None, kw_only=True
    )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.table.rows.labels), len(self.table.columns.labels)

    @property
    def quantile(self) -> float:
        return effects.normal_quantile(self.settings["confidence_level"])

    def rows(self) -> Iterator[Row]:
        """A Monte Carlo row has `sample`, a function that gives a p-value, in place of one."""
        rows, columns = self.shape
        has_strata = len(self.table.strata) > 1
        yield from self._generalized()
        if (rows, columns) == (2, 2):
            yield from self._two_by_two()
            for measure in MEASURES if has_strata else ():
                yield self._pooled()._common(measure) | {"measure": f"{measure}_crude"}
        elif columns > 2 and self.table.columns.scores is not None:
            yield from self._ordinal()
        if columns == 2 and rows <= LEVELS and not self.table.needs_event:
            yield from map(self._arm, range(rows))
            if rows == 2 and has_strata and self.table.compared:
                yield from self._adjusted()

    def by_stratum(self) -> Iterator[Row]:
        if self.shape != (2, 2):
            return
        shared = {"by": self.table.by, "treatment": self.table.rows.labels[0]}
        for measure in MEASURES:
            weights = [
                effects.stratum_weight(measure, *four)
                if replace(self.table, strata=[x]).compared
                else 0.0
                for x, four in zip(self.table.strata, self._sums(), strict=True)
            ]
            total = math.nan if self.table.is_withheld else math.fsum(weights) or math.nan
            for stratum, name in enumerate(self.table.names):
                row = self._only(stratum)._common(measure)
                keys = ("measure", "n", "estimate", "low", "high", "direction")
                figures = {key: row[key] for key in keys}
                yield shared | figures | {"stratum": name, "weight": weights[stratum] / total}

    def _only(self, stratum: int) -> "Results":
        return replace(self, table=replace(self.table, strata=[self.table.strata[stratum]]))

    def _pooled(self) -> "Results":
        pooled: Stratum = {}
        for cell, count in chain.from_iterable(x.items() for x in self.table.strata):
            pooled[cell] = pooled.get(cell, 0) + count
        return replace(self, table=replace(self.table, strata=[pooled]))

    def _sums(self) -> Sequence[Any]:
        """Each stratum's four cells, as the estimates weigh them."""
        return fours(self.table.strata)

    def _test(self, used: Sequence[Stratum], rows: Side | None, columns: Side | None) -> Row:
        return generalized(used, rows, columns)

    def _effect(self, measure: str, used: Sequence[Stratum]) -> Effect:
        effect: Effect = getattr(effects, measure)(fours(used))
        return effect

    def _row(self, measure: str, used: Sequence[Stratum], figures: Row) -> Row:
        sizes = {"n": float(people(self.table.strata)), "n_used": float(people(used))}
        arms = {}
        if self.shape[0] == 2:
            arms = dict(zip(("treatment", "control"), self.table.rows.labels, strict=True))
        return {"measure": measure, "by": self.table.by} | arms | sizes | figures

    def _estimate(self, measure: str, used: Sequence[Stratum], effect: Effect) -> Row:
        estimate, error = UNDEFINED if self.table.is_withheld else effect
        level = self.settings["confidence_level"]
        reach = self.quantile * error if error > 0 else math.nan
        if math.isnan(reach):
            low = high = math.nan
        elif "ratio" in measure:
            low, high = estimate * math.exp(-reach), estimate * math.exp(reach)
        elif "difference" in measure:
            low, high = max(estimate - reach, -1.0), min(estimate + reach, 1.0)
        else:
            factor = math.exp(reach / (estimate * (1 - estimate)))
            low, high = (estimate / (estimate + (1 - estimate) * x) for x in (factor, 1 / factor))
        figures = {"estimate": estimate, "standard_error": error, "low": low, "high": high}
        words = {"confidence_level": level, "direction": self._direction(measure)}
        return self._row(measure, used, figures | words)

    def _direction(self, measure: str) -> Any:
        if measure in ("cumulative_odds_ratio", "mann_whitney"):
            return ...
        quantity = "risk" if "risk" in measure else "odds"
        operation = "minus" if "difference" in measure else "divided by"
        event, first, second = self.table.columns.words(0), *map(self.table.rows.words, (0, 1))
        return f"the {quantity} of {event} for {first}, {operation} the {quantity} for {second}"

    def _is_too_large(self, scores_rows: bool, scores_columns: bool) -> bool:
        R, C = self.shape
        if scores_rows or scores_columns:
            return max(0 if scores_rows else R, 0 if scores_columns else C) > LEVELS
        return (
            max(R, C) > LEVELS or R * C > CELLS or (R * C) ** 2 * len(self.table.strata) > _ENTRIES
        )

    def _generalized(self) -> Iterator[Row]:
        table, used = self.table, self.table.informative
        for hypothesis, (scores_rows, scores_columns) in _SCORED.items():
            sides = table.rows if scores_rows else None, table.columns if scores_columns else None
            too_large = self._is_too_large(scores_rows, scores_columns)
            if too_large or any(side and side.scores is None for side in sides):
                yield self._row(hypothesis, used, NO_TEST)
                continue
            test = self._test(used, *sides)
            z = test.pop("z", None)
            is_signed = z is not None and hypothesis == "correlation" and self.shape[0] > 2
            signed = {"z": z, "direction": ...} if is_signed else {}
            yield self._row(hypothesis, used, test | signed)
            if self.settings["resamples"]:
                sample = partial(sampled_pvalue, used, *sides, test["statistic"], test["df"])
                sampled = {"sample": sample} if test["df"] else {}
                yield self._row(f"{hypothesis}_monte_carlo", used, test | sampled)

    def _two_by_two(self) -> Iterator[Row]:
        used, level = self.table.informative, self.settings["confidence_level"]
        cells = fours(used)
        peer = self.settings["conventions"]
        for measure, correction in (("mh", Fraction(0)), ("mh_corrected", Fraction(1, 2))):
            test = conditional.mantel_haenszel(cells, correction, is_as_in_r=peer == "r")
            is_signed = cells and not self.table.is_withheld
            signed = {"direction": self._direction(measure)} if is_signed else {"z": math.nan}
            yield self._row(measure, used, test | signed)
        for measure, tarone in (("breslow_day", False), ("breslow_day_tarone", True)):
            yield self._row(measure, used, conditional.breslow_day(cells, tarone, peer == "sas"))
        if self.settings["zelen"]:
            is_past = self.is_past_zelens_limit and self.is_past_zelens_limit(cells)
            yield self._row("zelen", used, NO_TEST if is_past else conditional.zelen(cells))
        if self.settings["exact"]:
            first_cells = Fraction(sum(a for a, _, _, _ in fours(self.table.strata)))
            row = self._estimate("exact", used, UNDEFINED)
            row |= conditional.exact(cells, first_cells, level)
            withheld = ("estimate", "low", "high") if self.table.is_withheld else ()
            yield row | dict.fromkeys(withheld, math.nan)
        yield from (self._common("odds_ratio"), self._logit("odds_ratio"))
        yield (ratio := self._common("risk_ratio"))
        compared = [] if self.table.is_withheld else fours(self.table.compared)
        low, high = effects.ratio_miettinen_nurminen(compared, self.quantile)
        yield ratio | {
            "measure": "risk_ratio_mn",
            "standard_error": math.nan,
            "low": low,
            "high": high,
        }
        yield self._logit("risk_ratio")
        yield from self._differences()
        swapped = self.table.with_columns(self.table.columns.only([1, 0]), {0: 1, 1: 0})
        other = replace(self, table=swapped)
        for row in (other._common("risk_ratio"), other._logit("risk_ratio")):
            yield row | {"measure": f"{row['measure']}_column_2"}
        yield self._row("mantel_fleiss", used, {"statistic": conditional.mantel_fleiss(cells)})

    def _common(self, measure: str) -> Row:
        used = self.table.informative if measure == "odds_ratio" else self.table.compared
        if measure == "risk_ratio":
            used = [stratum for stratum in used if (0, 0) in stratum or (1, 0) in stratum]
        return self._estimate(measure, used, self._effect(measure, used))

    def _logit(self, measure: str) -> Row:
        used, correction = self.table.informative, self.settings["zero_correction"]
        if correction is None:
            correction = 0.5 if self.settings["conventions"] == "sas" else 0
        effect = effects.logit(fours(used), getattr(effects, measure), correction)
        return self._estimate(f"{measure}_logit", used, effect)

    def _differences(self) -> Iterator[Row]:
        used, wald = self.table.compared, self._common("risk_difference")
        cells = [] if self.table.is_withheld else fours(used)
        yield wald
        estimates = [wald]
        for method in dict.fromkeys(["mn", *self.settings["intervals"]]):
            measure = f"risk_difference_{method}"
            if method == "summary_score":
                effect = effects.summary_score(cells) if cells else UNDEFINED
                estimates.append(self._estimate(measure, used, effect))
                yield estimates[-1]
            elif method != "wald":
                yield wald | {"measure": measure} | self._interval(method, cells, wald["estimate"])
        margin = self.settings["margin"]
        for row in estimates if margin is not None else ():
            if row is wald:
                z = float(effects.score_z(cells, np.array([margin]))[0]) if cells else math.nan
            else:
                z = (row["estimate"] - margin) / row["standard_error"]
            beyond = {"less": -z, "greater": z}.get(self.settings["alternative"])
            tail = math.erfc((abs(z) if beyond is None else beyond) / math.sqrt(2))
            test = {"statistic": z, "pvalue": tail if beyond is None else tail / 2}
            yield self._row(
                f"{row['measure']}_margin", used, test | {"direction": row["direction"]}
            )

    def _interval(self, method: str, cells: Sequence[Four], difference: float) -> Row:
        z = self.quantile
        error = low = high = math.nan
        if cells and method == "binomial":
            error = effects.binomial_error(cells)
            low, high = difference - z * error, difference + z * error
        elif cells:
            limits = effects.miettinen_nurminen if method == "mn" else getattr(effects, method)
            low, high = limits(cells, z)
        low, high = (max(low, -1.0), min(high, 1.0)) if low < high else UNDEFINED
        return {"standard_error": error, "low": low, "high": high}

    def _ordinal(self) -> Iterator[Row]:
        table, (rows, columns) = self.table, self.shape
        if table.columns.kind == "given" and table.columns.scores is not None:
            distinct = sorted(set(table.columns.scores))
            places = dict(enumerate(map(distinct.index, table.columns.scores)))
            merged = replace(table.columns, labels=list(map(str, distinct)), scores=distinct)
            table = table.with_columns(merged, places)
        table, used = table.without_empty_columns(), table.informative
        if rows <= LEVELS:
            ranked = replace(table.columns, kind="modridit")
            test = generalized(table.informative, None, ranked)
            is_signed = "z" in test and rows == 2 and not table.needs_treatment
            signed: Row = {"direction": ...} if is_signed else {"z": math.nan}
            yield self._row("van_elteren", used, test | signed)
        if rows == 2 and columns <= LEVELS:
            effect = effects.liu_agresti(table.informative, len(table.columns.labels))
            yield self._estimate("cumulative_odds_ratio", used, effect)
        if rows == 2:
            effect = effects.mann_whitney(table.compared)
            yield self._estimate("mann_whitney", table.compared, effect)

    def _arm(self, row: int) -> Row:
        events, others = (sum(x.get((row, j), 0) for x in self.table.strata) for j in (0, 1))
        size = events + others
        figures = {
            "label": self.table.rows.words(row),
            "estimate": float(events / size) if size else math.nan,
            "events": float(events),
            "n": float(size),
            "n_used": float(size),
            "direction": f"the proportion with {self.table.columns.words(0)}",
        }
        interval = self._rate_interval(float(events), float(others)) if size else {}
        return self._row(f"risk_row_{row + 1}", [], figures | interval)

    def _rate_interval(self, events: float, others: float) -> Row:
        level = self.settings["confidence_level"]
        low, high = effects.rate_limits(events, others, self.settings["rate_interval"], level)
        return {"low": low, "high": high, "confidence_level": level}

    def _adjusted(self) -> Iterator[Row]:
        for row in (0, 1):
            rate, error = effects.adjusted_rate(fours(self.table.compared), row)
            reach = self.quantile * error
            low, high = (max(rate - reach, 0.0), min(rate + reach, 1.0)) if error else UNDEFINED
            figures = {
                "label": self.table.rows.words(row),
                "estimate": rate,
                "standard_error": error,
                "low": low,
                "high": high,
                "confidence_level": self.settings["confidence_level"],
                "direction": f"the stratum-adjusted proportion with {self.table.columns.words(0)}",
            }
            yield self._row(f"adjusted_risk_row_{row + 1}", self.table.compared, figures)
