"""The checks of a table run's folder."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.audit import table_record as names
from pygmh.audit.design import WEIGHTS
from pygmh.audit.manifest import REPORT, RESULTS, SCRIPT
from pygmh.audit.table_record import GivenScores, RecordedAxis, TableRecord, read_table_record
from pygmh.io.files import require_input
from pygmh.io.table_file import TableFile, read_table_file
from pygmh.r.session import require_rscript, run_script
from pygmh.runs.table import recorded_table
from pygmh.tables.analysis import with_conventions
from pygmh.tables.build.direction import starts_with_denial
from pygmh.tables.build.variables import conditions
from pygmh.tables.diagnostics import TooManyStepsError, zelen_test
from pygmh.tables.labelled import LabelledTable
from pygmh.verify.inputs import READERS_BY_VERSION
from pygmh.verify.second.table.generalized import SAMPLES
from pygmh.verify.second.table.rows import Results, analyses
from pygmh.verify.second.table.stored import Four, Row, Side, Stratum, Table, recount
from pygmh.verify.verdict import (
    UNCHECKED,
    Verification,
    check_hashes,
    csv_rows,
    disagreements,
    find_inputs,
)
from pygmh.verify.weighted.comparison import DesignOfData
from pygmh.verify.weighted.table import stored_results, weight_problems

_POSITION = ""  # No column has this name.


def data_problems(
    path: Path, record: TableRecord, stored: Sequence[Table], results: Sequence[Results]
) -> Iterator[str]:
    file = read_table_file(path, record.source, READERS_BY_VERSION[record.version])
    conventions = record.settings.conventions
    built = {by: with_conventions(table, conventions) for by, table in file.tables().items()}
    if record.version == 2:
        built = {by: _directed_as_in_version_2(table, file) for by, table in built.items()}
    elif file.set_aside != record.set_aside:
        yield f"the record's rows set aside are {record.set_aside}, but the file's {file.set_aside}"
    if [recorded_table(by, table) for by, table in built.items()] != record.tables:
        yield "the file does not give the record's levels, scores, or counts of people left out"
        return
    design = DesignOfData(record.design, file.design_columns) if record.design else None
    found, cells = _recounted(file, design), {}
    for t, (table, labelled) in enumerate(zip(stored, built.values(), strict=True)):
        for h, (label, stratum) in enumerate(
            zip(labelled.strata.levels, table.strata, strict=True)
        ):
            values = label if len(file.strata) > 1 else [label][: len(file.strata)]
            for (i, j), count in stratum.items():
                outcome = j == 0 if file.choices.event else table.columns.labels[j]
                key = (table.by, table.rows.labels[i], outcome, tuple(map(spelling, values)))  # type: ignore[arg-type]
                cells[key] = t, h, i, j
                if not math.isclose(counted := found.pop(key, 0), count, rel_tol=1e-12):
                    yield f"the cell {key} holds {float(count):g}, but {counted:g} in the file"
    yield from (f"the file has people in the cell {key}, which is not stored" for key in found)
    yield from _direction_problems(file, stored)
    if design and not found:
        # With their position as one more stratum, each person has a cell of their own.
        alone = _recounted(file, design, [_POSITION])
        places = [(int(x[-1]), *cells[(*key, x[:-1])]) for *key, x in alone]
        yield from weight_problems(results, stored, design, np.array(places, int))


def _directed_as_in_version_2(table: LabelledTable, file: TableFile) -> LabelledTable:
    """It took rows of 0/1 or no/yes in their sorted order, and knew fewer words for a lack."""
    lacks_event = file.choices.event is None
    needs_event = lacks_event and file.starts_with_absence(table.columns, starts_with_denial)
    return replace(table, needs_event=needs_event, needs_treatment=False)


def _recounted(
    file: TableFile, design: DesignOfData | None, more_strata: Sequence[str] = ()
) -> dict[tuple[Any, ...], float]:
    source, choices = file.source, file.choices
    texts = {
        str(name): ["" if pd.isna(value) else spelling(value) for value in column]
        for name, column in file.data.items()
    }
    people = (dict(zip(texts, values, strict=True)) for values in zip(*texts.values(), strict=True))
    if design:
        people = (x | {_POSITION: str(k)} for k, x in enumerate(people) if design.weight[k] > 0)
    variables = {"strata": [*file.strata, *more_strata], "by": file.by}
    for role in ("rows", "columns", "weight", "id"):
        variables[role] = [name for name in [getattr(source, role)] if name is not None]
    where = [
        (str(name), relation, list(map(spelling, values)))
        for name, relation, values in conditions(choices.where)
    ]
    arms = [choices.treatment, choices.control]
    chosen = {
        "arms": [] if None in arms else list(map(spelling, arms)),
        "events": list(map(spelling, choices.event or ())),
        "blank_is_no": choices.blank_is_no,
    }
    return dict(recount(people, variables, where, chosen))


def _direction_problems(file: TableFile, stored: Sequence[Table]) -> Iterator[str]:
    for table in stored:
        places = {"treatment": 0, "control": 1 if table.control is None else table.control}
        for role, place in places.items():
            arm = getattr(file.choices, role)
            if arm is not None and table.rows.labels[place] != spelling(arm):
                yield f"the {role} is {arm!r}, but the table has {table.rows.labels[place]!r} there"


_BLANK_ROW: Row = {"label": UNCHECKED, "note": UNCHECKED} | dict.fromkeys(
    "statistic df pvalue pvalue_se estimate low high confidence_level direction standard_error "
    "events treatment control nominal_pvalue z".split(),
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
    required = [x for x in names.FOLDER.names if record.design or x not in names.DESIGN_FILES]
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
        verdict.not_checked.append("the results in R (add `r=True`)")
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
            conventions=record.settings.conventions,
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
        rows, strata = _as_in_version_2(rows, strata)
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


def _as_in_version_2(rows: Sequence[Row], strata: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """Without the rows, columns and entries that version 3 added."""
    kept = []
    for row in rows:
        measure = row["measure"]
        if measure == "risk_ratio_mn" or measure.endswith("_crude") or "adjusted" in measure:
            continue
        blank = ["low", "high", "confidence_level"] if measure.startswith("risk_row") else []
        blank += ["direction"] if row["df"] != "" else []
        kept.append(_without(row, "nominal_pvalue", "z") | dict.fromkeys(blank, ""))
    return kept, [_without(row, "direction", "weight") for row in strata]


def _without(row: Row, *columns: str) -> Row:
    return {name: value for name, value in row.items() if name not in columns}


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
