"""Items pooled over forms, and bundles of items: tables that are tested as one item's."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from pygmh.audit.followup import StoredBundle
from pygmh.audit.record import RecordedAnalysis
from pygmh.verify.agreement import UNCHECKED
from pygmh.verify.replay import StoredComparison
from pygmh.verify.second import decisions
from pygmh.verify.second.chi_square import survival
from pygmh.verify.second.statistics import Row, Stratum, Table, Whole, mean_score, screening_row


class OnForm(NamedTuple):
    """One item in one comparison, and its recomputed row."""

    stored: StoredComparison
    item: int
    row: Row


def pooled_rows(found: Sequence[OnForm], rules: decisions.Rules) -> Iterator[Row]:
    """The pooled rows of one comparison of a plan, from its items on every form."""
    analyses = [on.stored.analysis for on in found]
    lowest = min(_exact(analysis.lowest) for analysis in analyses)
    distances = {x for a in analyses for x in (_exact(a.step), _exact(a.lowest) - lowest)}
    step = Fraction(1, math.lcm(*(distance.denominator for distance in distances)))
    by_focal: dict[str, dict[str, list[OnForm]]] = {}
    for on in found:
        by_focal.setdefault(on.row["focal"], {}).setdefault(on.row["item"], []).append(on)
    for items in by_focal.values():
        held = [_Pooled.of(forms, rules, lowest, step) for forms in items.values()]
        rare = decisions.with_rare_scores([each.by_form.sum(axis=0) for each in held], rules)
        rows = [_pooled(each, item in rare, rules, lowest, step) for item, each in enumerate(held)]
        yield from _with_adjusted(rows)


def bundle_rows(
    stored: StoredComparison, bundles: Sequence[StoredBundle], members: dict[str, list[int]]
) -> list[Row]:
    """`members` has the positions of each bundle's items, as the stored facts give them."""
    rows, analysis = [], stored.analysis
    for bundle in bundles:
        items, totals = members[bundle.name], np.array(bundle.totals)
        table = np.array(bundle.table, int).reshape(-1, *totals.shape)
        has_class = not any(item + 1 in analysis.withheld for item in items)
        row = _tested(table, totals, stored.rules, analysis.step, has_class, False)
        rows.append({"bundle": bundle.name, "items": len(items)} | row)
    return _with_adjusted(rows)


class _Pooled(NamedTuple):
    forms: list[OnForm]
    included: list[Row]
    table: Table
    by_form: Table

    @classmethod
    def of(
        cls, forms: list[OnForm], rules: decisions.Rules, lowest: Fraction, step: Fraction
    ) -> Self:
        tables, totals, included = [], [], []
        for on in forms:
            strata, answered = on.stored.table(-1, on.item), on.stored.totals[on.item][np.newaxis]
            matched = strata[np.all(strata.any(axis=2), axis=1)].sum(axis=(0, 2))
            if matched.min() < decisions.privacy_floor(rules):
                strata, answered = strata[:0], answered[:0]
            else:
                included.append(on.row)
            tables.append((on.stored.analysis, strata))
            totals.append((on.stored.analysis, answered))
        return cls(forms, included, *(_on_one_scale(x, lowest, step) for x in (tables, totals)))


def _pooled(
    item: _Pooled, is_rare: bool, rules: decisions.Rules, lowest: Fraction, step: Fraction
) -> Row:
    forms, included, table, by_form = item
    is_rare &= not any(on.item + 1 in on.stored.analysis.declared for on in forms)
    everyone = by_form.sum(axis=0)
    with_two_scores = sum(x.sum() for x in by_form if np.count_nonzero(x.sum(axis=0)) == 2)
    has_one_rule = np.count_nonzero(everyone.sum(axis=0)) <= 2 or is_rare or with_two_scores < 50
    is_withheld = any(on.item + 1 in on.stored.analysis.withheld for on in forms)
    means = {}
    for group, name in enumerate(("mean_reference", "mean_focal")):
        mean = float(lowest) + float(step) * mean_score(everyone[group])
        means[name] = mean
        if any(math.isnan(row[name]) for row in included):
            means[name] = math.nan
            if np.count_nonzero(everyone.sum(axis=0)) == 2:
                means["effect_size"] = math.nan
    return {
        **{name: forms[0].row[name] for name in ("item", "group", "reference", "focal")},
        "forms": sum(bool(counts.any()) for counts in by_form),
        **_tested(table, everyone, rules, float(step), has_one_rule and not is_withheld, is_rare),
        **means,
        **_between_forms([on.row for on in forms]),
        "caution": UNCHECKED,
    }


def _exact(points: float) -> Fraction:
    return Fraction(points).limit_denominator(1000)


def _on_one_scale(
    parts: list[tuple[RecordedAnalysis, Table]], lowest: Fraction, step: Fraction
) -> Table:
    """The strata of all the parts, with a column for each score from `lowest` up."""
    placed: list[tuple[Table, Whole]] = []
    for analysis, table in parts:
        first, stride = (_exact(analysis.lowest) - lowest) / step, _exact(analysis.step) / step
        placed.append((table, int(first) + int(stride) * np.arange(table.shape[2])))
    identity = np.eye(max(columns[-1] for _, columns in placed) + 1, dtype=int)
    return np.concatenate([table @ identity[columns] for table, columns in placed])


def _between_forms(rows: list[Row]) -> Row:
    """Cochran's Q as a sum over pairs of forms, which needs no mean."""
    usable = [(row["delta"], 1 / row["delta_se"] ** 2) for row in rows if row["delta_se"] > 0]
    if len(usable) < 2:
        return {"q_forms": math.nan, "df_forms": 0, "p_forms": math.nan}
    pairs = math.fsum(v * w * (x - y) ** 2 for x, v in usable for y, w in usable) / 2
    statistic, df = pairs / math.fsum(weight for _, weight in usable), len(usable) - 1
    return {"q_forms": statistic, "df_forms": df, "p_forms": survival(statistic, df)}


def _tested(
    table: Table,
    totals: Stratum,
    rules: decisions.Rules,
    step: float,
    has_class: bool,
    has_rare_scores: bool,
) -> Row:
    row = screening_row(table, totals) | {"has_rare_scores": has_rare_scores}
    if decisions.fewest_matched(row) < decisions.privacy_floor(rules):
        row = decisions.without_statistics(row)
    row["smd"], row["smd_se"] = step * row["smd"], step * row["smd_se"]
    row["dif_class"] = decisions.dif_class(row, rules) if has_class else ""
    row["inconclusive"] = decisions.is_inconclusive(row, rules)
    shown = {name: value for name, value in row.items() if name not in decisions.WORKING_COLUMNS}
    return shown | {"note": UNCHECKED}


def _with_adjusted(rows: list[Row]) -> list[Row]:
    adjusted = decisions.adjusted_pvalues([row["pvalue"] for row in rows])
    return [row | {"p_adjusted": p} for row, p in zip(rows, adjusted, strict=True)]
