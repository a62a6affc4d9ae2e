"""A run of `pygmh table`, and its folder."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import bundled
from pygmh._base.errors import InputError, notices_in_errors
from pygmh._base.labels import spelling
from pygmh.audit import table_record as names
from pygmh.audit.design import Part, RecordedDesign, design_files
from pygmh.audit.manifest import REPORT, RESULTS, SCRIPT, VERSION, InputFile, software
from pygmh.audit.table_record import RecordedAxis, RecordedTable, TableRecord
from pygmh.io.item_spec import split_list
from pygmh.io.table_file import TableFile, TableSource, read_table_file
from pygmh.io.write import csv_file
from pygmh.report.table import table_report
from pygmh.tables.analysis import SCORES_HELP, TableSettings, with_conventions
from pygmh.tables.contrasts import Scores
from pygmh.tables.kernels.batched import Cells
from pygmh.tables.labelled import Axis, LabelledTable
from pygmh.tables.summary import TableSummary, summarize_table


@dataclass(frozen=True, eq=False)
class TableRun:
    path: Path
    file: TableFile
    keywords: dict[str, Any]
    """The settings that were given, as `summarize_table` took them."""
    tables: dict[str, LabelledTable]
    summary: TableSummary


def run_table(path: Path, source: TableSource, settings: TableSettings) -> TableRun:
    file = read_table_file(path, source)
    keywords = settings.model_dump(exclude_unset=True)
    with notices_in_errors(file.notices):
        keywords["row_scores"] = _parse_scores(settings.row_scores, file, source.rows)
        keywords["column_scores"] = _parse_scores(settings.column_scores, file, source.columns)
        given = file.tables()
    tables = {by: with_conventions(table, settings.conventions) for by, table in given.items()}
    return TableRun(path, file, keywords, tables, summarize_table(given, **keywords))


def _parse_scores(given: str | None, file: TableFile, column: str) -> Scores:
    if given is None or not {",", "="} & set(given):
        return given
    entries = [entry.rpartition("=") for entry in split_list(given)]
    labels = [spelling(file.named(column, label)) for label, _, _ in entries]
    try:
        scores = [float(score) for _, _, score in entries]
    except ValueError:
        raise InputError(f"Scores cannot be {given!r}. Give {SCORES_HELP}") from None
    if not any(labels):
        return scores
    if not all(labels) or len(set(labels)) < len(labels):
        raise InputError(f"The scores {given!r} must name each level once, as in low=0,high=5.")
    return dict(zip(labels, scores, strict=True))


def save_table_run(run: TableRun, folder: Path, title: str | None, steps: str = "") -> str:
    """Write the whole folder or none of it, and say which files are for sharing.

    `steps` is the HTML of `explain`, for the report.
    """
    record = _record(run, title)
    files = {
        RESULTS: csv_file(run.summary.to_frame()),
        names.STRATA: csv_file(run.summary.by_stratum),
        REPORT: table_report(run.summary, record, steps).encode(),
        names.COUNTS: _counts(run).encode(),
        **design_files([_weighted_parts(run)]),
        **record.files_for_r(),
        SCRIPT: (bundled("r_scripts") / names.INSTALLED_SCRIPT).read_bytes(),
    }
    kind = names.FOLDER
    if steps:  # They show each cell, so the report is as private as the counts.
        shared = [name for name in kind.for_sharing if name != REPORT]
        kind = replace(kind, for_sharing=shared, private=[*kind.private, REPORT])
    return f"Wrote {folder}. {kind.write(folder, files, record)}"


def recorded_table(by: str, table: LabelledTable) -> RecordedTable:
    return RecordedTable(
        by=by,
        rows=_axis(table.rows),
        columns=_axis(table.columns),
        strata=_axis(table.strata),
        needs_event=table.needs_event,
        needs_treatment=table.needs_treatment,
        control=None if table.control is None else table.control + 1,
        left_out=dict(table.left_out),
    )


def _record(run: TableRun, title: str | None) -> TableRecord:
    source = run.file.source
    return TableRecord.checked(
        {
            "format": names.FORMAT,
            "version": VERSION,
            "created": datetime.now(UTC).replace(microsecond=0),
            "title": title or f"{source.columns} by {source.rows}",
            "software": software(),
            "data": InputFile.of("data", run.path),
            "outputs": {},
            "source": source,
            "settings": run.keywords,
            "design": RecordedDesign.of(run.file.choices.design),
            "notices": run.file.notices,
            "set_aside": run.file.set_aside,
            "tables": [recorded_table(by, table) for by, table in run.tables.items()],
        }
    )


def _axis(axis: Axis) -> RecordedAxis:
    return RecordedAxis(
        name=axis.name, levels=tuple(map(spelling, axis.levels)), scores=axis.scores
    )


def _weighted_parts(run: TableRun) -> list[Part]:
    return [
        Part(number, 1, np.array([1]), table.sampling.design, table.sampling.placed)
        for number, table in enumerate(run.tables.values(), start=1)
        if table.sampling is not None
    ]


def _counts(run: TableRun) -> str:
    frames = []
    for number, table in enumerate(run.tables.values(), start=1):
        cells = table.cells if table.sampling is None else Cells.of(table.people)
        places = dict(zip(("row", "column", "stratum"), cells.places + 1, strict=True))
        frames.append(pd.DataFrame({"table": number, **places, "count": cells.count}))
    return pd.concat(frames).to_csv(index=False, lineterminator="\n", float_format="%.17g")
