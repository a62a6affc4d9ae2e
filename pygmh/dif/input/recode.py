"""Words and codes that the user maps to scores."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import pandas as pd
from pydantic import BeforeValidator

from pygmh._base.answers import BLANK_SPELLINGS, answer_form
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling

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
