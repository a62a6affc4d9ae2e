"""pygmh's side of a comparison: each row of results, with the counts behind it."""

import ast
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.audit import manifest, table_record
from pygmh.audit.manifest import RECORD, RESULTS, RunFolder
from pygmh.audit.migration import read_record, recorded_format
from pygmh.audit.record import Record
from pygmh.audit.stored_tables import StoredTables
from pygmh.audit.table_record import STRATA, TableRecord, read_table_record
from pygmh.compare.layouts import IN_STRATUM
from pygmh.compare.theirs import as_text
from pygmh.dif.columns import COLUMNS
from pygmh.dif.result import DifResult
from pygmh.dif.statistics import DELTA_PER_LOGIT
from pygmh.io.write import csv_lines
from pygmh.tables.build.direction import two_arms
from pygmh.tables.kernels.batched import Cells
from pygmh.tables.labelled import Axis, LabelledTable
from pygmh.tables.results import TEXT_COLUMNS, TIDY_COLUMNS, TidyResult
from pygmh.tables.summary import TableSummary

CLASSES = ("dif_class", "class_unpurified")
COUNTS: set[str] = {"df", "events", "n", "n_used"} | {
    name for name, column in COLUMNS.items() if column.kind in ("count", "df")
}
DERIVED = "log_variance"
"""difR's varLambda, which is `delta_se` on another scale."""

_DIF_LABELS = ("form", "scale", "group", "reference", "focal", "item")
_DIF_FIELDS = [
    *(name for name, column in COLUMNS.items() if column.kind not in ("label", "words", "flag")),
    *CLASSES,
    DERIVED,
]
_TABLE_FIELDS = [name for name in TIDY_COLUMNS if name not in TEXT_COLUMNS]


class ItemCounts(NamedTuple):
    """Each is indexed `[group, score, stratum]`, with the reference group first."""

    final: Floats
    unpurified: Floats


@dataclass(frozen=True, eq=False)
class OurRow:
    measure: str
    labels: Mapping[str, str]
    """What tells it from the other rows of its measure."""
    variables: Mapping[str, str]
    """The same under the data's own names, such as a visit's."""
    values: Mapping[str, Any]
    note: str
    counts: Callable[[], LabelledTable | ItemCounts | None]
    """None where nothing can be recomputed: for a data frame, or under a sampling design."""
    direction: str = ""


class Ours(NamedTuple):
    rows: list[OurRow]
    is_dif: bool
    folder: Path | None = None
    record: Record | TableRecord | None = None

    @property
    def fields(self) -> list[str]:
        return _DIF_FIELDS if self.is_dif else _TABLE_FIELDS


def read_ours(run: Any) -> Ours:
    if isinstance(run, str | os.PathLike):
        return _stored(Path(run))
    if isinstance(run, DifResult):
        return Ours(list(_dif_rows(run.table, partial(_item_in_result, run))), is_dif=True)
    if isinstance(run, TableSummary):
        tables = {(each.by, _treatment(each.table)): each.table for each in run.analyses}
        return Ours(_table_rows([run.to_frame(), run.by_stratum], tables), is_dif=False)
    if isinstance(run, TidyResult):
        tables = {("", _treatment(run.table)): run.table}
        return Ours(_table_rows([run.to_frame()], tables), is_dif=False)
    if isinstance(run, pd.DataFrame) and "measure" in run:
        return Ours(_table_rows([run], {}), is_dif=False)
    if isinstance(run, pd.DataFrame) and "item" in run:
        return Ours(list(_dif_rows(run, lambda position: None)), is_dif=True)
    raise InputError(
        "The first argument is pygmh's side: a run's folder, a result such as those of "
        "summarize_table and detect_dif, or a data frame of its rows."
    )


def _stored(folder: Path) -> Ours:
    if not (folder / RECORD).is_file():
        raise InputError(
            f"{folder} is not the folder of a run. Name first the folder that pygmh table, dif or "
            "run wrote, and then the other program's files."
        )
    is_table = recorded_format(folder) == table_record.FORMAT
    record = read_table_record(folder) if is_table else read_record(folder)
    for change in RunFolder.changes(folder, record.outputs, [RESULTS]):
        raise InputError(f"In {folder}, {change}. Restore the folder, or make the run again.")
    results = _stored_frame(folder / RESULTS)
    if isinstance(record, TableRecord):
        frames = [results, _stored_frame(folder / STRATA)]
        rows = _table_rows(frames, dict(_stored_tables(folder, record)))
    else:
        items = cache(partial(_stored_items, folder, record))
        labels = as_text(results).reindex(columns=_DIF_LABELS, fill_value="").map(spelling)
        rows = list(_dif_rows(results, lambda at: items().get(tuple(labels.iloc[at]))))
    return Ours(rows, not is_table, folder, record)


def _stored_frame(path: Path) -> pd.DataFrame:
    names, *lines = csv_lines(path)
    return pd.DataFrame(lines, columns=names, dtype=object)


def _records(frame: pd.DataFrame) -> list[Any]:
    return as_text(frame).to_dict("records")


def _values(row: Mapping[str, str], fields: list[str]) -> dict[str, Any]:
    try:
        return {x: row[x] if x in CLASSES else float(row[x] or "nan") for x in fields if x in row}
    except ValueError as error:
        raise InputError(f"pygmh's side must hold numbers, but Python {error}.") from None


def _treatment(table: LabelledTable) -> str:
    return spelling(table.rows.levels[0]) if table.shape[0] == 2 else ""


def _table_rows(
    frames: list[pd.DataFrame], tables: Mapping[tuple[str, str], LabelledTable]
) -> list[OurRow]:
    rows = []
    for row in (row for frame in frames for row in _records(frame)):
        labels = {x: spelling(row[x]) for x in ("by", "treatment", "control") if x in row}
        table = tables.get((labels.get("by", ""), labels.get("treatment", "")))
        named = (x.partition(" = ") for x in re.split(", (?=[^,=]+ = )", labels.get("by", "")))
        variables = {name: spelling(value) for name, _, value in named if name}
        measure = row["measure"]
        if "stratum" in row:
            measure, labels["stratum"] = IN_STRATUM + measure, spelling(row["stratum"])
            variables |= _strata(table.strata.name, row["stratum"]) if table else {}
        usable = table if table and table.sampling is None else None
        values, note = _values(row, _TABLE_FIELDS), row.get("note", "")
        counts, direction = partial(_same, usable), row.get("direction", "")
        rows.append(OurRow(measure, labels, variables, values, note, counts, direction))
    return rows


def _same(table: LabelledTable | None) -> LabelledTable | None:
    return table


def _strata(name: str, label: str) -> dict[str, str]:
    """Crossed strata are named `A, B`, and labelled with tuples."""
    with suppress(ValueError, SyntaxError, TypeError):
        if ", " in name:
            return dict(zip(name.split(", "), map(spelling, ast.literal_eval(label)), strict=True))
    return {name: spelling(label)}


def _stored_tables(
    folder: Path, record: TableRecord
) -> Iterator[tuple[tuple[str, str], LabelledTable]]:
    if record.design is not None:
        return  # The stored counts are of people, but the results rest on weights.
    counts = pd.read_csv(folder / table_record.COUNTS)
    for number, stored in enumerate(record.tables, start=1):
        rows, columns, strata = axes = [
            Axis(x.name, x.levels, x.scores) for x in (stored.rows, stored.columns, stored.strata)
        ]
        own = counts[counts["table"] == number]
        places = own[["row", "column", "stratum"]].to_numpy().T - 1
        shape = tuple(len(axis.levels) for axis in axes)
        table = LabelledTable(
            Cells(places, own["count"].to_numpy(float), shape),
            rows,
            columns,
            strata,
            needs_event=stored.needs_event,
            needs_treatment=stored.needs_treatment,
        )
        yield (stored.by, _treatment(table)), table
        for arm in range(shape[0]):
            if stored.control is not None and arm != stored.control - 1:
                pair = two_arms(table, arm, stored.control - 1)
                yield (stored.by, _treatment(pair)), pair


def _dif_rows(frame: pd.DataFrame, counts: Callable[[int], ItemCounts | None]) -> Iterator[OurRow]:
    for position, row in enumerate(_records(frame)):
        labels = {name: spelling(row[name]) for name in _DIF_LABELS if name in row}
        values = _values(row, _DIF_FIELDS)
        values[DERIVED] = (values.get("delta_se", math.nan) / DELTA_PER_LOGIT) ** 2
        yield OurRow("", labels, {}, values, row.get("note", ""), partial(counts, position))


def _item_in_result(result: DifResult, position: int) -> ItemCounts | None:
    if result.design is not None:
        return None
    row = result.table.iloc[position]
    item, passes = result.items.index(row["item"]), result.comparison(row["focal"]).passes
    final, first = (
        x.tables.counts[:, :, x.tables.strata_of(item)] for x in (passes[-1], passes[0])
    )
    return ItemCounts(final.astype(np.float64), first.astype(np.float64))


def _stored_items(folder: Path, record: Record) -> dict[tuple[str, ...], ItemCounts]:
    """By the labels of each row of results."""
    is_packed = manifest.PACKED_TABLES in record.outputs
    stored = StoredTables(folder / (manifest.PACKED_TABLES if is_packed else manifest.TABLES))
    items = {}
    for number, analysis in enumerate(record.analyses, start=1):
        shared = (analysis.form, analysis.scale, analysis.groups.group, analysis.groups.reference)
        for position, comparison in enumerate([] if analysis.design else analysis.comparisons, 1):
            last = len(comparison.non_anchors)
            passes = {step: stored.of_pass(number, position, step, 2) for step in {1, last}}
            for item, name in enumerate(analysis.items):
                labels = tuple(spelling(x or "") for x in (*shared, comparison.focal, name))
                both = (np.moveaxis(passes[step][item], 0, 2) for step in (last, 1))
                items[labels] = ItemCounts(*(counts.astype(np.float64) for counts in both))
    return items
