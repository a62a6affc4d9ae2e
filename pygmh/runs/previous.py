"""The earlier run that `previous` names, and the part of it that bears on this run."""

import csv
import hashlib
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pygmh._base import limits, text
from pygmh._base.errors import InputError
from pygmh.audit import review
from pygmh.audit.followup import read_followup
from pygmh.audit.manifest import FOLLOWUP, POOLED, RECORD, RESULTS, InputFile
from pygmh.audit.migration import read_record, recorded_format
from pygmh.audit.record import FORMAT, Record
from pygmh.audit.review import DECISIONS, RUN_RECORD
from pygmh.dif.followup.history import EarlierRow, absent_flags, is_flagged
from pygmh.io.files import sha256
from pygmh.io.write import csv_file, without_apostrophe
from pygmh.runs.folder import followup_json
from pygmh.runs.run import EarlierRun, Run, as_stored


def earlier_run(given: object) -> EarlierRun:
    """From the folder of a run or of its review, or from a run in memory."""
    if isinstance(given, Path):
        return _from_folder(given)
    if isinstance(given, Run):
        return _from_run(given)
    raise InputError(
        f"previous must be a folder or a run that run_plan returned, not a {type(given).__name__}."
    )


def open_run(folder: Path) -> tuple[Record, bool]:
    """A DIF run's record, and whether the folder is that of a review, which has a copy of the run.

    The results must be those that the record describes.
    """
    if not (folder / RECORD).is_file():
        raise InputError(
            f"{folder} is not a run's folder, since it has no {RECORD}. Give the folder that the "
            "run was written to."
        )
    kind = recorded_format(folder)
    if kind not in (None, FORMAT, review.FORMAT):
        raise InputError(f"{folder} holds no DIF run, but a {kind}.")
    if is_review := kind == review.FORMAT:
        _refuse_changes(folder, review.read_review_record(folder).outputs, [DECISIONS, RUN_RECORD])
    record = read_record(folder, RUN_RECORD if is_review else RECORD)
    _refuse_changes(folder, record.outputs, [x for x in review.COPIED if x in record.outputs])
    return record, is_review


def _refuse_changes(folder: Path, outputs: Mapping[str, str], names: Sequence[str]) -> None:
    for name in names:
        if sha256(folder / name) != outputs.get(name):
            raise InputError(
                f"{folder / name} has changed since that run. Restore the original file."
            )


def _from_folder(folder: Path) -> EarlierRun:
    record, is_review = open_run(folder)
    paths = [folder / name for name in (RESULTS, POOLED) if name in record.outputs]
    least = min(analysis.settings.min_group_size for analysis in record.analyses)
    stored = (row for path in paths for row in review.stored_rows(path))
    results = [x for x in stored if record.version > 1 or _rests_on_enough(x, least)]
    before = read_followup(folder).previous if record.version > 2 else None
    stored_flags, decisions = (before.absent_flags, before.decisions) if before else ([], [])
    flags = [EarlierRow._make(x)._replace(delta=float(x.delta)) for x in stored_flags]
    if flags or decisions:
        paths.append(folder / FOLLOWUP)
    if is_review:
        paths.append(folder / DECISIONS)
        decisions = review.decisions_in_force(review.read_decisions(folder / DECISIONS), decisions)
    files = [InputFile.of("previous", path) for path in paths]
    rows = _earlier_rows(results, flags)
    return EarlierRun(record.title, record.created, files, rows, decisions=decisions)


def _from_run(run: Run) -> EarlierRun:
    """By way of the files that it would write, so that it counts just as its folder does."""
    files, results = [], list[dict[str, str]]()
    for name, table in ((RESULTS, run.results), (POOLED, run.pooled)):
        if len(table):
            digest = hashlib.sha256(content := csv_file(table)).hexdigest()
            files.append(InputFile(role="previous", name=name, sha256=digest))
            for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig"))):
                results.append({column: without_apostrophe(cell) for column, cell in row.items()})
    before = run.previous
    flags, decisions = (before.absent_flags, before.decisions) if before else ([], [])
    if flags or decisions:
        digest = hashlib.sha256(followup_json(run)).hexdigest()
        files.append(InputFile(role="previous", name=FOLLOWUP, sha256=digest))
    rows = _earlier_rows(results, flags)
    return EarlierRun(run.title, run.created, files, rows, decisions=decisions)


def _earlier_rows(
    results: Iterable[dict[str, str]], open_flags: Sequence[EarlierRow]
) -> list[EarlierRow]:
    """A still older flag that the earlier run could not judge takes the place of its rows."""
    places = {flag.place for flag in open_flags}
    return [*(row for row in map(_earlier_row, results) if row.place not in places), *open_flags]


def _earlier_row(row: dict[str, str]) -> EarlierRow:
    """A result that left an older flag open gives way to that flag."""
    dif_class, delta = row["dif_class"], row["delta"]
    is_inconclusive = row.get("inconclusive") == "True"
    # In version 2, an inconclusive A was said to clear a flag.
    is_cleared = row.get("flag_history") == "cleared" and not is_inconclusive
    if is_flagged(row.get("previous_class", "")) and not (is_flagged(dif_class) or is_cleared):
        dif_class, delta, is_inconclusive = row["previous_class"], row["previous_delta"], False
    labels = (row.get(name, "") for name in review.PLACE)
    result = dif_class, float(delta or math.nan), int(row["n_matched"]), is_inconclusive
    return EarlierRow._make([*labels, *result])


def _rests_on_enough(row: dict[str, str], min_group_size: int) -> bool:
    """Version 1 gave statistics for groups of any size, and those must not be passed on."""
    if row["dif_class"] and min_group_size >= limits.PRIVATE_GROUP:
        return True
    larger_group = max(int(row["n_reference"]), int(row["n_focal"]))
    return int(row["n_matched"]) - larger_group >= limits.PRIVATE_GROUP


def part_that_applies(previous: EarlierRun, run: Run) -> tuple[EarlierRun, list[str]]:
    """The earlier rows that bear on this run, and sentences on what they lack."""
    items = {text.printable(item) for each in run.analyses for item in each.items}
    now = {
        (
            text.printable(each.groups.group),
            frozenset(map(text.printable, (each.result.reference, comparison.focal))),
        )
        for each in run.analyses
        for comparison in each.result.comparisons
    }
    then = [(row.group, frozenset((row.reference, row.focal))) for row in previous.rows]
    found = [
        (row, groups)
        for row, groups in zip(previous.rows, then, strict=True)
        if row.item in items and groups in now
    ]
    if not found and now.isdisjoint(then):
        raise InputError(
            f"The previous run compared other groups: {_in_words(set(then))}, and not "
            f"{_in_words(now)}. Name the column and the groups as it did (`labels`)."
        )
    if not found:
        raise InputError(
            f"The previous run has none of these items: it has {previous.rows[0].item!r} and "
            f"this one {min(items)!r}. An item must keep its name from run to run."
        )
    lacking = now - {groups for _, groups in found}
    notices = [f"The previous run has no result for {_in_words(lacking)}."] if lacking else []
    forms = {row.form for row, _ in found}
    if run.pools and len(forms) > 1 and "" not in forms:
        notices.append(
            "The previous run did not pool its forms, so each pooled item stands beside its "
            "gravest class on any of them. A pooled class A does not count as clearing that flag."
        )
    bearing = replace(previous, rows=[row for row, _ in found])
    compared = replace(run, previous=bearing)
    absent = absent_flags([as_stored(compared.results), as_stored(compared.pooled)], previous.rows)
    return replace(bearing, absent_flags=absent), notices


def _in_words(comparisons: set[tuple[str, frozenset[str]]]) -> str:
    return text.listing(sorted(f"{name} ({' and '.join(sorted(x))})" for name, x in comparisons))
