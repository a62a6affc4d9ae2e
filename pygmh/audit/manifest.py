"""The files of a run's folder, and what a record says of its input files and software."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from pygmh import __version__
from pygmh._base.schema import Schema
from pygmh.audit.design import UNITS, WEIGHTS
from pygmh.io.files import require_file, require_input, sha256

RECORD = "record.json"
RESULTS = "results.csv"
OMNIBUS = "omnibus.csv"
SUMMARY = "summary.csv"
POOLED = "pooled.csv"
GAPS = "gaps.csv"
FACT_COUNTS = "flags_by_fact.csv"
BUNDLES = "bundles.csv"
DISTRACTORS = "distractors.csv"
FOLLOWUP = "followup.json"
WORKBOOK = "results.xlsx"
REPORT = "report.html"
TABLES = "tables.csv"
PACKED_TABLES = "tables.csv.gz"
COMPARISONS = "comparisons.csv"
SCRIPT = "reproduce.R"

FURTHER_TABLES = {
    SUMMARY: "Summary",
    POOLED: "Pooled",
    GAPS: "Gaps",
    FACT_COUNTS: "Flags by fact",
    BUNDLES: "Bundles",
    DISTRACTORS: "Distractors",
}
SHEETS = {RESULTS: "Results", OMNIBUS: "Omnibus", **FURTHER_TABLES}
"""Each table of results, and the sheet of the workbook that repeats it."""
FOR_SHARING = [*SHEETS, WORKBOOK, REPORT]
PRIVATE = [TABLES, PACKED_TABLES, UNITS, WEIGHTS, FOLLOWUP, RECORD]
"""These hold small counts, or the digest of a key. Only their owner may read them."""
RUN_FILES = [*FOR_SHARING, COMPARISONS, SCRIPT, *PRIVATE]


VERSION = 3
"""The format in which this release writes the records of runs."""

Role = Literal["data", "key", "plan", "recode", "item_info", "previous"]
FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.]{0,99}$")]
"""A file in the record's own folder."""

_LIBRARIES = """
    chardet jinja2 matplotlib numpy pandas pyarrow pydantic pyreadstat python-calamine rdata
    scipy statsmodels xlsxwriter
""".split()


class InputFile(Schema):
    role: Role
    name: str
    """The file's name alone. Its folders could identify a person or a machine."""
    sha256: str | None
    """None for a file that holds a key, which a search would soon recover from a plain hash.

    A run that will not be saved leaves out its data's hash too.
    """

    @classmethod
    def of(cls, role: Role, path: Path, *, is_hashed: bool = True) -> Self:
        if role == "key":
            require_file(path)
            return cls(role=role, name=path.name, sha256=None)
        require_input(path)
        return cls(role=role, name=path.name, sha256=sha256(path) if is_hashed else None)


def software() -> dict[str, str]:
    return {
        "pygmh": __version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{library: metadata.version(library) for library in _LIBRARIES},
    }
