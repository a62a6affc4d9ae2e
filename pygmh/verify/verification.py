"""`verify_run`: every check of a run's folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.audit import manifest, review, table_record
from pygmh.audit.design import UNITS, WEIGHTS
from pygmh.audit.migration import read_record, recorded_format
from pygmh.audit.record import Record
from pygmh.audit.stored_tables import StoredTables
from pygmh.compare import agreement
from pygmh.io.files import require_input
from pygmh.r.session import require_rscript
from pygmh.verify.comparison import verify_comparison
from pygmh.verify.inputs import as_offered, check_inputs
from pygmh.verify.numbers import check_in_r, check_numbers
from pygmh.verify.replay import StoredComparison, stored_comparisons
from pygmh.verify.report import check_report
from pygmh.verify.review import verify_review
from pygmh.verify.table import verify_table
from pygmh.verify.verdict import Verification, check_hashes
from pygmh.verify.weighted.comparison import with_designs

_VERIFIERS: dict[str | None, tuple[str, Callable[[Path, Sequence[Path], bool], Verification]]] = {
    table_record.FORMAT: ("the run of a table", verify_table),
    agreement.FORMAT: (
        "a comparison",
        lambda folder, paths, r: verify_comparison(folder, paths, r, verify_run),
    ),
    review.FORMAT: ("a review", verify_review),
}
"""By a record's `format`: what the folder holds, and its check of the folder, the data and R."""


def verify_run(
    folder: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    keys: Sequence[Any] = (),
    r: bool = False,
) -> Verification:
    """Check a run's hashes, and recompute its results with a second implementation.

    Every number, class and purification decision is worked again from the stored tables, in
    exact fractions up to the last root, logarithm or p-value. A number or column that was not
    recomputed is a failure. A run is judged by the rules of the release that made it.

    Args:
        folder: That of a run, or of a review from `file_decisions`.
        data: The input files: responses, keys, scoring files and the plan. Each must be the one
            that the run read, and the tables are counted again from the responses. The
            folder that was `previous` stands for its files. For a review: the run's folder,
            and the sheet that was filed.
        keys: A list of the answer keys or scoring rules that are not among `data`, each in any
            form that `detect_dif` takes. The record keeps only their digest, so the responses
            cannot be counted without them.
        r: Also recompute the results in base R.

    Returns:
        What was checked, the problems found, and what was not checked.

    Raises:
        InputError: If the folder has no record that this release can read, or a file is absent.

    Notes:
        Hashes detect change, but they are no signature: whoever can edit the folder can
        rewrite them. Only `data` shows that the stored tables are those of real responses.

    Examples:
        >>> import tempfile
        >>> import pygmh
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b / 4) for b in range(-4, 4)]
        >>> scores, group = simulate_test(items, 300, 300, seed=1)
        >>> result = pygmh.detect_dif(scores, group, reference="reference")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pygmh.write_run(result, folder)
        ...     pygmh.verify_run(folder).ok
        True
    """
    run = Path(folder)
    paths = [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    kind = recorded_format(run)
    if kind not in _VERIFIERS:  # The reader of DIF records says what is wrong with any other.
        return verify_dif(run, paths, keys, r)
    name, verify = _VERIFIERS[kind]
    if keys:
        raise InputError(f"{run} holds {name}, which has no key. Leave the key out.")
    return verify(run, paths, r)


def verify_dif(run: Path, paths: Sequence[Path], keys: Sequence[Any], r: bool) -> Verification:
    record = read_record(run)
    paths = [file for path in paths for file in _files_meant(path, record)]
    for path in paths:
        require_input(path)
    offered = [as_offered(key) for key in (keys if isinstance(keys, list | tuple) else [keys])]
    if r:
        require_rscript()
    verdict = Verification()
    counts = manifest.PACKED_TABLES if manifest.PACKED_TABLES in record.outputs else manifest.TABLES
    always = _always_written(record) | {counts}
    # A file that bears the name of a run's file would be taken for part of the run.
    names = manifest.DIF_FOLDER.names
    present = {name for name in names if record.version > 1 and (run / name).exists()}
    further = [*manifest.FURTHER_TABLES, manifest.FOLLOWUP] if record.version > 1 else []
    further += [manifest.REPORT_DETAILS] if record.version > 2 else []
    check_hashes(
        verdict, run, record.outputs, always | present, {*always, manifest.OMNIBUS, *further}
    )
    try:
        stored = with_designs(run, _stored(record, StoredTables(run / counts)))
        followup = check_numbers(verdict, run, record, stored)
    except (InputError, OSError, ArithmeticError) as unusable:
        verdict.check(f"the counts in {counts}", [str(unusable)])
        verdict.not_checked.append("any number, since the stored tables cannot be used")
        return verdict
    check_report(verdict, run, record)
    check_inputs(verdict, record, stored, paths, offered, followup)
    has_design = [analysis.design is not None for analysis in record.analyses]
    if any(has_design):
        verdict.not_checked.append("in R, any result that rests on a sampling design")
    if r and not all(has_design):
        check_in_r(verdict, run, record)
    elif not all(has_design):
        verdict.not_checked.append("the results in R (add `r=True`)")
    for analysis in record.analyses:
        if items := text.listing([analysis.items[number - 1] for number in analysis.withheld]):
            verdict.not_checked.append(f"that {items} ran against the test, and so got no class")
    verdict.not_checked += [
        "the wording of notes and cautions, and the reasons why people were left out",
        "the choice of the means and counts that are withheld for privacy",
        f"{manifest.SCRIPT} beyond its hash",
        "who made the run: hashes detect change, but they are no signature",
    ]
    return verdict


def _files_meant(path: Path, record: Record) -> list[Path]:
    """The folder of a run or a review stands for those of its files that `previous` read."""
    if not (path / manifest.RECORD).is_file():
        return [path]
    if files := [path / file.name for file in record.inputs if file.role == "previous"]:
        return files
    raise InputError(f"{path} is a run's folder, and this run read no earlier one. Leave it out.")


def _always_written(record: Record) -> set[str]:
    always = {
        manifest.RESULTS,
        manifest.WORKBOOK,
        manifest.REPORT,
        manifest.COMPARISONS,
        manifest.SCRIPT,
    }
    if any(analysis.design for analysis in record.analyses):
        always |= {UNITS, WEIGHTS}
    return always


def _stored(record: Record, tables: StoredTables) -> list[list[StoredComparison]]:
    analyses = enumerate(record.analyses, start=1)
    stored = [list(stored_comparisons(number, analysis, tables)) for number, analysis in analyses]
    if tables.unread:
        raise InputError(f"{tables.name} has rows for a pass that the record does not have.")
    return stored
