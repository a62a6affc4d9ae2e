"""Answer keys in every accepted form, and which raw answers they credit."""

import numbers
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from pygmh._base import text
from pygmh._base.arrays import Integers
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import (
    BLANK_SPELLINGS,
    answer_form,
    as_pandas,
    is_foreign,
    plain_text,
    spelling,
)
from pygmh.dif.input.scoring import one_or_many

OR = "|"
"""Stands between the right answers of one item."""

_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_LONGEST_SYMBOL = 6
_MOST_CLOSED_OPTIONS = 6
_COMMON_SHARE = 0.05


def as_written(value: Any) -> str:
    return plain_text(value).strip() if isinstance(value, str) else spelling(value)


def is_blank(value: Any) -> bool:
    """NA is how programs write a blank, but Na is sodium."""
    return answer_form(value) in BLANK_SPELLINGS and as_written(value) not in ("Na", "Nan", "Null")


@dataclass(frozen=True)
class Options:
    of_answer: dict[int, float | str]
    """The option that each answer stands for. Equal ones are the same option."""
    right: set[float | str]

    @classmethod
    def of(cls, answers: Mapping[int, Any], key: str) -> Self:
        """`answers` are the item's distinct values, less its blanks and codes."""
        spellings = defaultdict(set)
        for answer in answers.values():
            spellings[answer_form(answer)].add(as_written(answer))
        is_literal = any(map(_are_distinct, spellings.values()))
        form = as_written if is_literal else answer_form
        options = {index: form(answer) for index, answer in answers.items()}
        parts = [part.strip() for part in key.split(OR)]
        is_one = form(key) in options.values() or not all(parts)
        return cls(options, {form(key)} if is_one else set(map(form, parts)))


def doubtful_spellings(options: Options, distinct: Sequence[Any], times: Integers) -> list[str]:
    """Common spellings of the key that may be two options of a closed set, as March and march.

    Careless typing would touch the other options too.
    """
    if len(options.of_answer) > _MOST_CLOSED_OPTIONS:
        return []
    spellings: dict[float | str, Counter[str]] = defaultdict(Counter)
    for index, option in options.of_answer.items():
        spellings[option][as_written(distinct[index])] += int(times[index])
    wrong = [texts for option, texts in spellings.items() if option not in options.right]
    if len(wrong) < 2 or max(map(len, wrong)) > 1:
        return []
    least = max(_COMMON_SHARE * sum(texts.total() for texts in spellings.values()), 5)
    for option in options.right & spellings.keys():
        common = sorted(text for text, count in spellings[option].items() if count >= least)
        if len(common) > 1 and not (isinstance(option, str) and len(option) == 1):
            return common
    return []


def _are_distinct(spellings: Collection[str]) -> bool:
    """Whether texts that read alike are yet different options: 12,000 and 12, or Co and CO."""
    grouped = sum(bool(_GROUPED_THOUSANDS.fullmatch(text)) for text in spellings)
    differ_in_case = len({text.rstrip(".") for text in spellings}) > 1
    return 0 < grouped < len(spellings) or (differ_in_case and any(map(_is_symbol, spellings)))


def _is_symbol(text: str) -> bool:
    """Capitals where no word has them, as in Co, mW and AaBb."""
    if text == "No" or len(text) > _LONGEST_SYMBOL or not text.isalnum():
        return False
    is_mixed = text not in (text.lower(), text.upper())
    return is_mixed and (len(text) == 2 or text != text.capitalize())


ALREADY_SCORED = "scored"
"""The key of an item that holds scores, in a test whose other items hold raw answers."""


def key_by_name(key: Any, items: Sequence[Hashable]) -> dict[str, str] | None:
    """Each item's right answers, joined by `OR`."""
    if key is None:
        return None
    answers: dict[str, dict[str, None]] = {}
    for item, given in _pairs(key, items):
        right = answers.setdefault(spelling(item), {})
        several = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        right |= dict.fromkeys(as_written(x) for x in one_or_many(several) if pd.notna(x) is True)
    return {item: OR.join(filter(None, right)) for item, right in answers.items()}


def _pairs(key: Any, items: Sequence[Hashable]) -> list[tuple[Any, Any]]:
    if is_foreign(key):
        key = as_pandas(key)
        key = key.tolist() if isinstance(key, pd.Series) else key
    if isinstance(key, pd.DataFrame):
        columns = [list(map(spelling, column)) for _, column in key.items()]
        refuse_rules(columns, {spelling(item).casefold() for item in items}, "The key")
        if {"item", "key"} <= set(key.columns):
            return list(zip(key["item"], key["key"], strict=True))
        if len(key) == 1:
            return [(item, column.iloc[0]) for item, column in key.items()]
        if key.shape[1] != 1:
            raise InputError(
                f"A key needs the columns item and key, not {list(key.columns)}. "
                "A table of scores goes in scoring."
            )
        column = key.iloc[:, 0]
        key = column.tolist() if isinstance(column.index, pd.RangeIndex) else column
    if isinstance(key, Mapping | pd.Series):
        return list(key.items())
    if isinstance(key, set | frozenset):
        raise InputError("A set has no order. Give the key as a list, or by item.")
    key = spelling(key) if isinstance(key, numbers.Real) else key
    in_order = _split(key, len(items)) if isinstance(key, str) else one_or_many(key)
    if len(in_order) != len(items):
        raise InputError(
            f"The key has {text.counted(len(in_order), 'answer')} for "
            f"{text.counted(len(items), 'item')}. Give one for each item, in the items' order, "
            "or give them by the items' names."
        )
    return list(zip(items, in_order, strict=True))


def refuse_rules(columns: Sequence[Sequence[str]], names: set[str], source: str) -> None:
    """A key lists right answers alone. In scoring rules most items have a row that scores 0 too."""
    for named in (column for column in columns if not names.isdisjoint(map(str.casefold, column))):
        for column in columns:
            forms = defaultdict(set)
            for name, cell in zip(named, column, strict=True):
                forms[name.casefold()].add(answer_form(cell))
            scored = [0 in forms[x] and len(forms[x]) > 1 for x in names & forms.keys()]
            if 2 * sum(scored) > len(scored):
                raise InputError(
                    f"{source} gives scores to wrong answers too, so it is no key. Give it in "
                    "`scoring`, with the columns item, value and score."
                )


def _split(key: str, items: int) -> list[str]:
    return key.split(",") if "," in key else answers_in_text(key, items)


def answers_in_text(key: str, items: int) -> list[str]:
    """BDAC, with or without spaces, or longer answers between spaces.

    What cannot be a string of answers is the one answer that is right on every item, such as 10.
    """
    words, letters = key.split(), re.findall(r"\S(?:\|\S)*", key)
    if len(words) == items:
        return words
    return words * items if len(words) == 1 and len(letters) != items else letters


def keys_by_item(key: Mapping[str, str] | None, items: Sequence[Hashable]) -> list[str | None]:
    """Each item's key, or None where it holds scores."""
    if key is None:
        return [None] * len(items)
    answers = [key.get(spelling(item), "") for item in items]
    for item, answer in zip(items, answers, strict=True):
        if is_blank(answer):
            hint = "" if spelling(item) in key or not key else suggestion(item, key)
            raise InputError(
                f"The key has no answer for item {item!r}. Add one, or write {ALREADY_SCORED!r} "
                f"if it already holds scores, or leave it out if it is no item. {hint}".strip()
            )
    return [None if answer_form(answer) == ALREADY_SCORED else answer for answer in answers]
