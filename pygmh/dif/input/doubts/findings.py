"""What is in doubt, as data, and the one message that tells it all."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from pygmh._base import text
from pygmh._base.arrays import Flags
from pygmh._base.errors import FindingsError, setting
from pygmh._base.labels import spelling
from pygmh.dif.input.rules import ValueTable

_INSPECT = (
    "To see the evidence, or to say that the values are right as they are, run pygmh inspect "
    "(inspect_items). It drafts a scoring file for you to complete and give in `scoring`."
)


class Kind(StrEnum):
    """The likelier causes come first, since they can also bring the later ones about."""

    UNDECLARED = "undeclared"
    OPTIONS = "options"
    CREDIT_CODES = "credit codes"
    WORDS = "words"
    CODE = "code"
    OUT_OF_RANGE = "out of range"
    FRACTIONS = "fractions"
    KEY = "key"
    NO_ITEM = "no item"
    BLANKS = "blanks"
    REVERSED = "reversed"
    DISORDER = "out of order"
    MATCH_CODE = "code in match"


class Remedy(NamedTuple):
    """A step that gives the right result, if what it says of the data is so."""

    words: str
    setting: str = ""
    values: tuple[str, ...] = ()
    """All that the setting should then hold, where pygmh can know that."""

    def __str__(self) -> str:
        if not self.setting:
            return f"{self.words}."
        value = self.values[0] if len(self.values) == 1 else list(self.values) or None
        return f"{self.words} {setting(self.setting, value)}."


SCORING = Remedy("Give each value its score in", "scoring")


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    items: tuple[Hashable, ...]
    evidence: str
    remedies: tuple[Remedy, ...]
    cells: Flags | None = field(default=None, repr=False)
    """The values in doubt, indexed as a `ValueTable` is."""

    @classmethod
    def about(
        cls, kind: Kind, items: Sequence[Hashable], cells: Flags, evidence: str, *remedies: Remedy
    ) -> "Finding":
        """The evidence follows the items' names. `{s}` ends its verb, and `{has}` is one."""
        names = tuple(items[position] for position in np.flatnonzero(cells.any(axis=1)).tolist())
        subject, s, has = ("Item", "s", "has") if len(names) == 1 else ("Items", "", "have")
        verb, _, rest = evidence.partition(" ")
        said = f"{subject} {quoted(names, 20)} {verb.format(s=s, has=has)} {rest}"
        return cls(kind, names, said, remedies, cells)

    def __str__(self) -> str:
        return " ".join([f"{self.evidence}.", *map(str, self.remedies)])


def quoted(names: Iterable[object], most: int = 8) -> str:
    return text.listing([repr(name) for name in names], most=most)


def spellings(*lists: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(spelling(value) for each in lists for value in each))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: list(Kind).index(finding.kind))


def refusal(findings: Iterable[Finding], table: ValueTable | None = None) -> FindingsError:
    """One stop for all the findings, the likeliest cause first."""
    found = in_order(findings)
    lines = [text.printable(finding) for finding in found]
    if len(found) > 1:
        lines = [f"There are {len(found)} doubts about the data.", *(f"- {x}" for x in lines)]
    if any(each.cells is not None and each.kind is not Kind.UNDECLARED for each in found):
        lines.append(_INSPECT)
    error = FindingsError("\n".join(lines))
    error.findings, error.table = tuple(found), table
    return error
