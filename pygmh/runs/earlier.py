"""The results of an earlier run, of any format version."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.audit.followup import read_followup
from pygmh.audit.migration import read_record
from pygmh.audit.names import FOLLOWUP, POOLED, RECORD, RESULTS
from pygmh.dif.followup.counts import is_flagged
from pygmh.dif.followup.previous import EarlierRow
from pygmh.io.files import sha256
from pygmh.io.write import csv_lines, without_apostrophe

_LABELS = ("form", "scale", "item", "group", "reference", "focal")


@dataclass(frozen=True, eq=False)
class EarlierRun:
    """What `previous` names."""

    title: str
    created: datetime
    files: list[Path]
    rows: list[EarlierRow]
    absent_flags: Sequence[EarlierRow] = ()
    """The open flags on which the present run has no result, and which it hands on."""


def read_earlier_run(folder: Path) -> EarlierRun:
    """Read a run's results, which must be those that its record describes."""
    if not (folder / RECORD).is_file():
        raise InputError(
            f"{folder} is not a run's folder, since it has no {RECORD}. For the previous run, give "
            "the folder that --out wrote."
        )
    record = read_record(folder)
    files = [folder / name for name in (RESULTS, POOLED) if name in record.outputs]
    may_hand_on = record.version > 2 and any(file.role == "previous" for file in record.inputs)
    for path in [*files, folder / FOLLOWUP] if may_hand_on else files:
        if sha256(path) != record.outputs.get(path.name):
            raise InputError(f"{path} has changed since that run. Restore the original file.")
    least = min(analysis.settings.min_group_size for analysis in record.analyses)
    rows = [
        _earlier_row(x) for x in _rows(files) if record.version > 1 or _rests_on_enough(x, least)
    ]
    before = read_followup(folder).previous if may_hand_on else None
    if before is not None and before.absent_flags:
        files.append(folder / FOLLOWUP)
        handed_on = [
            EarlierRow._make(x)._replace(delta=float(x.delta)) for x in before.absent_flags
        ]
        # The results that left these flags alone must not now stand in for them.
        places = {flag.place for flag in handed_on}
        rows = [row for row in rows if row.place not in places] + handed_on
    return EarlierRun(record.title, record.created, files, rows)


def _earlier_row(row: dict[str, str]) -> EarlierRow:
    """A result that left an older flag open gives way to that flag."""
    dif_class, delta = row["dif_class"], row["delta"]
    is_inconclusive = row.get("inconclusive") == "True"
    # In version 2, an inconclusive A was said to clear a flag.
    is_cleared = row.get("flag_history") == "cleared" and not is_inconclusive
    if is_flagged(row.get("previous_class", "")) and not (is_flagged(dif_class) or is_cleared):
        dif_class, delta, is_inconclusive = row["previous_class"], row["previous_delta"], False
    labels = (without_apostrophe(row.get(name, "")) for name in _LABELS)
    result = dif_class, float(delta or math.nan), int(row["n_matched"]), is_inconclusive
    return EarlierRow._make([*labels, *result])


def _rows(files: list[Path]) -> Iterator[dict[str, str]]:
    for path in files:
        headings, *lines = csv_lines(path)
        yield from (dict(zip(headings, line, strict=True)) for line in lines)


def _rests_on_enough(row: dict[str, str], min_group_size: int) -> bool:
    """Version 1 gave statistics for groups of any size, and those must not be passed on."""
    if row["dif_class"] and min_group_size >= limits.PRIVATE_GROUP:
        return True
    larger_group = max(int(row["n_reference"]), int(row["n_focal"]))
    return int(row["n_matched"]) - larger_group >= limits.PRIVATE_GROUP
