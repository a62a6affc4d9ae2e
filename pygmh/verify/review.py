"""The checks of a review's folder: its decisions, its minutes, and the run that it is bound to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pygmh import __version__
from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.audit.manifest import RECORD, RESULTS, RunFolder
from pygmh.audit.migration import read_record
from pygmh.audit.record import Record
from pygmh.audit.review import (
    COPIED,
    DECISIONS,
    ENTRIES,
    MINUTES,
    REVIEW_FOLDER,
    ROW_ID,
    RUN_RECORD,
    ReviewRecord,
    read_review_record,
    stored_rows,
)
from pygmh.io.files import require_file, sha256
from pygmh.report.review import minutes
from pygmh.runs.review import blank_sheet, filled_sheet, rows_of
from pygmh.verify.verdict import Verification, check_hashes, find_inputs

_WORDS = ("evidence", "facts")
"""Another release may word these columns otherwise."""


def verify_review(folder: Path, data: Sequence[Path], r: bool) -> Verification:
    """`data` may have the run's folder, and the sheet that was filed."""
    if r:
        raise InputError(f"{folder} holds a review, which has no numbers for R. Leave out `r`.")
    review, verdict = read_review_record(folder), Verification()
    runs, sheets = [x for x in data if x.is_dir()], [x for x in data if not x.is_dir()]
    for path in (*sheets, *(run / RECORD for run in runs)):
        require_file(path)
    present = [name for name in REVIEW_FOLDER.names if (folder / name).exists()]
    required = [*present, DECISIONS, MINUTES, RUN_RECORD, RESULTS]
    check_hashes(verdict, folder, review.outputs, required, REVIEW_FOLDER.names)
    if verdict.ok:
        record = read_record(folder, RUN_RECORD)
        copied = {name: digest for name, digest in record.outputs.items() if name in COPIED}
        verdict.check(
            "the copies of the run's files",
            RunFolder.changes(folder, copied, {*present} & {*COPIED}),
        )
    if not verdict.ok:
        verdict.not_checked.append("the decisions, since the folder has changed")
        return verdict

    is_same_release = review.software.get("pygmh") == __version__
    verdict.check(
        f"one decision on each row that the run lists for review, in {DECISIONS}, whose SHA-256 "
        f"is {review.outputs[DECISIONS]}",
        _differences(folder, record, folder / DECISIONS, () if is_same_release else _WORDS),
    )
    if not is_same_release:
        page = (folder / MINUTES).read_bytes()
        verdict.check(
            f"the hashes on {MINUTES}",
            [
                f"{MINUTES} is about another {name}"
                for name in (RUN_RECORD, DECISIONS)
                if review.outputs[name].encode() not in page
            ],
        )
        verdict.not_checked.append(
            f"the evidence and the rest of {MINUTES}, which another release worded"
        )
    elif verdict.ok:
        verdict.check(f"{MINUTES}, rendered again", _minutes_problems(folder, review, record))
    for path in find_inputs(verdict, [review.sheet], sheets).values():
        verdict.check(f"the entries in {path.name}", _differences(folder, record, path, _WORDS))
    digest = review.outputs[RUN_RECORD]
    for run in runs:
        verdict.check(
            f"that {run} is the run that was reviewed, whose record's SHA-256 is {digest}",
            RunFolder.changes(run, record.outputs)
            if sha256(run / RECORD) == digest
            else [f"{run} holds another run"],
        )
    if not runs:
        verdict.not_checked.append("the run's own folder (add --data RUN)")
    verdict.not_checked += [
        "the run's numbers (verify the run's folder)",
        "who decided: compare the hashes with those on the signed minutes",
    ]
    return verdict


def _differences(
    folder: Path, record: Record, sheet: Path, ignored: Sequence[str]
) -> Iterator[str]:
    """File the sheet again, and compare the outcome with what was filed."""
    expected = rows_of(filled_sheet(blank_sheet(folder, record, RUN_RECORD), sheet)[0])
    filed = stored_rows(folder / DECISIONS)
    if [row.get(ROW_ID) for row in filed] != [row[ROW_ID] for row in expected]:
        yield f"{DECISIONS} does not have the run's rows in their order"
        return
    for row, wanted in zip(filed, expected, strict=True):
        for name in [x for x in row | wanted if x not in ignored]:
            if name not in wanted or row.get(name) != text.printable(wanted[name]):
                source = sheet.name if name in ENTRIES else "the run"
                yield f"{DECISIONS}, item {wanted['item']}: its {name} is not that of {source}"


def _minutes_problems(folder: Path, review: ReviewRecord, record: Record) -> Iterator[str]:
    hashes = {name: review.outputs[name] for name in (RUN_RECORD, DECISIONS)}
    page = minutes(review, record, stored_rows(folder / DECISIONS), hashes)
    if page != (folder / MINUTES).read_bytes():
        yield f"{MINUTES} is not the page that the decisions give"
