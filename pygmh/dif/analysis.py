"""From a checked sample to the table of results."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import NothingToTestError
from pygmh.dif.cautions import cautions
from pygmh.dif.columns import COLUMNS
from pygmh.dif.input.sample import Sample
from pygmh.dif.item_rows import item_columns
from pygmh.dif.omnibus import omnibus
from pygmh.dif.purification import purify
from pygmh.dif.result import Comparison, DifResult
from pygmh.dif.statistics import Columns
from pygmh.dif.tabulate.item_tables import Matching
from pygmh.dif.weighted.comparison import Weighted

_TEXT: Any = pd.Series([""]).dtype
_NAMES = pd.Index(list(COLUMNS))


def analyse(sample: Sample) -> DifResult:
    people, scored = sample.people, sample.scored
    reference, *focal_groups = people.groups
    is_silent = scored.responses.answered_nothing()
    compared = [_compare(sample, focal, is_silent) for focal in range(1, len(people.groups))]
    comparisons = tuple(comparison for comparison, _ in compared)

    columns = _stacked([own for _, own in compared])
    columns |= {
        "item": list(sample.items) * len(compared),
        "group": np.full(len(sample.items) * len(compared), people.names["group"], dtype=object),
        "reference": [reference] * (len(sample.items) * len(compared)),
        "focal": [focal for focal in focal_groups for _ in sample.items],
    }
    if not columns["df"].any():
        raise NothingToTestError(_why_nothing_was_tested(columns["note"], sample))
    silent = {"no response to any item": np.flatnonzero(is_silent & (people.group >= 0))}
    return DifResult(
        table=_frame(columns),
        items=sample.items,
        reference=reference,
        comparisons=comparisons,
        all_groups=omnibus(sample, comparisons) if len(comparisons) > 1 else None,
        settings=sample.settings,
        key=scored.key,
        scoring=scored.scoring,
        declared=scored.declared,
        names=people.names,
        people=len(people.group),
        lowest=scored.lowest,
        step=scored.step,
        withheld=tuple(scored.withheld),
        design=people.design,
        _left_out=people.left_out | silent,
        _index=people.index,
    )


def _stacked(parts: list[Columns]) -> dict[str, Any]:
    return {name: np.concatenate([x[name] for x in parts]) for name in COLUMNS if name in parts[0]}


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """On a small test, pandas' search for the types of labels would take a fifth of the time."""
    arrays = [_typed(columns[name]) for name in COLUMNS]
    texts = [place for place, values in enumerate(arrays) if _is_text(values)]
    joined, rows = pd.array(np.concatenate([arrays[x] for x in texts]), _TEXT), len(arrays[0])
    for number, place in enumerate(texts):
        arrays[place] = joined[number * rows : (number + 1) * rows]
    frame = pd.DataFrame(dict(enumerate(arrays)), pd.RangeIndex(rows), copy=False)
    frame.columns = _NAMES.copy()
    return frame


def _typed(values: Any) -> Any:
    """A list of labels as an array, if all are text or all fit int64. Others are left to pandas."""
    kinds = set(map(type, values)) if isinstance(values, list) else None
    if kinds == {str}:
        return np.array(values, object)
    if kinds == {int} and max(map(abs, values)) < 2**63:
        return np.array(values, np.int64)
    return values


def _is_text(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object


def _compare(sample: Sample, focal: int, is_silent: Flags) -> tuple[Comparison, Columns]:
    compared, settings = sample.comparison(focal), sample.settings
    screening, proration = compared.screening, compared.blocks.proration
    purified = purify(screening.screen, compared.first_anchors, settings, sample.by_name)
    last = screening.whole(purified.passes[-1])
    columns = item_columns(sample, screening, purified, last)

    matching, answered = screening.matcher.on(last.anchors), ~is_silent[compared.chosen]
    comparison = Comparison(
        focal=sample.people.groups[focal],
        outcome=purified.outcome.item(),
        passes=(*purified.passes[:-1], last),
        totals=screening.totals,
        score_counts=_by_group(matching.score, matching, answered),
        level_names=compared.level_names,
        has_blank_patterns=bool(compared.blocks.block.any()),
        prorated=0 if proration is None else len(proration.people),
        unmatched=_without_the_other_group(matching, answered, compared.chosen),
        has_rare_scores=(columns["categories"] > 2) & ~columns["is_polytomous"],
        weighted=Weighted.of(screening, last, columns),
    )
    found = cautions(comparison, columns, settings, sample.scored.zeroed_field_test)
    comparison = replace(comparison, cautions=found)
    caution = np.full(len(sample.items), " ".join(comparison.cautions), dtype=object)
    return comparison, columns | {"caution": caution}


def _why_nothing_was_tested(notes: Any, sample: Sample) -> str:
    reason, _ = Counter(notes).most_common(1)[0]
    if sample.scored.totals.any(axis=0).sum(axis=0).max() < 2:
        remedy = "Check that the items are the columns of scores, and any key or codes."
    elif sample.settings.missing == "separate" and sample.everyone.blocks.block.any():
        remedy = f"Blanks keep people apart. Try {sample.settings.way_to_prorate}."
    elif sample.people.by is not None:
        remedy = f"Check that both groups occur within the values of {sample.people.names['by']!r}."
    elif len(sample.items) == 1 and sample.people.match is None:
        remedy = "One item cannot be matched on itself. Give the test's other items too."
    else:
        remedy = "Each group needs more people who answered the same items and scored alike."
    return f"No item could be tested: {reason}. {remedy}"


def _by_group(values: Integers, matching: Matching, counted: Flags) -> Integers:
    """The number of people with each value, indexed `[group, value]`."""
    cells = values * 2 + matching.group
    size = 2 * (int(values.max(initial=0)) + 1)
    return np.bincount(cells if counted.all() else cells[counted], minlength=size).reshape(-1, 2).T


def _without_the_other_group(matching: Matching, answered: Flags, chosen: Flags) -> Integers:
    if not matching.block.any():
        return np.empty(0, np.intp)
    is_one_sided = _by_group(matching.block, matching, answered).min(axis=0) == 0
    return np.asarray(np.flatnonzero(chosen)[is_one_sided[matching.block] & answered])
