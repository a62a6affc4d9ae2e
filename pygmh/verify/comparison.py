"""The checks of a comparison's folder."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path

from pygmh._base.errors import InputError
from pygmh.audit.manifest import RECORD, REPORT
from pygmh.compare.agreement import (
    COMPARISON,
    ComparisonRecord,
    compare_results,
    read_comparison_record,
)
from pygmh.compare.pairing import AGREES, DIFFERS
from pygmh.io.files import require_input, sha256
from pygmh.io.write import without_apostrophe
from pygmh.tables.build.variables import Condition
from pygmh.verify.second.statistics import Row
from pygmh.verify.verdict import UNCHECKED, Verification, check_hashes, csv_rows, disagreements


def verify_comparison(
    folder: Path, paths: Sequence[Path], r: bool, verify_run: Callable[..., Verification]
) -> Verification:
    """Among the `paths` are the run's folder and their files. The rest are the run's inputs."""
    record, verdict = read_comparison_record(folder), Verification()
    runs = [path for path in paths if (path / RECORD).is_file()]
    files = [path for path in paths if path not in runs]
    for path in files:
        require_input(path)
    if len(runs) > 1 or (r and not runs):
        raise InputError(f"Give the folder of one run, {record.run.name}, among the data.")
    check_hashes(verdict, folder, record.outputs, [COMPARISON, REPORT])
    verdict.check("each verdict, judged again in decimals", _verdict_problems(folder, record))

    theirs, digests = [], {path: sha256(path) for path in files}
    for file in record.theirs:
        same = [path for path in files if digests[path] == file.sha256]
        if found := same or [path for path in files if path.name == file.name]:
            theirs.append(found[0])
            changed = [] if same else [f"{file.name} is not the file that was compared"]
            verdict.check(f"the SHA-256 of {file.name}", changed)
        else:
            verdict.not_checked.append(f"their file {file.name} (give it among the data)")
    others = [path for path in files if path not in theirs]
    if runs:
        is_same = sha256(runs[0] / RECORD) == record.run.record_sha256
        changed = [] if is_same else [f"{runs[0]} is not the run that was compared"]
        verdict.check("the SHA-256 of the run's record", changed)
        of_run = verify_run(runs[0], data=others, r=r)
        verdict.checks += [(f"in the run, {what}", problems) for what, problems in of_run.checks]
        verdict.not_checked += [f"in the run, {what}" for what in of_run.not_checked]
    else:
        verdict.not_checked.append(f"the run {record.run.name} (give its folder among the data)")
        for path in others:
            verdict.check(f"the file {path.name}", ["the record has no such input"])
    if runs and len(theirs) == len(record.theirs):
        problems = _pairing_problems(folder, record, runs[0], theirs)
        verdict.check("the comparison, made again from both sides", problems)
    else:
        verdict.not_checked.append(f"that {COMPARISON} holds the numbers of the two sides")
    verdict.not_checked += [
        f"the causes and notes, and {REPORT} beyond its hash",
        f"that the two programs agree: the record says that {record.counts.get(DIFFERS, 0):,} of "
        "the paired numbers differ",
    ]
    return verdict


def _pairing_problems(
    folder: Path, record: ComparisonRecord, run: Path, theirs: Sequence[Path]
) -> Iterator[str]:
    where, ours = ([Condition(*x) for x in given] for given in (record.where, record.ours))
    again = compare_results(run, theirs, map=record.map, where=where, ours=ours, sheet=record.sheet)
    # Their files may have been renamed, and a later release may know more causes.
    names = {path.name: file.name for path, file in zip(theirs, record.theirs, strict=True)}
    table = again.table.replace({"file": names}).astype({"row": float})
    words = dict.fromkeys(("cause", "setting", "note"), UNCHECKED)
    expected = [{str(x): y for x, y in row.items()} | words for row in table.to_dict("records")]
    yield from disagreements(COMPARISON, csv_rows(folder / COMPARISON), expected)


def _verdict_problems(folder: Path, record: ComparisonRecord) -> Iterator[str]:
    rows = csv_rows(folder / COMPARISON)
    if Counter(row.get("status") for row in rows) != Counter(record.counts):
        yield f"the record's counts are not those of {COMPARISON}"
    for line, row in enumerate(rows, start=2):
        try:
            if row["status"] in (AGREES, DIFFERS) and _agrees(row) != (row["status"] == AGREES):
                yield f"{COMPARISON}, line {line}: its numbers do not give {row['status']!r}"
        except (KeyError, InvalidOperation):
            yield f"{COMPARISON}, line {line} cannot be read"


def _agrees(row: Row) -> bool:
    """The rule of agreement, written a second time. No tolerance may pass the printed precision."""
    written = without_apostrophe(row["theirs_text"])
    if "class" in row["quantity"]:
        return bool(written in (row["pygmh_text"], row["pygmh_text"].strip("+-")))
    if not (row["pygmh"] and row["theirs"]):
        return False
    ours, theirs = Decimal(row["pygmh"]), Decimal(row["theirs"])
    if written[0] in "<≤>≥":
        is_inclusive = written[0] in "≤≥" or "=" in written
        return is_inclusive if ours == theirs else (ours < theirs) == (written[0] in "<≤")
    if not (ours.is_finite() and theirs.is_finite()):
        return ours == theirs
    digits = Decimal(re.sub(r"[\s%]", "", written).replace(",", ".").replace("−", "-"))
    unit = Decimal(1).scaleb(int(digits.as_tuple().exponent) - 2 * ("%" in written))
    most = unit / 2 + abs(theirs) * Decimal("1.001e-9") + Decimal("1.001e-12")
    return abs(ours - theirs) <= min(Decimal(row["tolerance"]), most)
