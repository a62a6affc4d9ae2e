"""Whether the stored tables are those of the data file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.labels import spelling
from pygmh.audit.table_record import TableRecord
from pygmh.io.table_file import TableFile, TableSource, read_table_file
from pygmh.runs.table_folder import recorded_table
from pygmh.tables.build.events import starts_with_denial
from pygmh.tables.build.selection import conditions
from pygmh.tables.labelled import LabelledTable
from pygmh.verify.second.table.recount import recount
from pygmh.verify.second.table.rows import Results
from pygmh.verify.second.table.stored import Table
from pygmh.verify.version_2 import version_2_row_kinds
from pygmh.verify.weighted.stored import DesignOfData
from pygmh.verify.weighted.table import weight_problems

_POSITION = ""  # No column has this name.


def data_problems(
    path: Path, record: TableRecord, stored: Sequence[Table], results: Sequence[Results]
) -> Iterator[str]:
    rules = version_2_row_kinds if record.version == 2 else None
    file = read_table_file(
        path, TableSource.checked(record.source.model_dump()), rules, record.version
    )
    built = file.tables()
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
