"""Whether a DIF run's report says what its stored results say."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from pygmh import __version__
from pygmh._base.errors import InputError
from pygmh.audit.manifest import REPORT, REPORT_DETAILS, VERSION
from pygmh.audit.record import Record
from pygmh.io.files import require_file
from pygmh.report.dif.page import dif_report
from pygmh.report.dif.stored import FILES
from pygmh.verify.verdict import Verification


def check_report(verdict: Verification, folder: Path, record: Record) -> None:
    """Render the page again. Another release would word it otherwise, so it cannot be judged."""
    release = record.software.get("pygmh")
    if (release, record.version) != (__version__, VERSION):
        verdict.not_checked.append(
            f"{REPORT} beyond its hash, since only the release that wrote it (pygmh {release}, "
            f"format {record.version}) can render it again"
        )
    elif not verdict.ok:
        verdict.not_checked.append(f"{REPORT} beyond its hash, since other checks have failed")
    else:
        verdict.check(f"{REPORT}, rendered again from the results", _differences(folder, record))
        verdict.not_checked.append(
            f"what {REPORT} takes from {REPORT_DETAILS}: the groups' score distributions, the "
            "design effect, the words on matching and cautions, and the effect sizes' intervals"
        )


def _differences(folder: Path, record: Record) -> Iterator[str]:
    names = [name for name in FILES if name in record.outputs]
    for name in [*names, REPORT]:
        require_file(folder / name)
    try:
        expected = dif_report(record, {name: (folder / name).read_bytes() for name in names})
    except (LookupError, ValueError, ArithmeticError, AssertionError) as error:
        raise InputError(
            f"{REPORT} cannot be rendered again, since {REPORT_DETAILS} is missing or does not fit "
            f"the run ({type(error).__name__})"
        ) from None
    lines = zip_longest((folder / REPORT).read_bytes().split(b"\n"), expected.split(b"\n"))
    for number, (found, wanted) in enumerate(lines, start=1):
        if found != wanted:
            yield f"{REPORT} is not the page that the results give: it differs from line {number}"
            return
