"""The settings that say what the values of an item mean."""

import itertools
import math
from typing import Any, Self

from pydantic import field_validator, model_validator

from pygmh._base import limits
from pygmh._base.answers import answer_form
from pygmh._base.schema import Schema, option
from pygmh.dif.input.lists import CodeList, ItemList, one_or_many
from pygmh.dif.input.recode import Recode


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
