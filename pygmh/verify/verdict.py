"""The outcome of a verification, and the comparisons of numbers and hashes behind it."""

import math
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.audit.manifest import RECORD, InputFile, RunFolder
from pygmh.dif.columns import COLUMNS, EXACT, NUMBER, OMNIBUS_COLUMNS, PVALUE, Tolerance
from pygmh.io.files import sha256
from pygmh.io.write import csv_lines, csv_text
from pygmh.verify.second.statistics import Row

_PROBLEMS_SHOWN = 20


@dataclass(repr=False)
class Verification:
    """What was checked in a run's folder, what was wrong, and what could not be checked.

    It is true if nothing was wrong, and prints as `pygmh verify` does.

    Attributes:
        checks: What was checked, each with the problems found.
        not_checked: What the verdict does not cover, such as files that the record does not list.

    Examples:
        >>> verdict = Verification()
        >>> verdict.check("the hashes", ["report.html is missing"])
        >>> verdict.ok, verdict.problems
        (False, ['report.html is missing'])
    """

    checks: list[tuple[str, list[str]]] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        """The problems of all the checks."""
        return [problem for _, problems in self.checks for problem in problems]

    @property
    def ok(self) -> bool:
        """Whether everything that was checked agrees."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def check(self, what: str, problems: Iterable[str]) -> None:
        """Add a check. If its problems cannot all be listed, the reason is one more."""
        found: list[str] = []
        try:
            found.extend(problems)
        except (ValueError, OSError) as unreadable:
            found.append(str(unreadable))
        self.checks.append((what, found))

    def __repr__(self) -> str:
        lines = []
        for what, problems in self.checks:
            lines.append(f"{'FAILED' if problems else 'agrees':13}{what}")
            lines += [f"  - {problem}" for problem in problems[:_PROBLEMS_SHOWN]]
            if len(problems) > _PROBLEMS_SHOWN:
                lines.append(f"  - and {len(problems) - _PROBLEMS_SHOWN:,} more")
        lines += [f"not checked  {what}" for what in dict.fromkeys(self.not_checked)]
        failed = f"Verification FAILED with {text.counted(len(self.problems), 'problem')}."
        lines += ["", "Everything that was checked agrees." if self.ok else failed]
        wrapper = textwrap.TextWrapper(
            text.WIDTH, subsequent_indent=" " * 13, break_on_hyphens=False
        )
        return "\n".join(wrapper.fill(text.printable(line)) for line in lines)


UNCHECKED = ...
"""In an expected row: words for people, which are not recomputed and so may be no bare number."""

_DECLARED = {name: column.tolerance for name, column in (OMNIBUS_COLUMNS | COLUMNS).items()}


def agrees(column: str, reported: Any, expected: Any) -> bool:
    if expected is UNCHECKED:
        return reported == "" or _number(reported) is None
    if isinstance(expected, str):
        return reported == expected or spelling(reported) in (
            expected,
            spelling(expected),
            spelling(csv_text(expected)),
        )
    if isinstance(expected, bool):
        return str(reported).lower() == str(expected).lower()
    value = math.nan if reported == "" else _number(reported)
    if value is None:
        return False
    if value == expected:
        return True
    if not math.isfinite(expected):
        return math.isnan(value) and math.isnan(expected)
    return (_DECLARED.get(column) or _tolerance(column, expected)).allows(value, expected)


def disagreements(
    file: str, reported: Sequence[Mapping[Any, Any]], expected: Sequence[Row]
) -> Iterator[str]:
    if len(reported) != len(expected):
        yield f"{file} has {len(reported)} rows, and should have {len(expected)}"
        return
    has, needs = (dict.fromkeys(chain.from_iterable(rows)) for rows in (reported, expected))
    # A heading is users' text too, which a CSV file keeps from being run.
    is_as_given = needs.keys() <= has.keys()
    headings = {name if is_as_given else csv_text(name): name for name in needs}
    columns = {heading: name for heading, name in headings.items() if heading in has}
    yield from (f"{file} lacks the column {name}" for name in headings if name not in has)
    yield from (
        f"{file} has the column {name!r}, which was not recomputed"
        for name in has
        if name not in columns
    )
    for line, (given, row) in enumerate(zip(reported, expected, strict=True), start=2):
        for heading, column in columns.items():
            if not agrees(column, given[heading], value := row.get(column, "")):
                item = f" item {given['item']}," if "item" in given else ""
                gives = "no number" if value is UNCHECKED else repr(value)
                yield (
                    f"{file}, line {line},{item} column {column}: "
                    f"it has {given[heading]!r}, but recomputing gives {gives}"
                )


def csv_rows(path: Path) -> list[Row]:
    return named_rows(path.name, csv_lines(path))


def named_rows(file: str, lines: Iterable[Sequence[Any]]) -> list[Row]:
    """Every cell under its column's name, so that none can hide from a comparison."""
    names, *rows = list(lines) or [[]]
    if len(set(names)) < len(names) or any(len(row) != len(names) for row in rows):
        raise InputError(f"{file} repeats a column, or has values outside its columns")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _number(cell: Any) -> float | None:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def _tolerance(column: str, expected: float) -> Tolerance:
    """For a column of one of the further tables."""
    if isinstance(expected, int):
        return EXACT
    return PVALUE if column.startswith("p_") or column.endswith("pvalue") else NUMBER


def check_hashes(
    verdict: Verification,
    folder: Path,
    outputs: Mapping[str, str],
    required: Collection[str],
    examined: Collection[str] | None = None,
) -> None:
    """`outputs` has the recorded hashes, which must cover the `required` names.

    They may cover no name that the caller does not go on to examine: by default, the required.
    """
    for name in sorted(set(outputs) - set(required if examined is None else examined)):
        verdict.check(f"the file {name}", [f"the record lists {name}, which was not recomputed"])
    changes = RunFolder.changes(folder, outputs, required)
    verdict.check("the SHA-256 of each file in the folder", changes)
    for name in sorted({path.name for path in folder.iterdir()} - {RECORD, *outputs}):
        verdict.not_checked.append(f"{name}, which is in the folder but not in the record")


def find_inputs(
    verdict: Verification, inputs: Sequence[InputFile], paths: Sequence[Path]
) -> dict[InputFile, Path]:
    """Which of the paths is each input, or is a changed copy of it."""
    digests: dict[Path, str | None] = {path: sha256(path) for path in paths}
    digests |= {path: x.sha256 for x in inputs for path in paths if x.is_written_in(path)}
    # A file with no recorded hash is a changed copy of the input that has its name, or else of
    # the only data file.
    changed = [path for path in paths if digests[path] not in {file.sha256 for file in inputs}]
    strangers = [path for path in changed if path.name not in {file.name for file in inputs}]
    is_single = sum(file.role == "data" for file in inputs) == 1
    found = {}
    for file in inputs:
        candidates = [path for path in paths if digests[path] == file.sha256]
        candidates += [path for path in changed if path.name == file.name]
        if is_single and file.role == "data":
            candidates += strangers
        if not candidates:
            role = file.role.replace("_", " ")
            verdict.not_checked.append(f"the {role} file {file.name} (add --data FILE)")
            continue
        path = found[file] = candidates[0]
        differs = [f"{path.name} is not the file that the run read"] if path in changed else []
        verdict.check(f"the SHA-256 of {path.name}", differs)
    for path in sorted(set(changed) - set(found.values())):
        verdict.check(f"the file {path.name}", ["the record has no such input"])
    return found
