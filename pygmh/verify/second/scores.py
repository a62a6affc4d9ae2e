"""A test's answers scored again, one distinct value at a time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.verify.second.cells import Meaning, NoAnswer, allowed_scores, is_declared, meanings
from pygmh.verify.second.decisions import Rules
from pygmh.verify.second.statistics import Whole

NOT_REACHED = -2
_BLANK = -1
_HIGHEST_CODE = 100


class Answers(NamedTuple):
    """The people who did not leave an item blank, and their codes or `NOT_REACHED`."""

    name: str
    people: Whole
    scores: Whole
    floor: int = 0
    """The code that an item counts as, in a sum, if it was not reached."""

    @property
    def counted(self) -> Whole:
        return np.where(self.scores == NOT_REACHED, self.floor, self.scores)


class Scored(NamedTuple):
    """A code stands for the score `lowest + step * code`."""

    items: list[Answers]
    lowest: float
    step: float
    declared: list[int]
    """The numbers, from 1, of the items whose scores the user declared."""


def scored(
    columns: Iterable["pd.Series[Any]"],
    people: pd.DataFrame,
    key: Mapping[str, str] | None,
    rules: Rules,
) -> Scored:
    """Each column bears its item's name, and is indexed by the person's position in the data."""
    cells, by_item, allowed = {}, {}, {}
    for column in columns:
        item, (positions, values) = str(column.name), pd.factorize(column)
        cells[item] = (
            column.index.to_numpy(),
            positions.astype(np.min_scalar_type(-1 - len(values))),
        )
        # The position of an empty cell, -1, picks the last meaning.
        said = item, [*values, ""], (key or {}).get(item), rules
        by_item[item], allowed[item] = meanings(*said), allowed_scores(*said)
        if positions.min(initial=0) >= 0 or not rules.get("has_scoring"):
            by_item[item][-1] = NoAnswer.BLANK
    by_item |= _reversed(by_item, rules["reverse"] or ())

    recoded = [x for table in (rules["recode"] or {}).values() for x in table.values() if x]
    least = min(recoded, default=0) if rules["min_score"] is None else rules["min_score"]
    lowest = math.floor(min(least, 0, *(x for scores in allowed.values() for x in scores)))
    given = {
        Fraction(score).limit_denominator(10**6) for x in by_item.values() for score in _scores(x)
    }
    step = 1 / math.lcm(*(score.denominator for score in given))
    floors = _floors(by_item, allowed, rules)

    def code(item: str, meaning: Meaning) -> int:
        if meaning is NoAnswer.NOT_REACHED:
            return NOT_REACHED
        if meaning is NoAnswer.BLANK and rules["missing"] != "zero":
            return _BLANK
        number = round(
            ((floors[item] if isinstance(meaning, NoAnswer) else meaning) - lowest) / step
        )
        if number not in range(_HIGHEST_CODE + 1):
            raise InputError(f"item {item!r} has the value {meaning!r}, which is no score")
        return number

    items, has_answered_later = list[Answers](), np.zeros(len(people), bool)
    for item, (index, positions) in reversed(cells.items()):
        codes = np.array([code(item, meaning) for meaning in by_item[item]], np.int8)[positions]
        floor = code(item, NoAnswer.OMITTED)
        answerers = index[np.array([x is not NoAnswer.BLANK for x in by_item[item]])[positions]]
        if rules["missing"] in ("zero", "timed"):  # Long data may have no row for a blank.
            of_everyone = np.full(len(people), code(item, NoAnswer.BLANK), np.int8)
            of_everyone[index] = codes
            index, codes = np.arange(len(people)), of_everyone
        if rules["missing"] == "timed":
            has_answered_later |= codes >= 0
            codes = np.where(
                codes == _BLANK, np.where(has_answered_later, floor, NOT_REACHED), codes
            )
        is_given = codes != _BLANK
        if rules["missing"] in ("zero", "timed") and "by" in people and rules.get("version", 3) > 2:
            forms = people["by"].map(spelling, na_action="ignore").fillna("")
            is_given = forms.isin(set(forms.to_numpy()[answerers])).to_numpy()
        items.insert(0, Answers(item, index[is_given].astype(np.int32), codes[is_given], floor))
    vouched = (is_declared(item, allowed[item], (key or {}).get(item), rules) for item in cells)
    return Scored(items, lowest, step, [n for n, is_so in enumerate(vouched, start=1) if is_so])


def _floors(
    by_item: Mapping[str, Sequence[Meaning]], allowed: Mapping[str, set[float]], rules: Rules
) -> dict[str, float]:
    """An omission's score: the bottom of the item's scale, or of the test's if it shows none."""
    if rules.get("version", 3) < 3:
        return dict.fromkeys(by_item, 0)
    if rules["min_score"] is not None:
        return dict.fromkeys(by_item, max(rules["min_score"], 0))
    scales = {item: _scores(each) | allowed[item] for item, each in by_item.items()}
    of_test = min(set().union(*scales.values()), default=0)
    return {item: max(min(x) if len(x) > 1 else of_test, 0) for item, x in scales.items()}


def _scores(item: Sequence[Meaning]) -> set[float]:
    return {meaning for meaning in item if not isinstance(meaning, NoAnswer)}


def _reversed(
    by_item: Mapping[str, Sequence[Meaning]], reverse: Iterable[str]
) -> dict[str, list[Meaning]]:
    given = {item: scores for item, each in by_item.items() if (scores := _scores(each))}
    ends = {end(map(end, given.values()), default=0) for end in (min, max)}
    has_one_scale = 2 * sum(ends <= scores for scores in given.values()) > len(given)
    turned = {}
    for item in given.keys() & set(reverse):
        scale = ends if has_one_scale and len(given[item]) >= 3 else given[item]
        turned[item] = [
            x if isinstance(x, NoAnswer) else min(scale) + max(scale) - x for x in by_item[item]
        ]
    return turned
