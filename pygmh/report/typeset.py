"""Worked steps and their matrices, as text and as LaTeX."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len

from pygmh._base import text
from pygmh.tables.labelled import Axis, LabelledTable

CHARACTER_MACRO = r"\providecommand{\pygmhchar}[2]{[U+#1]}"
"""What stands for a character that LaTeX's own fonts lack. A document may define it first."""

LONGEST_WORD = 8.0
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


def escaped(words: str) -> str:
    return " ".join(map(_word, unicodedata.normalize("NFC", words).split()))


def width(words: str) -> float:
    """In em, and never too little for Computer Modern."""
    return sum(map(_width, unicodedata.normalize("NFC", words)))


def _word(word: str) -> str:
    joint = r"\penalty500{}" if width(word) > LONGEST_WORD else ""
    return joint.join(map(_character, word))


def _character(character: str) -> str:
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


def _width(character: str) -> float:
    if _character(character).startswith(r"\pygmhchar"):
        return 5.8
    is_narrow = character.isascii() and (character.islower() or character in "0123456789 .,-()")
    return 0.56 if is_narrow and character not in "mw" else 1.05


MOST_SHOWN = 8
"""Longer matrices show their first rows and columns and their last one."""


class Step(NamedTuple):
    sentence: str
    formula: str = ""
    latex: str = ""
    value: ArrayLike | None = None
    labels: tuple[Axis, Axis] | None = None
    """The rows and columns of a value that is shown as a table, without a formula."""


class Section(NamedTuple):
    heading: str
    steps: list[Step]


def statistic_step(statistic: float) -> Step:
    sentence = "The statistic measures the total departure against its covariance."
    return Step(sentence, "Q = G' W⁻ G", "Q = G' W^{-} G", statistic)


def opening_steps(table: LabelledTable, strata: int, max_strata: int) -> list[Step]:
    """Who is in the table, and what is not shown of it."""
    steps = [Step(sentence) for sentence in table.describe()]
    if strata > max_strata:
        steps.append(
            Step(
                f"Abridged: only the first {max_strata} of the {strata:,} strata are shown. "
                "The sums include them all, and max_strata shows more."
            )
        )
    if table.shape[0] * table.shape[1] > MOST_SHOWN:
        steps.append(Step("Abridged: dots stand for the middle of a large matrix."))
    return steps


def counts_step(table: LabelledTable, stratum: int) -> Step:
    rows, columns = table.rows, table.columns
    sentence = f"The stratum holds {text.people(table.people[:, :, stratum].sum())}"
    if (rows.name, columns.name) != ("row", "column"):
        sentence += f", by {rows.name} (rows) and {columns.name} (columns)"
    if table.sampling is not None:
        sentence += ". Each cell is the sum of their weights"
    return Step(f"{sentence}.", value=table.counts[:, :, stratum], labels=(rows, columns))


def cells(value: ArrayLike, digits: int = 4) -> list[list[str]]:
    """The numbers that are shown, row by row."""
    matrix = np.atleast_2d(np.asarray(value, np.float64))
    if np.ndim(value) == 0:
        digits = 6

    def cell(row: int | None, column: int | None) -> str:
        if row is None or column is None:
            return "..."
        number = matrix[row, column]
        is_count = number.is_integer() and abs(number) < 1e10
        return f"{number:z.0f}" if is_count else f"{number:z.{digits}g}"

    rows, columns = map(_shown, matrix.shape)
    return [[cell(row, column) for column in columns] for row in rows] if matrix.size else [[""]]


def labelled_cells(
    value: ArrayLike, axes: tuple[Axis, Axis], fits: Callable[[str], bool]
) -> tuple[list[list[str]], list[str]]:
    """The same with their labels, and sentences that spell out the labels that do not fit."""
    (rows, row_keys), (columns, column_keys) = map(_labels, axes, ("row", "column"), (fits, fits))
    body = ([label, *row] for label, row in zip(rows, cells(value, digits=7), strict=True))
    return [["", *columns], *body], row_keys + column_keys


def blocks(widths: Sequence[float], room: float) -> list[slice]:
    """Runs of neighbouring columns, each as long as fits the room."""
    starts = [0]
    for column in range(1, len(widths)):
        if sum(widths[starts[-1] : column + 1]) > room:
            starts.append(column)
    return list(map(slice, starts, [*starts[1:], len(widths)]))


def _shown(size: int) -> list[int | None]:
    return [*range(size)] if size <= MOST_SHOWN else [*range(MOST_SHOWN - 2), None, size - 1]


def _labels(axis: Axis, side: str, fits: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    labels, keys = [], []
    for position in _shown(len(axis.levels)):
        if position is None:
            labels.append("...")
            continue
        level, number = axis.levels[position], f"{side} {position + 1}"
        words = number if (axis.name, level) == (side, position + 1) else text.printable(level)
        labels.append(words if fits(words) else number)
        if not fits(words):
            keys.append(f"{number.capitalize()} is {words}.")
    return labels, keys


Grid = list[list[str]]

_LONGEST_LABEL = 30

# LaTeX's widths, in em. The line is a little shorter than the article class's at any type size.
_LINE = 32.0
_BRACKETS = 1.5
_COLUMN_GAP = 1.2
_WIDEST_LABEL = LONGEST_WORD + 1
_SMALL = 0.8
"""The width of a digit in a `smallmatrix`, against that in a `bmatrix`."""


def as_text(sections: Sequence[Section]) -> str:
    lines = []
    for heading, steps in sections:
        lines += ["", text.printable(heading), "-" * min(len(heading), text.WIDTH)]
        for step in steps:
            lines += [textwrap.fill(text.printable(step.sentence), text.WIDTH), *_text_value(step)]
    return "\n".join(lines).lstrip()


def _text_value(step: Step) -> Iterator[str]:
    if step.value is None:
        return
    if step.labels is not None:
        grid, keys = labelled_cells(
            step.value, step.labels, lambda x: cell_len(x) <= _LONGEST_LABEL
        )
        yield from _text_table(grid)
        yield from (textwrap.fill(key, text.WIDTH) for key in keys)
        return
    grid = cells(step.value)
    if np.ndim(step.value) == 0:
        yield f"  {step.formula} = {grid[0][0]}"
        return
    width = max(len(cell) for row in grid for cell in row)
    yield f"  {step.formula} ="
    yield from ("    [ " + " ".join(cell.rjust(width) for cell in row) + " ]" for row in grid)


def _text_table(grid: Grid) -> Iterator[str]:
    first, *widths = (max(map(cell_len, column)) + 2 for column in zip(*grid, strict=True))
    for block in blocks(widths, text.WIDTH - first - 2):
        for label, *row in grid:
            pairs = zip(row[block], widths[block], strict=True)
            numbers = "".join(" " * (width - cell_len(cell)) + cell for cell, width in pairs)
            yield f"    {label}{' ' * (first - 2 - cell_len(label))}{numbers}"


def as_markdown(sections: Sequence[Section]) -> str:
    parts = []
    for heading, steps in sections:
        parts.append(f"#### {_inert(heading)}")
        for step in steps:
            parts.append(_inert(step.sentence))
            if step.value is None:
                continue
            if step.labels is None:
                parts.append(f"$${_equation(step, cells(step.value))}$$")
                continue
            grid, _ = labelled_cells(step.value, step.labels, fits=lambda _: True)
            head, *body = ([_inert(cell) for cell in row] for row in grid)
            rule = [":--", *("--:" for _ in head[1:])]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))
    return "\n\n".join(parts)


def _inert(words: str) -> str:
    # Markdown reads no markup in character references, and MathJax none inside this span.
    safe = re.sub(r"[^\w ,.()=]|_", lambda x: f"&#{ord(x.group())};", text.printable(words))
    return f'<span class="tex2jax_ignore mathjax_ignore">{safe}</span>'


def as_latex(sections: Sequence[Section]) -> str:
    # Ragged lines can end anywhere, so no label pushes a sentence into the margin.
    parts = [r"\begingroup\raggedright", CHARACTER_MACRO]
    for heading, steps in sections:
        parts.append(f"\\subsection*{{{escaped(text.printable(heading))}}}")
        for step in steps:
            parts.append(escaped(text.printable(step.sentence)))
            parts += _latex_value(step)
    return "\n".join([*parts, r"\par\endgroup", ""])


def _latex_value(step: Step) -> list[str]:
    if step.value is None:
        return []
    if step.labels is None:
        return [f"\\[ {_fitted_equation(step, cells(step.value))} \\]"]
    # Labels of more than about two lines could make a table taller than the page.
    grid, keys = labelled_cells(step.value, step.labels, lambda x: width(x) <= 2 * _WIDEST_LABEL)
    tables = [f"\\[ {table} \\]" for table in _latex_tables(grid)]
    return [*tables, *(rf"{escaped(key)}\par" for key in keys)]


def _fitted_equation(step: Step, grid: Grid) -> str:
    widths = [max(map(_number_width, column)) for column in zip(*grid, strict=True)]
    # The plain formula has about as many characters as the typeset one.
    formula = 0.7 * len(step.formula) + 1.5
    matrix = sum(widths) + len(widths) + _BRACKETS
    if formula + matrix <= _LINE:
        return _equation(step, grid)
    lines = [_matrix(grid, "bmatrix")] if matrix <= _LINE else _small_matrices(grid, widths)
    return r"\begin{gathered} " + r" \\ ".join([f"{step.latex} =", *lines]) + r" \end{gathered}"


def _small_matrices(grid: Grid, widths: Sequence[float]) -> list[str]:
    """In small type. Columns that still do not fit go on, with the bracket open between."""
    parts = blocks([_SMALL * width + 0.3 for width in widths], _LINE - 2 * _BRACKETS)
    lines = []
    for part in parts:
        left = r"\left[" if part == parts[0] else r"\cdots\left."
        right = r"\right]" if part == parts[-1] else r"\right.\cdots"
        lines.append(f"{left}{_matrix([row[part] for row in grid], 'smallmatrix')}{right}")
    return lines


def _latex_tables(grid: Grid) -> list[str]:
    def cell(words: str, alignment: str) -> str:
        # The braces keep a label such as [0,5) from being read as an option of \\.
        if width(words) <= _WIDEST_LABEL:
            return f"{{{escaped(words)}}}"
        return rf"\parbox[b]{{{_WIDEST_LABEL:g}em}}{{{alignment}\strut {escaped(words)}}}"

    first, *widths = (
        min(max(map(width, column)), _WIDEST_LABEL) + _COLUMN_GAP
        for column in zip(*grid, strict=True)
    )
    tables = []
    for block in blocks(widths, _LINE - first):
        head, *body = (
            " & ".join(
                [cell(label, r"\raggedright"), *(cell(x, r"\raggedleft") for x in row[block])]
            )
            for label, *row in grid
        )
        columns, rows = "r" * len(widths[block]), r" \\ ".join(body)
        tables.append(rf"\begin{{tabular}}{{l|{columns}}} {head} \\ \hline {rows} \end{{tabular}}")
    return tables


def _equation(step: Step, grid: Grid) -> str:
    is_number = step.value is not None and np.ndim(step.value) == 0
    return f"{step.latex} = {_number(grid[0][0]) if is_number else _matrix(grid, 'bmatrix')}"


def _matrix(grid: Grid, environment: str) -> str:
    body = r" \\ ".join(" & ".join(map(_number, row)) for row in grid)
    return rf"\begin{{{environment}}} {body} \end{{{environment}}}"


def _number(cell: str) -> str:
    return r"\cdots" if cell == "..." else re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell)


def _number_width(cell: str) -> float:
    return sum({"-": 0.8, ".": 0.4, "e": 2.3}.get(character, 0.5) for character in cell)
