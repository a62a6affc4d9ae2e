"""Labels and cells as users write them, and data frames of any library."""

import math
import numbers
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import InputError, suggestion

_FEW_CATEGORIES = 20
_WHOLE_WITH_DECIMALS = re.compile(r"(-?\d+)(\.0+|,00?)")


@dataclass(frozen=True)
class Blank:
    """A missing value that a file spelt out, such as NA. Accounts show the spelling."""

    spelling: str


@dataclass(frozen=True)
class Levels:
    labels: tuple[Hashable, ...]
    codes: Integers
    """Each value's position in `labels`, or -1 for a blank."""


def tidy_label(value: Any) -> Any:
    """One form for the ways to write a label: 1.0 is 1, and outer spaces do not count."""
    if type(value) is int:
        return value
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip())
        whole = _WHOLE_WITH_DECIMALS.fullmatch(text)
        return whole.group(1) if whole else text or Blank("")
    return value


def spelling(label: object) -> str:
    """The text that a user would type for a label, so that `"1"` finds the level `1.0`."""
    if type(label) is int:
        return str(label)
    tidy = tidy_label(label)
    return "" if isinstance(tidy, Blank) else str(tidy)


def natural_order(label: object) -> tuple[int, float, str]:
    """Numbers by value, even when written as text, and then other text alphabetically."""
    if isinstance(label, numbers.Real) or re.fullmatch(r"-?\d+(\.\d+)?", str(label)):
        return 0, float(label), str(label)  # type: ignore[arg-type]
    return 1, 0.0, str(label)


def values_of(column: "pd.Series[Any]") -> Any:
    """The column's own array, without conversion: NumPy's, or else a pandas extension array."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def distinct_values(values: Any) -> tuple[Integers, list[Any]]:
    """Each value's position among the distinct ones (-1 if missing), and those that occur."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(values, copy=False)
        # An item has few categories, and looking for each is much quicker than listing them.
        used = range(len(categorical.categories))
        if len(used) > _FEW_CATEGORIES or not all(code in categorical.codes for code in used):
            categorical = categorical.remove_unused_categories()
        return categorical.codes, categorical.categories.tolist()
    try:
        codes, distinct = pd.factorize(values, size_hint=_FEW_CATEGORIES)
    except TypeError as error:
        raise InputError(f"Each value must be one number or one label ({error}).") from None
    return codes, distinct.tolist()


def find_levels(values: Any, variable: str) -> Levels:
    """Number the values of a Series or a one-dimensional array, in natural order."""
    raw_codes, distinct = distinct_values(values)
    limits.enforce(
        len(distinct), limits.LABELS, f"{variable} has too many distinct values", "Is it an id?"
    )
    # The extra entry at the end is the one that the code -1 picks.
    tidy = [*map(tidy_label, distinct), Blank("")]
    by_spelling = {str(label): label for label in tidy if not isinstance(label, Blank)}
    labels = sorted(by_spelling.values(), key=natural_order)
    position = {str(label): index for index, label in enumerate(labels)}
    recode = np.array([-1 if isinstance(label, Blank) else position[str(label)] for label in tidy])
    return Levels(tuple(labels), recode.take(raw_codes))


def positions_of(
    wanted: Iterable[object], labels: Sequence[Hashable], role: str, variable: str
) -> list[int]:
    by_spelling: dict[str, int] = {}
    for position, label in enumerate(labels):
        by_spelling.setdefault(spelling(label), position)

    def find(label: object) -> int:
        if spelling(label) in by_spelling:
            return by_spelling[spelling(label)]
        if isinstance(label, numbers.Real) and label in labels:
            return labels.index(label)
        raise InputError(
            f"The {role} {spelling(label)!r} does not occur in {variable}. "
            f"{suggestion(label, by_spelling)}"
        )

    return [find(label) for label in wanted]


def position_of(wanted: object, labels: Sequence[Hashable], role: str, variable: str) -> int:
    return positions_of([wanted], labels, role, variable)[0]


def _look(label: object) -> str:
    """What remains of a label without case, spaces, invisible marks and a closing full stop."""
    folded = unicodedata.normalize("NFKC", str(label)).casefold()
    return "".join(x for x in folded if x.isprintable() and not x.isspace()).rstrip(".")


def refuse_lookalikes(labels: Sequence[Hashable], variable: str, remedy: str = "") -> None:
    seen: dict[str, Hashable] = {}
    for label in labels:
        twin = seen.setdefault(_look(label), label)
        if twin != label:
            raise InputError(
                f"The labels {twin!r} and {label!r} in {variable} differ only in case or "
                f"spacing, or by a stray mark. Spell them alike if they mean the same{remedy}."
            )


def blanks_by_reason(values: Any, is_blank: Flags, name: str) -> dict[str, Integers]:
    """The positions that lack a value, under reasons that show how the file spelt its absence."""
    positions = np.flatnonzero(is_blank)
    if not len(positions):
        return {}
    codes, distinct = distinct_values(values[is_blank])
    written = [value.spelling if isinstance(value, Blank) else "" for value in [*distinct, None]]
    reasons = np.array([f"no {name} (written {x})" if x else f"no {name}" for x in written])
    found = {str(reason): positions[(reasons == reason)[codes]] for reason in np.unique(reasons)}
    return {reason: where for reason, where in found.items() if len(where)}


def column_of(data: pd.DataFrame, name: Hashable, role: str) -> "pd.Series[Any]":
    if not isinstance(name, Hashable):
        raise InputError(f"Give a column's name for {role}, not a {type(name).__name__}.")
    if name not in data.columns:
        raise InputError(
            f"There is no column {name!r} for {role}. {suggestion(name, data.columns)}"
        )
    column = data[name]
    if isinstance(column, pd.DataFrame):
        raise InputError(f"Several columns are named {name!r}. Give each its own name.")
    return column


MISSING_WORDS = frozenset(". NA N/A n/a NaN nan NULL <NA> #N/A #NULL!".split())
"""How programs write a missing value."""
BLANK_SPELLINGS = frozenset({"", *map(str.casefold, MISSING_WORDS)})

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)


def answer_form(value: Any) -> float | str:
    """A number if the value reads as one, and otherwise its text in lower case."""
    if isinstance(value, numbers.Real):
        return "" if math.isnan(value) else float(value)
    text = plain_text(spelling(value)).casefold()
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return {"true": 1.0, "false": 0.0}.get(text, text.rstrip(".") or text)


def plain_text(text: str) -> str:
    """Without wide letters, special spaces and the typographer's minus. 10² does not become 102."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", "".join(map(_plain_character, text)))


def _plain_character(character: str) -> str:
    kind = unicodedata.decomposition(character).partition(" ")[0]
    if kind in ("<wide>", "<narrow>", "<noBreak>", "<compat>"):
        return unicodedata.normalize("NFKC", character)
    return "-" if character == "\N{MINUS SIGN}" else character


_MARKS = ("__arrow_c_stream__", "__arrow_c_array__", "collect_schema", "__narwhals_dataframe__")


def is_foreign(data: Any) -> bool:
    """Whether this is a table or a column of a data frame library other than pandas."""
    is_pandas = isinstance(data, pd.DataFrame | pd.Series | pd.Index)
    return not is_pandas and any(hasattr(type(data), mark) for mark in _MARKS)


def as_pandas(data: Any) -> Any:
    """A foreign table as a DataFrame and a foreign column as a Series. All else is unchanged.

    The names are kept. The index only counts the rows, so pair the result by position.
    """
    if not is_foreign(data):
        return data
    import narwhals
    import pyarrow

    if isinstance(data, pyarrow.Array | pyarrow.RecordBatch):
        return data.to_pandas()
    wrapped = narwhals.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.Series):
        return wrapped.to_pandas().rename(wrapped.name or None)
    return wrapped.to_pandas() if isinstance(wrapped, narwhals.DataFrame) else data
