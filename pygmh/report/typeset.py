"""Worked steps and their labelled matrices, as text, HTML and LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike
from rich.cells import cell_len

from pygmh._base import text

Grid = list[list[str]]

DOTS = "..."
LONGEST_FRACTION = 21
"""In characters. A matrix with a longer fraction is shown in decimals."""


class Label(NamedTuple):
    words: str
    short: str
    """What replaces the words where they do not fit."""
    key: str = ""
    """A sentence that then says what `short` stands for."""


class Matrix(NamedTuple):
    values: ArrayLike
    rows: Sequence[Label]
    columns: Sequence[Label]
    digits: int = 6


class Step(NamedTuple):
    sentence: str
    formula: str = ""
    latex: str = ""
    value: Matrix | float | Fraction | None = None


class Section(NamedTuple):
    heading: str
    steps: list[Step]


class Line(NamedTuple):
    """A step whose numbers have been formatted."""

    step: Step
    number: str = ""
    grid: Grid | None = None
    """A matrix, with its labels in the first row and column."""
    keys: Sequence[str] = ()


Page = list[tuple[str, list[Line]]]


def lay_out(sections: Sequence[Section], max_size: int | None, fits: Callable[[str], bool]) -> Page:
    """Format the numbers, abridge the matrices, and give each long label's key once."""
    given_keys = {""}

    def lay_out_step(step: Step) -> Line:
        if not isinstance(step.value, Matrix):
            return Line(step, "" if step.value is None else _format_number(step.value))
        matrix = step.value
        rows, columns = (_positions(len(axis), max_size) for axis in (matrix.rows, matrix.columns))
        keys = []

        def name(labels: Sequence[Label], position: int | None) -> str:
            if position is None:
                return DOTS
            label = labels[position]
            if fits(label.words):
                return label.words
            if label.key not in given_keys:
                given_keys.add(label.key)
                keys.append(label.key)
            return label.short

        head = ["", *(name(matrix.columns, column) for column in columns)]
        entries = _format_entries(matrix, rows, columns)
        body = [[name(matrix.rows, row), *each] for row, each in zip(rows, entries, strict=True)]
        return Line(step, grid=[head, *body], keys=keys)

    return [(heading, [lay_out_step(step) for step in steps]) for heading, steps in sections]


def _positions(size: int, max_size: int | None) -> list[int | None]:
    """The rows or columns that are shown. None stands for those left out."""
    if max_size is None or size <= max_size:
        return [*range(size)]
    return [*range(max_size - 1), None, size - 1]


def _format_number(value: float | Fraction) -> str:
    decimal = _decimal(value, 6)
    is_short_fraction = isinstance(value, Fraction) and value.denominator > 1 and _is_short(value)
    return f"{value} = {decimal}" if is_short_fraction else decimal


def _format_entries(matrix: Matrix, rows: list[int | None], columns: list[int | None]) -> Grid:
    values = np.reshape(matrix.values, (len(matrix.rows), len(matrix.columns)))
    shown = {(i, j): values[i, j] for i in rows if i is not None for j in columns if j is not None}
    if all(isinstance(x, Fraction) and _is_short(x) for x in shown.values()):
        entries = {place: str(x) for place, x in shown.items()}
    else:
        entries = {place: _decimal(x, matrix.digits) for place, x in shown.items()}
    return [[entries.get((i, j), DOTS) for j in columns] for i in rows]  # type: ignore[arg-type]


def _is_short(value: Fraction) -> bool:
    # Python refuses to print an integer of thousands of digits.
    return value.denominator < 10**LONGEST_FRACTION and len(str(value)) <= LONGEST_FRACTION


def _decimal(value: Any, digits: int) -> str:
    number = float(value)
    is_whole = number.is_integer() and abs(number) < 1e10
    return f"{number:z.0f}" if is_whole else f"{number:z.{digits}g}"


def _blocks(sizes: Sequence[float], room: float) -> list[slice]:
    """Runs of neighbouring rows or columns, each as long as fits the room."""
    starts = [0]
    for position in range(1, len(sizes)):
        if sum(sizes[starts[-1] : position + 1]) > room:
            starts.append(position)
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def _fits_a_screen(words: str) -> bool:
    return cell_len(words) <= 46


# Text


def as_text(sections: Sequence[Section], max_size: int | None) -> str:
    lines = []
    for heading, steps in lay_out(sections, max_size, _fits_a_screen):
        lines += ["", text.printable(heading), "-" * min(len(heading), text.WIDTH)]
        for step, number, grid, keys in steps:
            lines.append(textwrap.fill(text.printable(step.sentence), text.WIDTH))
            if step.formula:
                lines.append(f"  {step.formula} = {number}".rstrip())
            if grid:
                lines += _text_table(grid)
            lines += [textwrap.fill(key, text.WIDTH) for key in keys]
    return "\n".join(lines).lstrip()


def _text_table(grid: Grid) -> Iterator[str]:
    first, *widths = (max(map(cell_len, column)) + 2 for column in zip(*grid, strict=True))
    for block in _blocks(widths, text.WIDTH - first - 2):
        for label, *row in grid:
            pairs = zip(row[block], widths[block], strict=True)
            numbers = "".join(" " * (width - cell_len(cell)) + cell for cell, width in pairs)
            if line := f"    {label}{' ' * (first - 2 - cell_len(label))}{numbers}".rstrip():
                yield line


# HTML


def as_html(sections: Sequence[Section], max_size: int | None) -> Markup:
    """A fragment with its own style. It needs no script, so it shows anywhere."""
    from pygmh.report.pages import render

    page = lay_out(sections, max_size, _fits_a_screen)
    return Markup(render("steps.html", page=page, subscripts=_subscripts))


def _subscripts(formula: str) -> Markup:
    # Given a Markup, Python 3.11 would escape the tags that it puts in.
    return Markup(re.sub(r"_(\w)", r"<sub>\1</sub>", str(escape(formula))))


# LaTeX

_CHARACTER_MACRO = r"\providecommand{\pygmhchar}[2]{[U+#1]}"
"""What stands for a character that LaTeX's own fonts lack. A document may define it first."""

_LONGEST_WORD = 8.0
"""In em. A longer word may be broken anywhere."""

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
        tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
        """.split(),
        strict=True,
    )
)
_SIGNS = {
    "≥": "ge",
    "≤": "le",
    "≠": "ne",
    "≈": "approx",
    "±": "pm",
    "×": "times",
    "·": "cdot",
    "→": "to",
    "∞": "infty",
    "\N{MICRO SIGN}": "mu",
}
_LETTERS = dict(zip("ßæÆœŒøØłŁı", "ss ae AE oe OE o O l L i".split(), strict=True))
_COMMANDS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"$\\{name}$" for sign, name in (_GREEK | _SIGNS).items()},
    **{letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    # The braces keep -- and !` from becoming other characters.
    "-": "-{}",
    "`": "{}`",
    "°": r"$^\circ$",
    "²": "$^2$",
    "³": "$^3$",
    "…": r"\dots{}",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--{}",
    "\N{EM DASH}": "---{}",
    "\N{LEFT SINGLE QUOTATION MARK}": "{}`",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{LEFT DOUBLE QUOTATION MARK}": "{}``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def _escape_latex(words: str) -> str:
    return " ".join(map(_escape_word, unicodedata.normalize("NFC", words).split()))


def _latex_width(words: str) -> float:
    """In em, and never too little for Computer Modern."""
    return sum(map(_character_width, unicodedata.normalize("NFC", words)))


def _escape_word(word: str) -> str:
    joint = r"\penalty500{}" if _latex_width(word) > _LONGEST_WORD else ""
    return joint.join(map(_escape_character, word))


def _escape_character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        is_above = _ACCENTS[marks[0]] not in "dc"
        dotless = f"\\{letter}" if letter in "ij" and is_above else letter
        return f"\\{_ACCENTS[marks[0]]}{{{dotless}}}"
    return f"\\pygmhchar{{{ord(character):04X}}}{{{character}}}"


def _character_width(character: str) -> float:
    if _escape_character(character).startswith(r"\pygmhchar"):
        return 5.8
    is_narrow = character.isascii() and (character.islower() or character in "0123456789 .,-()")
    return 0.56 if is_narrow and character not in "mw" else 1.05


# In em. The line is a little shorter than the article class's at any type size.
_LINE = 32.0
_COLUMN_GAP = 1.2
_WIDEST_LABEL = 12.0
_LINES_ON_A_PAGE = 26


def as_latex(sections: Sequence[Section], max_size: int | None) -> str:
    # Ragged lines can end anywhere, so no label pushes a sentence into the margin.
    parts = [r"\begingroup\raggedright", _CHARACTER_MACRO]
    page = lay_out(sections, max_size, lambda words: _latex_width(words) <= 2 * _WIDEST_LABEL)
    for heading, steps in page:
        parts.append(f"\\subsection*{{{_escape_latex(text.printable(heading))}}}")
        for step, number, grid, keys in steps:
            parts.append(_escape_latex(text.printable(step.sentence)))
            if step.latex:
                parts.append(f"\\[ {step.latex} = {_latex_number(number)} \\]")
            if grid:
                parts += [f"\\[ {table} \\]" for table in _latex_tables(grid)]
            parts += [rf"{_escape_latex(key)}\par" for key in keys]
    return "\n".join([*parts, r"\par\endgroup", ""])


def _latex_tables(grid: Grid) -> Iterator[str]:
    """The matrix in as many pieces as it takes to fit the line and the page."""
    head, *body = grid
    widths = [min(_latex_width(label), _WIDEST_LABEL) for label in head[1:]]
    first = min(max((_latex_width(row[0]) for row in body), default=0), _WIDEST_LABEL)
    for row in body:
        widths = list(map(max, widths, map(_number_width, row[1:])))
    heights = [1 if _latex_width(row[0]) <= _WIDEST_LABEL else 3 for row in body]
    for columns in _blocks([each + _COLUMN_GAP for each in widths], _LINE - first - _COLUMN_GAP):
        labels = [_latex_label(label, r"\raggedleft") for label in head[1:][columns]]
        lines = [
            " & ".join(
                [_latex_label(label, r"\raggedright")]
                + [f"${_latex_number(entry)}$" for entry in row[columns]]
            )
            for label, *row in body
        ]
        heading = rf"& {' & '.join(labels)} \\ \hline " if any(head) else ""
        for rows in _blocks(heights, _LINES_ON_A_PAGE):
            content = heading + r" \\ ".join(lines[rows])
            yield rf"\begin{{tabular}}{{l|{'r' * len(labels)}}} {content} \end{{tabular}}"


def _latex_label(words: str, alignment: str) -> str:
    # The braces keep a label such as [0,5) from being read as an option of \\.
    if _latex_width(words) <= _WIDEST_LABEL:
        return f"{{{_escape_latex(words)}}}"
    return rf"\parbox[b]{{{_WIDEST_LABEL:g}em}}{{{alignment}\strut {_escape_latex(words)}}}"


def _latex_number(entry: str) -> str:
    if entry == DOTS:
        return r"\cdots"
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", entry)


def _number_width(entry: str) -> float:
    return sum({"-": 0.8, ".": 0.4, "e": 2.3}.get(character, 0.5) for character in entry)
