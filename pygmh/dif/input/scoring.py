"""The settings that say what values mean: codes, recodes, ranges and lists of items."""

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Self, TypeAlias

import pandas as pd
from pydantic import BeforeValidator, field_validator, model_validator

from pygmh._base import limits
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, spelling
from pygmh._base.schema import Schema, option

NAMES_ITEMS = "names items"
"""Marks a setting that lists items. Files and the command line may use ranges and globs there."""


def one_or_many(values: Any) -> list[Any]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return list(values) if is_many else [values]


def _spellings(values: Any) -> tuple[str, ...] | None:
    return None if values is None else tuple(map(spelling, one_or_many(values)))


def _split_codes(values: Any) -> tuple[str, ...]:
    """The text "7,9" is two codes, as on the command line."""
    codes = (
        spelling(code)
        for value in one_or_many(() if values is None else values)
        for code in str(value).split(",")
    )
    return tuple(code for code in codes if code)


Spellings = Annotated[tuple[str, ...], BeforeValidator(_spellings)]
ItemList = Annotated[tuple[str, ...] | None, BeforeValidator(_spellings), NAMES_ITEMS]
CodeList = Annotated[tuple[str, ...], BeforeValidator(_split_codes)]


EVERY_ITEM = "*"
FINEST_STEP = 0.25

ScoreOfForm: TypeAlias = dict[float | str, float | None]
"""By `answer_form`. None is a blank."""

# A value may itself hold commas and equals signs, as in "Yes, always=2".
_PAIR = re.compile(r"([^=].*?)=\s*([-+]?[\d.]*|NA)\s*(?:,|$)")
_UNREAD_PAIR = re.compile(r"([^,]*[^,<>]=[^,]*),")


def _by_item(given: Any) -> dict[str, dict[str, float | None]] | None:
    if given is None:
        return None
    entries = _entries(given)
    is_nested = [
        isinstance(inner, Mapping | pd.Series) or "=" in str(inner) for _, inner in entries
    ]
    if not any(is_nested):
        return {EVERY_ITEM: _scores(entries)}
    if not all(is_nested):
        raise ValueError(
            f"Give one mapping for all items, or one for each, with {EVERY_ITEM!r} for the rest."
        )
    return {spelling(item): _scores(_entries(inner)) for item, inner in entries}


def _entries(given: Any) -> list[tuple[Any, Any]]:
    entries = []
    if isinstance(given, Mapping | pd.Series):
        entries = list(given.items())
    elif isinstance(given, str) and not _PAIR.sub("", given).strip():
        entries = _PAIR.findall(given)
        for value, _ in entries:
            if slip := _UNREAD_PAIR.search(str(value)):
                raise ValueError(f"{slip[1]!r} gives no score. Write a number after each =.")
    if not entries:
        raise ValueError(f"{given!r:.80} is no mapping to scores, such as never=0,rarely=1.")
    return entries


def _scores(entries: list[tuple[Any, Any]]) -> dict[str, float | None]:
    scores: dict[str, float | None] = {}
    by_form: ScoreOfForm = {}
    for value, given in entries:
        if value is None or answer_form(value) == "":
            raise ValueError("A blank cannot be recoded. To score blanks 0, use missing='zero'.")
        form = "" if given is None else answer_form(given)
        score = None if isinstance(form, str) else form
        if form not in BLANK_SPELLINGS and (score is None or score % FINEST_STEP != 0):
            raise ValueError(
                f"The score of {value!r} must be a whole, half or quarter point, not {given!r}."
            )
        if by_form.setdefault(answer_form(value), score) != score:
            raise ValueError(f"{value!r} is given two scores. Keep one.")
        scores[spelling(value)] = score
    return scores


Recode = Annotated[dict[str, dict[str, float | None]] | None, BeforeValidator(_by_item)]
"""The scores of each item's values, with `EVERY_ITEM` for the items that are not named."""


def recodes_by_item(
    recode: Recode, items: Sequence[Hashable], keys: Sequence[str | None]
) -> list[dict[str, float | None]]:
    """Each item's mapping, which is empty if it has none. Its own entries add to every item's."""
    if recode is None:
        return [{}] * len(items)
    forms, names = dict(recode), list(map(spelling, items))
    shared = forms.pop(EVERY_ITEM, {})
    # A mapping may cover more items than one run has. But a stray name beside an item that is
    # not covered is a slip.
    unknown, uncovered = forms.keys() - set(names), [x for x in names if x not in forms]
    if unknown and uncovered:
        name = min(unknown)
        raise InputError(f"recode names {name!r}, which is no item. {suggestion(name, uncovered)}")
    keyed = [name for name, key in zip(names, keys, strict=True) if key is not None]
    if clashes := [name for name in keyed if name in forms or len(keyed) == len(names)]:
        raise InputError(
            f"Item {clashes[0]!r} has both a key and a recode. Keep one: for recode to score it, "
            "write 'scored' in its key."
        )

    def joined(own: dict[str, float | None]) -> dict[str, float | None]:
        replaced = set(map(answer_form, own))
        return {value: x for value, x in shared.items() if answer_form(value) not in replaced} | own

    return [joined(forms[name]) if name in forms else shared for name in names]


class Scoring(Schema):
    missing_codes: CodeList = option((), "Values that mean a blank, such as 7,9.", "CODES")
    omitted: CodeList = option(
        (), "Values that get the item's lowest score, which is usually 0.", "CODES"
    )
    not_reached: CodeList = option(
        (),
        "Values that count as omitted in the matching score, and stay out of the item's table.",
        "CODES",
    )
    max_score: int | None = option(
        None,
        "Scores up to this are real, however far apart, and higher ones are refused.",
        "N",
        ge=1,
        le=limits.ITEM_SCORE,
    )
    min_score: int | None = option(
        None,
        "Scores down to this are real, such as -2 on a signed scale, and lower ones are refused.",
        "N",
        gt=-limits.ITEM_SCORE,
        lt=limits.ITEM_SCORE,
    )
    recode: Recode = option(
        None,
        "The score of each word or code, as in never=0,rarely=1. It may differ by item.",
        "MAP",
    )
    reverse: ItemList = option(None, "Items that are worded in reverse, to be turned.", "SPEC")
    as_is: ItemList = option(
        None, "Items whose values are right, although they look like an accident.", "SPEC"
    )

    @field_validator("omitted", "not_reached", mode="before")
    @classmethod
    def _names_no_blank(cls, codes: Any) -> Any:
        codes = [] if codes is None else one_or_many(codes)
        if any(answer_form(code) == "" for code in codes):
            raise ValueError("A blank is no code. Use missing='zero', or give the blanks a code.")
        return codes

    @model_validator(mode="after")
    def _gives_each_code_one_meaning(self) -> Self:
        codes = {name: getattr(self, name) for name in ("missing_codes", "omitted", "not_reached")}
        codes["recode"] = [code for mapping in (self.recode or {}).values() for code in mapping]
        for pair in itertools.combinations(codes, 2):
            first, second = ({answer_form(c): c for c in codes[name]} for name in pair)
            if shared := [code for form, code in first.items() if form in second]:
                raise ValueError(f"The code {shared[0]} is in both {' and '.join(pair)}. Keep one.")
        return self

    @model_validator(mode="after")
    def _has_one_range(self) -> Self:
        low = self.lowest if self.min_score is None else self.min_score
        high = self.max_score or limits.ITEM_SCORE
        if low >= high:
            raise ValueError(f"min_score must be below max_score, not {low} and {high}.")
        if outside := [score for score in self.recoded_scores if not low <= score <= high]:
            raise ValueError(f"recode gives the score {min(outside):g}, outside {low} to {high}.")
        return self

    @property
    def recoded_scores(self) -> set[float]:
        mappings = (self.recode or {}).values()
        return {score for mapping in mappings for score in mapping.values() if score is not None}

    @property
    def lowest(self) -> int:
        """The score that gets the code 0."""
        if self.min_score is not None:
            return min(self.min_score, 0)
        return math.floor(min({0, *self.recoded_scores}))
