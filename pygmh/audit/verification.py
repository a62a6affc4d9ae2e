"""`pygmh verify`: is this folder the run that its record describes, and are its numbers right?"""

import csv
import os
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh import text
from pygmh.audit.agreement import disagreements
from pygmh.audit.data_check import data_problems
from pygmh.audit.record import Record, read_record
from pygmh.audit.replay import (
    StoredComparison,
    omnibus_rows,
    purification_problems,
    result_rows,
    stored_comparisons,
)
from pygmh.audit.second.chi_square import DIGITS, LARGEST_EXACT_SYSTEM
from pygmh.audit.second.statistics import Row
from pygmh.audit.stored_tables import TABLES, StoredTables
from pygmh.errors import InputError
from pygmh.io.files import require_file, sha256
from pygmh.io.read import read_columns
from pygmh.r.scripts import require_rscript, run_script

_PROBLEMS_SHOWN = 20


@dataclass(repr=False)
class Verification:
    checks: list[tuple[str, list[str]]] = field(default_factory=list)
    """What was checked, each with the problems found."""
    not_checked: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [problem for _, problems in self.checks for problem in problems]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def check(self, what: str, problems: Iterable[str]) -> None:
        found: list[str] = []
        try:
            found.extend(problems)
        except (InputError, OSError) as unreadable:
            found.append(str(unreadable))
        self.checks.append((what, found))

    def __repr__(self) -> str:
        lines = []
        for what, problems in self.checks:
            lines.append(f"{'FAILED' if problems else 'agrees':13}{what}")
            lines += [f"  - {problem}" for problem in problems[:_PROBLEMS_SHOWN]]
            if len(problems) > _PROBLEMS_SHOWN:
                lines.append(f"  - and {len(problems) - _PROBLEMS_SHOWN:,} more")
        lines += [f"not checked  {what}" for what in self.not_checked]
        failed = f"Verification FAILED with {text.counted(len(self.problems), 'problem')}."
        lines += ["", "Everything that was checked agrees." if self.ok else failed]
        wrapper = textwrap.TextWrapper(
            text.WIDTH, subsequent_indent=" " * 13, break_on_hyphens=False
        )
        return "\n".join(wrapper.fill(text.printable(line)) for line in lines)


def verify_run(
    folder: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    r: bool = False,
) -> Verification:
    """Check a run's hashes, and recompute its results with a second implementation.

    Args:
        folder: What `--out`, `pygmh run` or `write_run` wrote.
        data: The data file or files, to rebuild the tables from the responses too.
        r: Also recompute the results in base R.
    """
    run = Path(folder)
    files = [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    record = read_record(run)
    for path in files:
        require_file(path)
    if r:
        require_rscript()
    verdict = Verification()
    verdict.check(f"the SHA-256 of {text.listing(list(record.outputs))}", _hashes(run, record))
    try:
        tables = StoredTables(run)
        stored = [
            list(stored_comparisons(n, each, tables)) for n, each in enumerate(record.analyses, 1)
        ]
        _check_numbers(verdict, run, [each for analysis in stored for each in analysis])
    except (InputError, OSError, ArithmeticError) as unusable:
        verdict.check(f"the counts in {TABLES}", [str(unusable)])
        verdict.not_checked.append("any number, since the stored tables cannot be used")
        return verdict
    _check_data(verdict, stored, files)
    if r:
        verdict.check("the results recomputed in base R", _in_r(run))
    else:
        verdict.not_checked.append("the results in R (add --r)")
    verdict.not_checked += [
        "the wording of notes, the counts of people left out, and the contents of report.html "
        "beyond its hash",
        "who made the run: hashes detect change, but they are no signature",
    ]
    return verdict


def _hashes(run: Path, record: Record) -> Iterator[str]:
    for name, digest in record.outputs.items():
        if not (run / name).is_file():
            yield f"{name} is missing"
        elif sha256(run / name) != digest:
            yield f"{name} has changed since the run"


def _check_numbers(verdict: Verification, run: Path, stored: list[StoredComparison]) -> None:
    pairs = [each for each in stored if len(each.groups) == 2]
    rows = [row for each in pairs for row in result_rows(each)]
    omnibus = [row for each in stored if len(each.groups) > 2 for row in omnibus_rows(each)]
    passes = text.counted(sum(len(each.out) for each in pairs), "pass", "passes")
    verdict.check(
        f"every number and class in the {len(rows):,} rows of results.csv and results.xlsx, "
        "recomputed from the stored tables in exact fractions",
        _reported(run, "results.csv", "Results", rows),
    )
    verdict.check(
        f"every purification decision, over {passes}",
        (problem for each in pairs for problem in purification_problems(each)),
    )
    if omnibus:
        verdict.check(
            f"the tests over all groups in omnibus.csv (above {LARGEST_EXACT_SYSTEM} degrees of "
            f"freedom, W is exact and is inverted to {DIGITS} digits)",
            _reported(run, "omnibus.csv", "Omnibus", omnibus),
        )


def _reported(run: Path, name: str, sheet: str, expected: list[Row]) -> Iterator[str]:
    yield from disagreements(name, _csv_rows(run / name), expected)
    cells = read_columns(run / "results.xlsx", ["item"], lambda names: names, sheet=sheet)
    rows = cells.astype(object).where(cells.notna(), "").to_dict("records")
    yield from disagreements("results.xlsx", rows, expected)


def _csv_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            return list(csv.DictReader(file))
        except csv.Error as error:
            raise InputError(f"{path.name} cannot be read: {error}") from None


def _check_data(
    verdict: Verification, stored: list[list[StoredComparison]], files: list[Path]
) -> None:
    digests = {path: sha256(path) for path in files}
    recorded = {data for each in stored if (data := each[0].analysis.data)}
    unused = set(files)
    for comparisons in stored:
        analysis = comparisons[0].analysis
        data, source = analysis.data, analysis.source
        if data is None or source is None:
            verdict.not_checked.append("the data: the run was written without naming them")
            continue
        same_content = [path for path in files if digests[path] == data.sha256]
        same_name = [path for path in files if path.name == data.name]
        path = next(iter(same_content + same_name + files * (len(recorded) == 1)), None)
        if path is None:
            verdict.not_checked.append(f"the tables against {data.name} (add --data FILE)")
            continue
        unused.discard(path)
        changed = [f"{path.name} is not the file that the run read"] * (not same_content)
        verdict.check(f"the SHA-256 of {path.name}", changed)
        verdict.check(
            f"the tables by {analysis.groups.group}, rebuilt from {path.name}",
            data_problems(path, source, comparisons),
        )
    verdict.not_checked[:] = dict.fromkeys(verdict.not_checked)
    for path in sorted(unused):
        verdict.check(f"the file {path.name}", ["the record has no such data file"])


def _in_r(run: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        # The installed script, never the folder's copy: the folder is what is in doubt.
        output = Path(scratch, "results.csv")
        finished = run_script("reproduce.R", str(run.resolve()), str(output))
        if not output.exists():
            raise InputError(f"R stopped: {finished.stderr.strip()}")
        rows: Any = pd.read_csv(output).fillna({"dif_class": ""}).to_dict("records")
    yield from disagreements("results.csv (in R)", _csv_rows(run / "results.csv"), rows)
    if finished.returncode:
        yield f"reproduce.R reports: {finished.stdout.strip().splitlines()[-1]}"
