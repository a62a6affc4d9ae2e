"""Whether every table of results says what the stored counts give."""

from collections.abc import Iterator
from pathlib import Path

from pygmh._base import text
from pygmh._base.workers import in_workers
from pygmh.audit import names
from pygmh.audit.followup import read_followup
from pygmh.audit.record import Record
from pygmh.audit.stored_tables import comparison_rules
from pygmh.verify.agreement import csv_rows, disagreements
from pygmh.verify.followup.tables import Followup
from pygmh.verify.replay import Recomputed, StoredComparison, recompute
from pygmh.verify.second.chi_square import DIGITS, LARGEST_EXACT_SYSTEM
from pygmh.verify.second.statistics import Row
from pygmh.verify.sheets import workbook_problems
from pygmh.verify.verdict import Verification

# Starting the other processes costs about what one process needs for this many tables.
_TABLES_FOR_MORE_CORES = 8_000


def check_numbers(
    verdict: Verification, run: Path, record: Record, analyses: list[list[StoredComparison]]
) -> Followup | None:
    stored = [each for analysis in analyses for each in analysis]
    recomputed = _recomputed(stored)
    tables: dict[str, list[Row]] = {names.RESULTS: [], names.OMNIBUS: []}
    for each, done in zip(stored, recomputed, strict=True):
        tables[names.RESULTS if len(each.groups) == 2 else names.OMNIBUS] += done.rows
    followup, words = None, {}
    if record.version > 1:
        followup = Followup.of(read_followup(run), analyses, recomputed)
        tables |= followup.tables(record.skipped)
        words = followup.sheets_of_words(csv_rows(run / names.RESULTS))
    for name, rows in tables.items():
        if rows or name in record.outputs:
            how = "from the stored counts" if name in names.FURTHER_TABLES else "in exact fractions"
            if name == names.OMNIBUS:
                how += f" (above {LARGEST_EXACT_SYSTEM} df, W is inverted to {DIGITS} digits)"
            if any(analysis.design for analysis in record.analyses):
                how = "by a second implementation, with the design's replicates in floating point"
            verdict.check(
                f"every number in the {text.counted(len(rows), 'row')} of {name}, recomputed {how}",
                _csv_problems(run, record, name, rows),
            )
    sheets = {names.SHEETS[name]: rows for name, rows in tables.items()} | words
    verdict.check(f"every sheet of {names.WORKBOOK}", workbook_problems(run, record, sheets))
    verdict.check(
        f"the rules in {names.COMPARISONS}",
        _csv_problems(run, record, names.COMPARISONS, list(comparison_rules(record.analyses))),
    )
    steps = [step for each in stored if len(each.groups) == 2 for step in each.tables]
    passes = text.counted(len(steps) - steps.count(None), "pass", "passes")
    verdict.check(
        f"the purification decisions in the {passes} with stored tables"
        if None in steps
        else f"every purification decision, over {passes}",
        (problem for done in recomputed for problem in done.purification_problems),
    )
    return followup


def _csv_problems(run: Path, record: Record, name: str, rows: list[Row]) -> Iterator[str]:
    if name not in record.outputs:
        yield f"the record has no hash for {name}"
    yield from disagreements(name, csv_rows(run / name), rows)


def _recomputed(stored: list[StoredComparison]) -> list[Recomputed]:
    tables = sum(len(step or ()) for each in stored for step in each.tables)
    if tables < _TABLES_FOR_MORE_CORES or len(stored) == 1:
        return [recompute(each) for each in stored]
    return list(in_workers(recompute, ((each,) for each in stored)))
