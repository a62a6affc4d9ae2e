"""What a study's rates show: their averages, and the words for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh.simulation.design import MEASURES, Design


def with_all_levels(design: Design, rates: pd.DataFrame) -> pd.DataFrame:
    """The rates with each row's `cell` number, and the levels of factors and constants as text."""
    rows = pd.DataFrame(design.row_levels, dtype=object).map(str)
    cell = np.arange(len(rows)) // len(design.outcomes)
    numbers = {name: rates[name] for name in ("rate", "se", "published")}
    return rows.assign(cell=cell, is_null=_is_type_1_error(design), **numbers)


def averages(rows: pd.DataFrame, factor: str) -> pd.DataFrame:
    """The mean `rate` for each level of the factor, and a bound on its `se`.

    Cells are independent. The outcomes of one cell share their data, so their mean's error is
    taken at its largest, which is the mean of their errors.
    """
    cells = rows[rows["rate"].notna()].groupby([factor, "cell"], sort=False)[["rate", "se"]].mean()
    return cells.groupby(factor, sort=False).agg(
        rate=("rate", "mean"), se=("se", lambda errors: np.linalg.norm(errors) / len(errors))
    )


def range_of_averages(rows: pd.DataFrame, factor: str) -> tuple[float, float]:
    """The gap between the factor's highest and lowest averages, and its standard error."""
    ordered = averages(rows, factor).sort_values("rate")
    if ordered.empty:
        return 0.0, np.nan
    lowest, highest = ordered.iloc[0], ordered.iloc[-1]
    return highest["rate"] - lowest["rate"], np.hypot(highest["se"], lowest["se"])


_FACTORS = {
    "items": "test length",
    "model": "item model",
    "group_size": "group size",
    "n_reference": "reference size",
    "n_focal": "focal size",
    "shape": "ability shape",
    "focal_mean": "focal mean",
    "impact": "place of the focal mean",
    "pattern": "DIF pattern",
    "dif_share": "share with DIF",
    "dif_sd": "SD of DIF",
}
_LEVELS = {
    "measure": {key: measure.name for key, measure in MEASURES.items()},
    "model": {"rasch": "Rasch", "2pl": "2PL", "3pl": "3PL", "partial_credit": "partial credit"},
    "statistic": {"logrank": "log-rank", "logrank_ties": "tied log-rank"},
    "purification": {"naep": "NAEP"},
}
_ITEMS = {
    "studied": "The studied items",
    "clean": "Items with no DIF",
    "dif": "Items that were given DIF",
    "negligible": "Items whose true DIF is negligible (the size of class A)",
    "large": "Items whose true DIF is large (the size of class C)",
}
_EVENTS = {
    "significant": "had a significant test",
    "flag": "were flagged (class B or C)",
    "a": "got class A",
    "b": "got class B",
    "c": "got class C",
    "none": "got no class",
    "crossing": "got class A and the pattern crossing",
    "shape": "got class A and the pattern shape",
    "review": "were listed for review (a flag or a pattern)",
    "delta_moves": "had a significantly different delta in a second sample",
    "flag_moves": "gained, lost or reversed a flag in a second sample",
}

CHANCE_NAMES = {
    "power": "significant",
    "flag": "flag (B or C)",
    "class_a": "class A",
    "class_b": "class B",
    "class_c": "class C",
    "no_class": "no class",
}
"""The measures of a power analysis, which has only one item with DIF."""


def factor_name(factor: str) -> str:
    return _FACTORS.get(factor, factor)


def level_name(factor: str, level: Any) -> str:
    return _LEVELS.get(factor, {}).get(str(level), str(level))


def setting_name(factor: str, level: Any) -> str:
    """A level with its factor, such as "group size 100". A measure speaks for itself."""
    name = level_name(factor, level)
    return name if factor == "measure" else f"{factor_name(factor)} {name}"


def describe_event(measure: str) -> str:
    """The start of a sentence that ends with the rate."""
    return f"{_ITEMS[MEASURES[measure].items]} {_EVENTS[MEASURES[measure].event]}"


def capitalized(words: str) -> str:
    return words[:1].upper() + words[1:]


# Many levels are compared, so the usual two standard errors would often point at noise.
_CLEAR_DIFFERENCE = 3


def conclusion(design: Design, rates: pd.DataFrame) -> list[str]:
    rows = with_all_levels(design, rates)
    paragraphs = [
        " ".join(_describe_rates(design, str(measure), bool(is_null), alike))
        for (measure, is_null), alike in rows[rows["rate"].notna()].groupby(
            ["measure", "is_null"], sort=False
        )
    ]
    if len(robust := meets_bradley(design, rates).dropna()):
        paragraphs.append(
            f"Bradley's liberal criterion, that a Type I error rate lies between "
            f"{50 * design.alpha:g}% and {150 * design.alpha:g}%, is met by {robust.sum():,} of "
            f"{text.counted(len(robust), 'such rate')}."
        )
        # The band reaches half of alpha to each side, which two standard errors can pass.
        if not robust.all() and not 2 * rates["se"][robust.index].mean() <= design.alpha / 2:
            paragraphs[-1] += (
                f" With {text.counted(design.replications, 'replication')}, Monte Carlo error "
                "alone can put a rate outside those limits."
            )
    if len(gaps := (rates["rate"] - rates["published"]).abs().dropna()):
        paragraphs.append(
            f"Against the {len(gaps)} printed rates, the mean absolute difference is "
            f"{gaps.mean():.3f} and the largest is {gaps.max():.3f}."
        )
    if design.layout.remark:
        paragraphs.append(design.layout.remark)
    return paragraphs or ["No cell has items of the kinds that were to be counted."]


def meets_bradley(design: Design, rates: pd.DataFrame) -> "pd.Series[Any]":
    """Whether each Type I error rate is between half and 1.5 times alpha. Other rates get NA."""
    within = (rates["rate"] / design.alpha).round(9).between(0.5, 1.5).astype("boolean")
    return within.where(rates["rate"].notna() & pd.Series(_is_type_1_error(design)))


def _is_type_1_error(design: Design) -> list[bool]:
    """For each row, whether it is the rate of significant tests among items with no DIF."""
    measures = [MEASURES[outcome.measure] for outcome in design.outcomes]
    return [
        measure.event == "significant" and np.array_equal(kinds[measure.items], kinds["clean"])
        for kinds in map(design.items_by_kind, design.cells)
        for measure in measures
    ]


def _describe_rates(
    design: Design, measure: str, is_null: bool, rows: pd.DataFrame
) -> Iterator[str]:
    """The rate on the whole, for each way to analyse, and by the condition that moves it most."""
    subject = describe_event("type_1_error" if is_null else measure)
    if measure == "rejection" and not is_null:
        subject = "In the cells with DIF, the studied items had a significant test"
    rate = rows["rate"]
    if len(rows) == 1:
        yield f"{subject} {rate.iloc[0]:.1%} of the time."
        return
    yield (
        f"{subject} {rate.mean():.1%} of the time on average, ranging from {rate.min():.1%} to "
        f"{rate.max():.1%}."
    )
    varied = [name for name in design.factors if rows[name].nunique() > 1]
    for method in ("purification", "statistic"):
        if method in varied and design.layout.plot in varied:
            for level, part in rows.groupby(design.layout.plot, sort=False):
                setting = setting_name(str(design.layout.plot), level)
                yield f"With {setting}, the average was {_list_averages(part, method)}."
        elif method in varied:
            yield f"By {method}, the average was {_list_averages(rows, method)}."
    spans = {name: range_of_averages(rows, name) for name in varied if name in design.conditions}
    clear = {name: gap for name, (gap, error) in spans.items() if gap > _CLEAR_DIFFERENCE * error}
    if clear:
        most = max(clear, key=lambda name: clear[name])
        means = _list_averages(rows, most)
        yield f"Of the conditions, the {factor_name(most)} mattered most: {means}."
    elif spans:
        yield "No condition moved the average by clearly more than Monte Carlo error."


def _list_averages(rows: pd.DataFrame, factor: str) -> str:
    means = averages(rows, factor)["rate"]
    return text.listing(
        [f"{mean:.1%} for {level_name(factor, level)}" for level, mean in means.items()]
    )
