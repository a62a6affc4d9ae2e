"""One result for each item, over all the forms that hold it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers, ratio
from pygmh._base.labels import spelling
from pygmh.dif.classes import TOO_FEW_TO_SHOW, has_rare_scores
from pygmh.dif.columns import with_further_statistics, without_means
from pygmh.dif.followup.bundles import TEST_COLUMNS, classed, end_to_end
from pygmh.dif.result import DifResult
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import STATISTICS
from pygmh.dif.statistics.base import FinalTables
from pygmh.dif.tabulate.item_tables import ItemTables, ItemTotals
from pygmh.tables.kernels.quadratic import chi_square_pvalue

POOLED_COLUMNS = [
    *"item group reference focal forms".split(),
    *TEST_COLUMNS[:-1],
    *"mean_reference mean_focal q_forms df_forms p_forms note caution".split(),
    *(column.name for statistic in STATISTICS.values() for column in statistic.columns),
]

POOLED_FORM = "(pooled)"
"""Stands for the form where pooled results are listed among those of single forms."""

# So many answers with only two scores are no accident of a rare third.
_ANSWERS_THAT_SHOW_A_RULE = 50
_UNPURIFIED = "Too few people for a class, and so for purification: the score may hold DIF."
_LEFT_OUT = f"Left out, since it has fewer than {limits.PRIVATE_GROUP} matched people in a group."


class FormResult(NamedTuple):
    """One form's result for the comparison that is pooled."""

    name: str
    result: DifResult
    withheld: Mapping[int, str]
    """Why an item gets no class, by its position."""


class _OnForm(NamedTuple):
    """One item on one form."""

    form: str
    table: Integers
    blocks: Integers
    levels: Integers
    totals: Integers
    shows_means: Flags
    """For each group. The pooled mean less the other forms' would give a withheld one."""
    delta: float
    delta_se: float
    withheld: str
    is_declared: bool
    cautions: tuple[str, ...]


def pooled(forms: Sequence[FormResult], settings: Settings) -> pd.DataFrame:
    """Each item's test and class over all its forms, for each focal group.

    The forms' final tables are laid end to end, so people are matched within their form and on
    its own anchors. The forms must hold different people, and a name must mean one item.
    A form whose own row shows no statistic for privacy is left out, since the pooled row less the
    other forms' rows would give its people's answers away.

    Returns:
        `POOLED_COLUMNS`. `q_forms` tests whether the item's delta differs between the forms.
    """
    lowest, step = _common_scale([form.result for form in forms])
    by_focal: dict[str, dict[str, list[_OnForm]]] = defaultdict(lambda: defaultdict(list))
    for form in forms:
        for focal, item, found in _items_of(form, lowest, step):
            by_focal[focal][item].append(found)
    first = forms[0].result
    labels = {"group": first.names["group"], "reference": spelling(first.reference)}
    frames = [
        _rows(items, settings, lowest, step).assign(focal=focal, **labels)
        for focal, items in by_focal.items()
    ]
    return pd.concat(frames, ignore_index=True)[POOLED_COLUMNS]


def homogeneity(deltas: Floats, standard_errors: Floats) -> tuple[float, int]:
    """Cochran's Q of independent estimates about their inverse-variance mean, and its df.

    An estimate that has no standard error is left out.

    Examples:
        >>> homogeneity(np.array([-1.0, 1.0, np.inf]), np.array([0.5, 0.5, np.nan]))
        (8.0, 1)
    """
    usable = standard_errors > 0
    if usable.sum() < 2:
        return math.nan, 0
    deltas, weights = deltas[usable], standard_errors[usable] ** -2
    return float(weights @ (deltas - np.average(deltas, weights=weights)) ** 2), len(deltas) - 1


def _common_scale(results: Sequence[DifResult]) -> tuple[float, float]:
    """The lowest score and the step of codes that serve every form, if one has half points."""
    lowest = min(result.lowest for result in results)
    distances = {x for result in results for x in (result.step, result.lowest - lowest)}
    exact = [Fraction(distance).limit_denominator(1000) for distance in distances]
    return lowest, math.gcd(*(x.numerator for x in exact)) / math.lcm(
        *(x.denominator for x in exact)
    )


def _items_of(form: FormResult, lowest: float, step: float) -> Iterator[tuple[str, str, _OnForm]]:
    result = form.result
    by_comparison = (
        result.table[name].to_numpy().reshape(len(result.comparisons), -1)
        for name in ("delta", "delta_se", "dif_class")
    )
    for comparison, deltas, errors, classes in zip(result.comparisons, *by_comparison, strict=True):
        tables, cautions = comparison.passes[-1].tables, comparison.cautions
        if result.settings.purification == "median" and not any(classes):
            cautions = (_UNPURIFIED,)
        elif not any(classes):
            cautions = ()
        counts, totals = (
            _recoded(x, round((result.lowest - lowest) / step), round(result.step / step))
            for x in (tables.counts, comparison.totals.counts)
        )
        ends = np.cumsum(tables.sizes)[:-1]
        blocks, levels = (np.split(x, ends) for x in (tables.block_of_stratum, tables.score))
        shows_means = np.ones((len(result.items), 2), bool)
        for group, items in enumerate(comparison.withheld_means):
            shows_means[list(items), group] = False
        for i, table in enumerate(np.split(counts, ends, axis=2)):
            own = (
                table,
                blocks[i],
                levels[i],
                totals[:, :, [i]],
                shows_means[i],
                deltas[i],
                errors[i],
            )
            found = _OnForm(form.name, *own, form.withheld.get(i, ""), result.declared[i], cautions)
            if found.totals.any() and table.sum(axis=(1, 2)).min() < limits.PRIVATE_GROUP:
                found = found._replace(
                    table=table[:, :, :0],
                    blocks=np.empty(0, np.intp),
                    levels=np.empty(0, np.intp),
                    totals=np.zeros_like(found.totals),
                    shows_means=np.ones(2, bool),
                    cautions=(_LEFT_OUT,),
                )
            yield spelling(comparison.focal), spelling(result.items[i]), found


def _recoded(counts: Integers, first: int, stride: int) -> Integers:
    groups, codes, strata = counts.shape
    recoded = np.zeros((groups, first + stride * (codes - 1) + 1, strata), counts.dtype)
    recoded[:, first::stride] = counts
    return recoded


def _rows(
    items: Mapping[str, list[_OnForm]], settings: Settings, lowest: float, step: float
) -> pd.DataFrame:
    held = list(items.values())
    tables = _pooled_tables(held)
    totals = [end_to_end([on.totals for on in forms]) for forms in held]
    everyone = ItemTotals(end_to_end([counts.sum(axis=2, keepdims=True) for counts in totals]))
    declared = np.array([any(on.is_declared for on in forms) for forms in held])
    rare = has_rare_scores(everyone, declared)
    reasons = map(_why_no_class, held, totals, rare)
    withheld = {position: reason for position, reason in enumerate(reasons) if reason}
    columns = classed(tables.stack(), everyone, settings, step, withheld, rare)
    columns = with_further_statistics(FinalTables(tables, everyone, columns, settings, step))
    tests = [homogeneity(*np.array([(on.delta, on.delta_se) for on in forms]).T) for forms in held]
    statistic, df = map(np.array, zip(*tests, strict=True))
    means = lowest + step * np.array([_mean_codes(counts.sum(axis=2)) for counts in totals])
    is_shown = np.array([np.all([on.shows_means for on in forms], axis=0) for forms in held])
    rows = pd.DataFrame(columns).assign(
        item=list(items),
        mean_reference=means[:, 0],
        mean_focal=means[:, 1],
        forms=[np.count_nonzero(counts.any(axis=(0, 1))) for counts in totals],
        q_forms=statistic,
        df_forms=df,
        p_forms=chi_square_pvalue(statistic, df),
        caution=[_caution(forms) for forms in held],
    )
    return without_means(rows, ~is_shown[:, 0], ~is_shown[:, 1], settings.class_rules[0].measure)


def _pooled_tables(items: list[list[_OnForm]]) -> ItemTables:
    """Each item's strata on all its forms. No two forms share a block."""
    everything = [on for forms in items for on in forms]
    span = 1 + max(on.blocks.max(initial=0) for on in everything)
    blocks = np.concatenate([on.blocks + span * number for number, on in enumerate(everything)])
    sizes = np.array([sum(len(on.blocks) for on in forms) for forms in items])
    return ItemTables(
        end_to_end([on.table for on in everything]),
        sizes,
        blocks,
        np.concatenate([on.levels for on in everything]),
    )


def _mean_codes(counts: Integers) -> Floats:
    """`counts` is indexed `[group, code]`."""
    return ratio(counts @ np.arange(counts.shape[1]), counts.sum(axis=1))


def _why_no_class(forms: list[_OnForm], totals: Integers, has_rare_scores: bool) -> str:
    """`totals` is indexed `[group, code, form]`."""
    for on in forms:
        if on.withheld:
            return f"on the form {on.form}, {on.withheld}"
    if not totals.any() and any(_LEFT_OUT in on.cautions for on in forms):
        return f"each form has {TOO_FEW_TO_SHOW}"
    by_form = totals.sum(axis=0)
    has_two = np.count_nonzero(by_form, axis=0) == 2
    has_more = by_form.any(axis=1).sum() > 2 and not has_rare_scores
    if has_more and by_form[:, has_two].sum() >= _ANSWERS_THAT_SHOW_A_RULE:
        return (
            f"the forms score the item differently: {forms[has_two.argmax()].form} has two scores"
        )
    return ""


def _caution(forms: list[_OnForm]) -> str:
    concerned = defaultdict(list)
    for on in forms:
        for caution in on.cautions:
            concerned[caution].append(on.form)
        if len(forms) > 1 and np.isinf(on.delta):
            concerned["Delta is infinite, so q_forms leaves it out."].append(on.form)
    return " ".join(f"{text.listing(names)}: {caution}" for caution, names in concerned.items())
