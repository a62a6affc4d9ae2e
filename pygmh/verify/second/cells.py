"""What each distinct value of an item means: a score, or one of the ways to have none."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import combinations
from typing import Any, TypeAlias

from pygmh._base.answers import BLANK_SPELLINGS, answer_form, plain_text
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.verify.second.decisions import Rules, is_version_1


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
