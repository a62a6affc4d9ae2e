"""The folder that `pygmh table --out` leaves: results, report, counts, R script and record."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.bundled import bundled
from pygmh._base.labels import spelling
from pygmh.audit import table_record as names
from pygmh.audit.design import Part, RecordedDesign, design_files
from pygmh.audit.inputs import VERSION, InputFile, software
from pygmh.audit.names import RECORD, REPORT, RESULTS, SCRIPT
from pygmh.audit.table_record import RecordedAxis, RecordedTable, TableRecord
from pygmh.io.publish import publish, who_can_read
from pygmh.io.write import csv_file
from pygmh.report.table_report import table_report
from pygmh.runs.table_run import TableRun
from pygmh.tables.kernels.cells import Cells
from pygmh.tables.labelled import Axis, LabelledTable


def save_table_run(run: TableRun, folder: Path, title: str | None) -> str:
    """Write the whole folder or none of it, and say which files are for sharing."""
    record = _record(run, title)
    weights = design_files([_weighted_parts(run)])
    private = [*weights, *names.PRIVATE]
    files = {
        RESULTS: csv_file(run.summary.to_frame()),
        names.STRATA: csv_file(run.summary.by_stratum),
        REPORT: table_report(run.summary, record).encode(),
        names.COUNTS: _counts(run).encode(),
        **weights,
        **record.files_for_r(),
        SCRIPT: (bundled("r_scripts") / names.INSTALLED_SCRIPT).read_bytes(),
    }
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    content = record.model_copy(update={"outputs": hashes}).model_dump_json(indent=1)
    # The record comes last, so that a folder with a record is complete.
    publish(folder, files | {RECORD: f"{content}\n".encode()}, private)
    return (
        f"Wrote {folder}. For sharing: {text.listing(names.FOR_SHARING)}. "
        f"{who_can_read(private)}, which hold each cell: give them to auditors alone."
    )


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
            "source": source.model_dump(),
            "settings": {name: x for name, x in run.keywords.items() if x is not None},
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
