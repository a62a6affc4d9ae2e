"""Is this folder the table that its record describes, and are its numbers right?"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from pygmh._base.errors import InputError
from pygmh.audit import table_record as names
from pygmh.audit.design import WEIGHTS
from pygmh.audit.names import REPORT, RESULTS, SCRIPT
from pygmh.audit.table_record import GivenScores, RecordedAxis, TableRecord, read_table_record
from pygmh.io.files import require_input
from pygmh.r.scripts import require_rscript, run_script
from pygmh.tables.diagnostics import TooManyStepsError, zelen_test
from pygmh.verify.agreement import UNCHECKED, csv_rows, disagreements
from pygmh.verify.files import check_hashes, find_inputs
from pygmh.verify.second.table.generalized import SAMPLES
from pygmh.verify.second.table.rows import Results, analyses
from pygmh.verify.second.table.stored import Four, Row, Side, Stratum, Table
from pygmh.verify.table.data import data_problems
from pygmh.verify.verdict import Verification
from pygmh.verify.weighted.table import stored_results

_BLANK_ROW: Row = {"label": UNCHECKED, "note": UNCHECKED} | dict.fromkeys(
    "statistic df pvalue pvalue_se estimate low high confidence_level direction standard_error "
    "events treatment control nominal_pvalue".split(),
    "",
)
_STANDARD_ERRORS_ALLOWED = 5


def verify_table(folder: Path, data: Sequence[Path], r: bool) -> Verification:
    record = read_table_record(folder)
    for path in data:
        require_input(path)
    if r:
        require_rscript()
    verdict = Verification()
    required = [*names.FILES, *(names.DESIGN_FILES if record.design else ())]
    check_hashes(verdict, folder, record.outputs, required)
    try:
        tables = _stored_tables(folder, record)
        results = _results(folder, record, tables)
        _check_numbers(verdict, folder, record, results)
    except (ValueError, OSError, ArithmeticError, LookupError) as unusable:
        verdict.check(f"the counts in {names.COUNTS}", [f"they do not fit the record: {unusable}"])
        verdict.not_checked.append("any number, since the stored tables cannot be used")
        return verdict
    for path in find_inputs(verdict, [record.data], data).values():
        verdict.check(
            f"the tables, counted again from {path.name}",
            data_problems(path, record, tables, results),
        )
    if record.design:
        verdict.not_checked.append("in R, any result that rests on a sampling design")
    elif r:
        verdict.check("the results recomputed in base R", _in_r(folder))
        if record.settings.resamples:
            verdict.not_checked.append("the Monte Carlo p-values in R")
    else:
        verdict.not_checked.append("the results in R (add --r)")
    verdict.not_checked += [
        "the wording of labels and notes",
        f"beyond their hashes: {REPORT} and {SCRIPT}",
        "who made the run: hashes detect change, but they are no signature",
    ]
    return verdict


def _stored_tables(folder: Path, record: TableRecord) -> list[Table]:
    strata: list[list[Stratum]] = [[{} for _ in each.strata.levels] for each in record.tables]
    for line, cell in enumerate(csv_rows(folder / names.COUNTS), start=2):
        t, i, j, h = (int(cell[name]) - 1 for name in ("table", "row", "column", "stratum"))
        count, table = Fraction(float(cell["count"])), record.tables[t]
        is_inside = i < len(table.rows.levels) and j < len(table.columns.levels)
        if min(t, i, j, h) < 0 or not is_inside or count <= 0 or (i, j) in strata[t][h]:
            raise InputError(f"line {line} is no cell of a table, or repeats one")
        strata[t][h][i, j] = count
    return [
        Table(
            by=table.by,
            rows=_side(table.rows, record.settings.row_scores),
            columns=_side(table.columns, record.settings.column_scores),
            names=table.strata.levels,
            strata=cells,
            needs_event=table.needs_event,
            needs_treatment=table.needs_treatment,
            control=None if table.control is None else table.control - 1,
            version=record.version,
        )
        for table, cells in zip(record.tables, strata, strict=True)
    ]


def _side(axis: RecordedAxis, given: GivenScores) -> Side:
    scores = axis.fixed_scores(given)
    if isinstance(given, list | dict):
        return Side(axis.name, axis.levels, scores, None if scores is None else "given")
    return Side(axis.name, axis.levels, scores, given)


def _results(folder: Path, record: TableRecord, tables: Sequence[Table]) -> list[Results]:
    settings = record.settings.model_dump()
    if record.design:
        return stored_results(folder, record.design, tables, settings)
    return [
        Results(each, settings, is_past_zelens_limit=_is_past_zelens_limit)
        for table in tables
        for each in analyses(table)
    ]


def _is_past_zelens_limit(strata: Sequence[Four]) -> bool:
    """The limit counts the first implementation's own steps, so only it can tell."""
    if len(strata) < 2:
        return False
    try:
        zelen_test([[[float(a), float(b)], [float(c), float(d)]] for a, b, c, d in strata])
    except TooManyStepsError:
        return True
    return False


def _check_numbers(
    verdict: Verification, folder: Path, record: TableRecord, results: Sequence[Results]
) -> None:
    rows = [_BLANK_ROW | row for each in results for row in each.rows()]
    strata = [row for each in results for row in each.by_stratum()]
    if record.version == 2:
        for row in rows:
            del row["nominal_pvalue"]
        for row in strata:
            del row["direction"]
    verdict.check(
        f"every number and direction in the {len(rows):,} rows of {RESULTS}, recomputed from "
        f"{WEIGHTS if record.design else names.COUNTS} by a second implementation",
        _result_problems(folder, rows, record.settings.resamples or 0),
    )
    if record.settings.resamples:
        verdict.not_checked.append(
            f"the last digits of Monte Carlo p-values: they were held to {SAMPLES:,} fresh "
            f"samples, within {_STANDARD_ERRORS_ALLOWED} standard errors"
        )
    verdict.check(f"each stratum's estimates in {names.STRATA}", _stratum_problems(folder, strata))
    verdict.check(f"{names.SETTINGS} and {names.LEVELS}", _copy_problems(folder, record))


def _result_problems(folder: Path, expected: list[Row], resamples: int) -> Iterator[str]:
    reported = csv_rows(folder / RESULTS)
    for given, row in zip(reported, expected, strict=False):
        if "sample" in row:
            row |= _sampled(float(given.get("pvalue", "nan")), row.pop("sample")(), resamples)
    yield from disagreements(RESULTS, reported, expected)


def _sampled(reported: float, fresh: float, resamples: int) -> Row:
    """The reported p-value if fresh samples bear it out, and otherwise theirs."""
    pooled = (reported * resamples + fresh * SAMPLES) / (resamples + SAMPLES)
    noise = 1 / resamples + 1 / SAMPLES
    error = math.sqrt(abs(pooled * (1 - pooled)) * noise)
    is_close = abs(reported - fresh) <= _STANDARD_ERRORS_ALLOWED * (error + noise)
    pvalue = reported if is_close else fresh
    return {"pvalue": pvalue, "pvalue_se": math.sqrt(abs(pvalue * (1 - pvalue)) / resamples)}


def _stratum_problems(folder: Path, expected: list[Row]) -> Iterator[str]:
    yield from disagreements(names.STRATA, csv_rows(folder / names.STRATA), expected)


def _copy_problems(folder: Path, record: TableRecord) -> Iterator[str]:
    for name, content in record.files_for_r().items():
        if (folder / name).read_bytes() != content:
            yield f"{name} does not say what the record says"


def _in_r(folder: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        # The installed script, never the folder's copy: the folder is what is in doubt.
        output = Path(scratch, RESULTS)
        finished = run_script(names.INSTALLED_SCRIPT, str(folder.resolve()), str(output))
        if not output.exists():
            raise InputError(f"R stopped: {finished.stderr.strip()}")
    if finished.returncode:
        lines = [line for line in finished.stdout.splitlines() if " differs: " in line]
        yield from (f"{SCRIPT} reports: {line}" for line in lines or [finished.stderr.strip()])
