"""Numbers, lists and users' names as they appear in sentences."""

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len, chop_cells

WIDTH = 100

# Control characters and bidirectional overrides, which a terminal would obey.
_COMMANDS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    """A user's name or label on one line, with control characters spelt out."""
    return _COMMANDS.sub(lambda found: ascii(found.group())[1:-1], str(value))


def listing(names: Sequence[object], conjunction: str = "and", most: int = 8) -> str:
    shown = [str(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}"


def counted(count: float, singular: str, plural: str | None = None) -> str:
    return f"{count:,.15g} {singular if count == 1 else plural or singular + 's'}"


def people(count: float) -> str:
    return counted(count, "person", "people")


def number(value: float, decimals: int = 4) -> str:
    return "" if math.isnan(value) else f"{value:z.{decimals}f}"


def pvalue(value: float) -> str:
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.1e}" if value < 1e-4 else number(value)


def wrapped(lines: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    filled = "\n".join(wrapper.fill(printable(line)) for line in lines)
    return filled.replace("\N{NO-BREAK SPACE}", " ")


def columns(cells: Mapping[str, Sequence[str]], left: int = 1) -> str:
    """A plain table within `WIDTH`. The first `left` columns align left, and the others right."""
    first, *others = ([printable(cell) for cell in (name, *rest)] for name, rest in cells.items())
    widths = [max(map(cell_len, column)) for column in others]
    room = max(min(max(map(cell_len, first)), WIDTH - sum(widths) - 2 * len(widths)), 10)
    lines = []
    for name, *row in zip(first, *others, strict=True):
        *folded, last = chop_cells(name, room) or [""]
        padded = [last + " " * (room - cell_len(last))]
        for position, (cell, width) in enumerate(zip(row, widths, strict=True), start=1):
            gap = " " * (width - cell_len(cell))
            padded.append(cell + gap if position < left else gap + cell)
        lines += [*folded, "  ".join(padded).rstrip()]
    return "\n".join(lines)
