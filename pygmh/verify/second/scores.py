"""A test's answers scored again, one distinct value at a time."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, plain_text, spelling
from pygmh.verify.second.decisions import Rules, is_version_1
from pygmh.verify.second.statistics import Whole


class NoAnswer(Enum):
    BLANK = "missing_codes"
    OMITTED = "omitted"
    NOT_REACHED = "not_reached"


Meaning: TypeAlias = float | NoAnswer

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def meanings(item: str, values: Sequence[Any], key: str | None, rules: Rules) -> list[Meaning]:
    form_of = _form_in_version_1 if is_version_1(rules) else answer_form
    codes = {form_of(code): kind for kind in NoAnswer for code in rules[kind.value]}
    if rules.get("has_scoring"):
        return [codes.get(form_of(x)) or _ruled(item, x, json.loads(key or "")[0]) for x in values]
    undeclared = [value for value in values if form_of(value) not in codes]
    if key is None or form_of(key) == "scored":
        meaning = _score_reader(item, form_of, rules)
    elif is_version_1(rules):

        def meaning(value: Any) -> Meaning:
            is_blank = form_of(value) in BLANK_SPELLINGS
            return NoAnswer.BLANK if is_blank else float(form_of(value) == form_of(key))
    else:
        meaning = _marker([value for value in undeclared if not _is_blank(value)], key)
    return [codes.get(form_of(value)) or meaning(value) for value in values]


def _ruled(item: str, value: Any, table: dict[str, float | str]) -> Meaning:
    """The rule for the value as it is written, or else for another way to write it."""
    alike = {x for written, x in table.items() if answer_form(written) == answer_form(value)}
    if (written := _written(value)) in table or len(alike) == 1:
        said = table[written] if written in table else alike.pop()
    elif _is_blank(value):
        said = table.get("", "blank")
    else:
        raise InputError(f"item {item!r} has the value {value!r}, which the scoring leaves out")
    return NoAnswer[said.upper()] if isinstance(said, str) else said


def allowed_scores(item: str, values: Sequence[Any], key: str | None, rules: Rules) -> set[float]:
    """The scores that the user has listed as an item's whole scale, even if nobody has them."""
    if rules.get("has_scoring"):
        return {x for x in json.loads(key or "")[0].values() if not isinstance(x, str)}
    if key is not None and answer_form(key) != "scored":
        return {0, 1}
    recoded = {
        form: x for form, x in _recoded(item, answer_form, rules).items() if isinstance(x, float)
    }
    is_used = any(answer_form(value) in recoded for value in values)
    return set(recoded.values()) if is_used and len(set(recoded.values())) > 1 else set()


def is_declared(item: str, allowed: set[float], key: str | None, rules: Rules) -> bool:
    """Whether the user has vouched for an item's scores, so that none of them counts as rare."""
    if item in (rules["as_is"] or ()):
        return True
    if rules.get("has_scoring"):
        return not json.loads(key or "")[1]
    return bool(allowed) and (key is None or answer_form(key) == "scored")


def _form_in_version_1(value: Any) -> float | str:
    """It made more ways of writing into one answer, such as 10² and 102."""
    return answer_form(unicodedata.normalize("NFKC", value) if isinstance(value, str) else value)


def _recoded(
    item: str, form_of: Callable[[Any], float | str], rules: Rules
) -> dict[float | str, Meaning]:
    recode = rules["recode"] or {}
    return {
        form_of(value): NoAnswer.BLANK if score is None else float(score)
        for table in (recode.get("*", {}), recode.get(item, {}))
        for value, score in table.items()
    }


def _score_reader(
    item: str, form_of: Callable[[Any], float | str], rules: Rules
) -> Callable[[Any], Meaning]:
    recoded = _recoded(item, form_of, rules)

    def meaning(value: Any) -> Meaning:
        form = form_of(value)
        if form in recoded:
            return recoded[form]
        if form in BLANK_SPELLINGS:
            return NoAnswer.BLANK
        points, *out_of = [form] if isinstance(form, float) else map(form_of, form.split("/"))
        if isinstance(points, str) or any(isinstance(part, str) for part in out_of):
            raise InputError(f"item {item!r} has the value {value!r}, which is no score")
        return points

    return meaning


def _marker(answers: Sequence[Any], key: str) -> Callable[[Any], Meaning]:
    by_form: dict[float | str, set[str]] = {}
    for answer in answers:
        by_form.setdefault(answer_form(answer), set()).add(_written(answer))
    pairs = (pair for texts in by_form.values() for pair in combinations(texts, 2))
    form_of = _written if any(_are_two_options(*pair) for pair in pairs) else answer_form
    parts = key.split("|")
    is_one = form_of(key) in map(form_of, answers) or not all(map(str.strip, parts))
    right = {form_of(part) for part in ([key] if is_one else parts)}
    return lambda value: NoAnswer.BLANK if _is_blank(value) else float(form_of(value) in right)


def _written(value: Any) -> str:
    return plain_text(value.strip() if isinstance(value, str) else spelling(value))


def _is_blank(value: Any) -> bool:
    return answer_form(value) in BLANK_SPELLINGS and _written(value) not in ("Na", "Nan", "Null")


def _are_two_options(first: str, second: str) -> bool:
    """Of two texts that would otherwise be one answer: 12,000 and 12, or Co and CO."""
    if bool(_THOUSANDS.fullmatch(first)) != bool(_THOUSANDS.fullmatch(second)):
        return True
    texts = {first.rstrip("."), second.rstrip(".")}
    return len(texts) == 2 and any(map(_is_symbol, texts))


def _is_symbol(text: str) -> bool:
    is_mixed = text not in (text.lower(), text.upper(), "No")
    is_word = len(text) > 2 and text == text.capitalize()
    return text.isalnum() and len(text) <= 6 and is_mixed and not is_word


NOT_REACHED = -2
_BLANK = -1
_HIGHEST_CODE = 100


class Answers(NamedTuple):
    """The people who did not leave an item blank, and their codes or `NOT_REACHED`.

    If they are everyone, they are in order.
    """

    name: str
    people: Whole
    scores: Whole
    floor: int = 0
    """The code that an item counts as, in a sum, if it was not reached."""

    @property
    def counted(self) -> Whole:
        raised = (self.scores == NOT_REACHED) * np.int8(self.floor - NOT_REACHED)
        return np.asarray(self.scores + raised)

    def among(self, everyone: Whole) -> Whole | slice:
        """Indexes these people in an array of `everyone`. A slice is many times as quick."""
        return slice(None) if len(self.people) == len(everyone) else self.people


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
    cells, by_item, allowed, everyone = {}, {}, {}, np.arange(len(people), dtype=np.int32)
    for column in columns:
        item, (positions, values) = str(column.name), pd.factorize(column)
        cells[item] = (
            everyone
            if column.index.equals(pd.RangeIndex(len(people)))
            else column.index.to_numpy(),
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
        codes = np.array([code(item, meaning) for meaning in by_item[item]], np.int8).take(
            positions
        )
        floor = code(item, NoAnswer.OMITTED)
        who, is_filled = index, rules["missing"] in ("zero", "timed")
        # Long data come in any order, and may have no row for a blank.
        if index is not everyone and (is_filled or len(index) == len(everyone)):
            of_everyone = np.full(len(people), code(item, NoAnswer.BLANK), np.int8)
            of_everyone[index] = codes
            who, codes = everyone, of_everyone
        if rules["missing"] == "timed":
            has_answered_later |= codes >= 0
            codes = np.where(
                codes == _BLANK, np.where(has_answered_later, floor, NOT_REACHED), codes
            )
        is_given = codes != _BLANK
        if is_filled and "by" in people and rules.get("version", 3) > 2:
            answerers = index[np.array([x is not NoAnswer.BLANK for x in by_item[item]])[positions]]
            forms = people["by"].map(spelling, na_action="ignore").fillna("")
            is_given = forms.isin(set(forms.to_numpy()[answerers])).to_numpy()
        if not is_given.all():
            who, codes = who[is_given], codes[is_given]
        items.insert(0, Answers(item, who.astype(np.int32, copy=False), codes, floor))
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
