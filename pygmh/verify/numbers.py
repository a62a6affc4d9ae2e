"""Whether the numbers in a run's CSV files and workbook agree with recomputed ones."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh._base.workers import in_workers
from pygmh.audit import manifest
from pygmh.audit.followup import read_followup
from pygmh.audit.manifest import WORKBOOK
from pygmh.audit.record import Record, RecordedAnalysis, RecordedRule
from pygmh.audit.stored_tables import comparison_rules
from pygmh.dif.columns import COLUMNS
from pygmh.dif.statistics import STATISTICS
from pygmh.io.write import CONTINUED, LONG_TEXT, PIECE_COLUMNS
from pygmh.r.session import run_script
from pygmh.verify.followup.tables import FollowUpTables
from pygmh.verify.replay import Recomputed, StoredComparison, labels, recompute
from pygmh.verify.second.further import NOT_IN_R
from pygmh.verify.second.statistics import LARGEST_EXACT_SYSTEM, Row
from pygmh.verify.verdict import UNCHECKED, Verification, csv_rows, disagreements, named_rows

Lines = list[list[Any]]


def workbook_problems(
    folder: Path, record: Record, results: Mapping[str, Sequence[Row]]
) -> Iterator[str]:
    """`results` has the recomputed rows of each sheet that repeats a CSV file."""
    sheets = read_sheets(folder / WORKBOOK)
    expected = {
        **results,
        "Left out": [row for each in record.analyses for row in _left_out(each)],
        "Purification": [row for each in record.analyses for row in _history(each)],
        "Settings": _settings(record, sheets.get("Settings", [])),
        "Not analysed": [each.model_dump(exclude_none=True) for each in record.skipped],
    }
    for name in sheets.keys() - expected.keys():
        yield f"{WORKBOOK} has the sheet {name!r}, which was not recomputed"
    for name, rows in expected.items():
        yield from disagreements(f"{WORKBOOK}, sheet {name}", sheets.get(name, []), rows)


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """Each table whole, with whatever Excel's limits put on further sheets."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets: dict[str, Lines] = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{WORKBOOK} cannot be read: {error}") from None
    _join_long_text(sheets)
    tables = {}
    while sheets:
        name = next(iter(sheets))
        titles = takewhile(sheets.__contains__, (f"{name} ({number})" for number in count(2)))
        parts = [sheets.pop(title) for title in (name, *titles)]
        tables[name] = named_rows(f"{WORKBOOK}, sheet {name}", _joined(parts))
    return tables


def _join_long_text(sheets: dict[str, Lines]) -> None:
    headings, *lines = sheets.pop(LONG_TEXT, None) or [PIECE_COLUMNS]
    pieces = defaultdict(list)
    try:
        if headings != PIECE_COLUMNS:
            raise ValueError
        for sheet, row, column, piece in lines:
            pieces[sheet, int(row) - 1, int(column) - 1].append(piece)
        for (sheet, row, column), rest in pieces.items():
            cell = sheets[sheet][row][column]
            if not cell.endswith(CONTINUED):
                raise ValueError
            sheets[sheet][row][column] = "".join([cell.removesuffix(CONTINUED), *rest])
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"{WORKBOOK}, sheet {LONG_TEXT}, has a row that continues no text"
        ) from None


def _joined(parts: list[Lines]) -> Lines:
    """A part with the first one's headings has further rows. Any other has further columns."""
    bands: list[Lines] = []
    for part in parts:
        if part[:1] == parts[0][:1]:
            bands.append(part)
        elif part:  # Its last rows are absent if they are empty.
            pairs = zip_longest(bands[-1], part, fillvalue=[""] * len(part[0]))
            bands[-1] = [left + right for left, right in pairs]
    if any(band[:1] != bands[0][:1] for band in bands):
        raise InputError(f"{WORKBOOK} has sheets of one table whose headings differ")
    return [*bands[0], *(line for band in bands[1:] for line in band[1:])]


def _left_out(analysis: RecordedAnalysis) -> Iterator[Row]:
    for entry in analysis.left_out:
        yield labels(analysis) | dict(entry) | {"focal": entry.focal or ""}
    for reason, rows in analysis.set_aside.items():
        yield labels(analysis) | {
            "reason": f"rows set aside as {reason}",
            "people": rows,
            "focal": "",
        }


def _history(analysis: RecordedAnalysis) -> Iterator[Row]:
    def names(numbers: set[int]) -> str:
        return ", ".join(analysis.items[number - 1] for number in sorted(numbers))

    for comparison in analysis.comparisons:
        before = set(comparison.non_anchors[0])
        for step, out in enumerate(map(set, comparison.non_anchors), start=1):
            yield labels(analysis) | {
                "focal": comparison.focal,
                "pass": step,
                "anchors": len(analysis.items) - len(out),
                "dropped": names(out - before),
                "restored": names(before - out),
            }
            before = out


def _settings(record: Record, reported: Sequence[Row]) -> list[Row]:
    """The sheet chooses which settings it shows. Each must have the value that was recorded."""
    runs_of_rows = iter(record.analyses)
    rows = []
    for row in reported:
        # Each analysis lists the same settings, so the first name starts the next analysis.
        if row.get("setting") == reported[0].get("setting"):
            analysis = next(runs_of_rows, record.analyses[-1])
        values, name = dict(analysis.settings), str(row.get("setting"))
        value = _as_text(values[name]) if name in values else UNCHECKED
        rows.append(labels(analysis) | {"setting": name, "value": value})
    return rows


def _as_text(value: Any) -> Any:
    if value in (None, ()):
        return "none"
    if isinstance(value, dict | RecordedRule):
        return UNCHECKED
    return ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


# Starting the other processes costs about what one process needs for this many tables.
_TABLES_FOR_MORE_CORES = 8_000


def check_numbers(
    verdict: Verification, run: Path, record: Record, analyses: list[list[StoredComparison]]
) -> FollowUpTables | None:
    stored = [each for analysis in analyses for each in analysis]
    recomputed = _recomputed(stored)
    tables: dict[str, list[Row]] = {manifest.RESULTS: [], manifest.OMNIBUS: []}
    for each, done in zip(stored, recomputed, strict=True):
        tables[manifest.RESULTS if len(each.groups) == 2 else manifest.OMNIBUS] += done.rows
    followup, words = None, {}
    if record.version > 1:
        followup = FollowUpTables.of(read_followup(run), analyses, recomputed)
        tables |= followup.tables(record.skipped)
        words = followup.sheets_of_words(csv_rows(run / manifest.RESULTS))
    for name, rows in tables.items():
        if rows or name in record.outputs:
            how = (
                "from the stored counts"
                if name in manifest.FURTHER_TABLES
                else "in exact fractions"
            )
            if name == manifest.OMNIBUS:
                how += f" (above {LARGEST_EXACT_SYSTEM} df, in floating point)"
            if any(analysis.design for analysis in record.analyses):
                how = "by a second implementation, with the design's replicates in floating point"
            verdict.check(
                f"every number in the {text.counted(len(rows), 'row')} of {name}, recomputed {how}",
                _csv_problems(run, record, name, rows),
            )
    sheets = {manifest.SHEETS[name]: rows for name, rows in tables.items()} | words
    verdict.check(f"every sheet of {manifest.WORKBOOK}", workbook_problems(run, record, sheets))
    verdict.check(
        f"the rules in {manifest.COMPARISONS}",
        _csv_problems(run, record, manifest.COMPARISONS, list(comparison_rules(record.analyses))),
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


_LABELS_AND_WORDS = {name for name, column in COLUMNS.items() if column.kind == "words"} | {
    "item",
    "group",
    "reference",
    "focal",
}


def check_in_r(verdict: Verification, folder: Path, record: Record) -> None:
    """Base R must give every column of the results, but for the statistics of `NOT_IN_R`."""
    computed = {name for analysis in record.analyses for name in analysis.statistics}
    exempt = [x.name for name in NOT_IN_R if name in computed for x in STATISTICS[name].columns]
    verdict.check("the results recomputed in base R", _r_problems(folder, exempt))
    if exempt:
        verdict.not_checked.append(f"in R, the columns {text.listing(exempt, most=len(exempt))}")


def _r_problems(folder: Path, exempt: Sequence[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        # The installed script, never the folder's copy: the folder is what is in doubt.
        output = Path(scratch, manifest.RESULTS)
        finished = run_script(manifest.SCRIPT, str(folder.resolve()), str(output))
        if not output.exists():
            raise InputError(f"R stopped: {finished.stderr.strip()}")
        labels = {name: "" for name, column in COLUMNS.items() if column.kind == "label"}
        computed: Any = (
            pd.read_csv(output, dtype=dict.fromkeys(labels, str)).fillna(labels).to_dict("records")
        )
    # The script compares too, but each column's own tolerance is known only here.
    compared = COLUMNS.keys() - {*_LABELS_AND_WORDS, *exempt, "anchor"}
    reported, expected = [], []
    for given, row in zip(csv_rows(folder / manifest.RESULTS), computed, strict=False):
        is_weighted, _ = row.pop("weighted"), row.pop("anchor")
        if not is_weighted:
            reported.append({x: given[x] for x in given if x in compared or x == "item"})
            expected.append({"item": given.get("item")} | row)
    yield from disagreements(f"{manifest.RESULTS} (in R)", reported, expected)
    if finished.returncode:
        lines = [line for line in finished.stdout.splitlines() if ".csv differs: " in line]
        yield from (f"{manifest.SCRIPT} reports: {x}" for x in lines or [finished.stderr.strip()])
