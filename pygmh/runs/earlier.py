"""The results of an earlier run, of any format version."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.audit.migration import read_record
from pygmh.audit.names import RECORD
from pygmh.dif.followup.previous import EarlierRow
from pygmh.io.files import sha256
from pygmh.io.write import csv_text

_LABELS = ("form", "scale", "item", "group", "reference", "focal")


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """What `previous` names."""

    title: str
    created: datetime
    files: list[Path]
    rows: list[EarlierRow]


def read_earlier_run(folder: Path) -> EarlierRun:
    """Read a run's results, which must be those that its record describes."""
    if not (folder / RECORD).is_file():
        raise InputError(
            f"{folder} is not a run's folder, since it has no {RECORD}. For the previous run, give "
            "the folder that --out wrote."
        )
    record = read_record(folder)
    files = [folder / name for name in ("results.csv", "pooled.csv") if name in record.outputs]
    for path in files:
        if sha256(path) != record.outputs[path.name]:
            raise InputError(f"{path} has changed since that run. Restore the original file.")
    least = min(analysis.settings.min_group_size for analysis in record.analyses)
    rows = [
        EarlierRow._make(
            [
                *(_as_given(row.get(name, "")) for name in _LABELS),
                row["dif_class"],
                float(row["delta"] or math.nan),
                int(row["n_matched"]),
            ]
        )
        for row in _rows(files)
        if record.version > 1 or _rests_on_enough(row, least)
    ]
    return EarlierRun(record.title, record.created, files, rows)


def _rows(files: list[Path]) -> Iterator[dict[str, str]]:
    for path in files:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from csv.DictReader(file)


def _as_given(cell: str) -> str:
    """A label without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell and csv_text(cell[1:]) == cell else cell


def _rests_on_enough(row: dict[str, str], min_group_size: int) -> bool:
    """Version 1 gave statistics for groups of any size, and those must not be passed on."""
    if row["dif_class"] and min_group_size >= limits.PRIVATE_GROUP:
        return True
    larger_group = max(int(row["n_reference"]), int(row["n_focal"]))
    return int(row["n_matched"]) - larger_group >= limits.PRIVATE_GROUP
