"""The errors that bad input raises, and the hints that go into their messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pygmh._base.text import listing

_LONGEST_NAME = 80


class InputError(ValueError):
    """Input that pygmh cannot use. The message names the cause and the remedy."""


class FindingsError(InputError):
    """All the doubts about a file's values. The message has a line for each."""

    findings: tuple[Any, ...] = ()
    table: Any = None
    """The values that they are about."""


class NothingToTestError(InputError):
    """No item of a comparison can be tested. A plan reports that, and goes on."""


@contextmanager
def notices_in_errors(notices: Iterable[str]) -> Iterator[None]:
    """A refusal also says how the file was read, since the cause may lie there."""
    try:
        yield
    except InputError as error:
        for notice in dict.fromkeys(notices):
            error.add_note(notice)
        raise


def setting(name: str, value: object = None) -> str:
    """How a message names a setting: as Python spells it, between backticks.

    The command line and the R package find it by those, and respell it for their own users.
    """
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def suggestion(wanted: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names nearest to one that was not found."""
    names = [str(name)[:_LONGEST_NAME] for name in known]
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(str(wanted).casefold(), by_folded, n=3, cutoff=0.5)
    if nearest:
        return f"Did you mean {listing([repr(by_folded[name]) for name in nearest], 'or')}?"
    return f"Choose from {listing([repr(name) for name in names], 'or', most=12)}."


def require_choice(argument: str, value: object, choices: Iterable[str]) -> None:
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise InputError(f"{argument} cannot be {value!r}. {suggestion(value, names)}")


def require_probability(argument: str, value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"{argument} must lie between 0 and 1, such as 0.95, not {value!r}.")
