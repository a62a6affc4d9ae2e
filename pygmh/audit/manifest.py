"""The files of a run's folder, and what a record says of its input files and software."""

import hashlib
import platform
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field

from pygmh import __version__
from pygmh._base import text
from pygmh._base.schema import Schema
from pygmh.audit.design import UNITS, WEIGHTS
from pygmh.io.files import require_file, require_input, sha256
from pygmh.io.write import publish, refuse_overwriting, who_can_read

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
REPORT_DETAILS = "report.json"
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
SHEETS: dict[str, str] = {RESULTS: "Results", OMNIBUS: "Omnibus", **FURTHER_TABLES}
"""Each table of results, and the sheet of the workbook that repeats it."""


@dataclass(frozen=True)
class RunFolder:
    """One kind of run's folder: the files that it may hold, and who may read them.

    Every kind has a `record.json`, whose `format` names the kind and whose `outputs` has the
    SHA-256 of each other file.
    """

    for_sharing: Sequence[str]
    private: Sequence[str] = ()
    """Only their owner may read these."""
    other: Sequence[str] = ()
    """Files that are neither results nor secrets, such as an R script."""
    private_contents: str = ""
    """Why the private files are private: it completes "which hold ..."."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.for_sharing, *self.other, *self.private, RECORD]))

    def refuse_overwriting(self, folder: Path) -> None:
        refuse_overwriting(folder, self.names)

    def write(self, folder: Path, files: Mapping[str, bytes], record: Schema) -> str:
        """Write all the files and the record, or nothing. Returns advice on who may see what.

        The record's `outputs` are filled in here.
        """
        assert files.keys() <= {*self.names}, "The manifest must list every file."
        self.refuse_overwriting(folder)
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        complete = record.model_copy(update={"outputs": hashes}).model_dump_json(indent=1)
        # The record comes last, so that a folder with a record is complete.
        files = {**files, RECORD: f"{complete}\n".encode()}
        publish(folder, files, self.private)
        shared = [name for name in files if name in self.for_sharing]
        advice = f"For sharing: {text.listing(shared, most=len(shared))}."
        if private := [name for name in files if name in self.private]:
            advice += (
                f" {who_can_read(private)}, which hold {self.private_contents}: give them to "
                "auditors alone."
            )
        return advice

    @staticmethod
    def changes(
        folder: Path, outputs: Mapping[str, str], required: Collection[str] = ()
    ) -> Iterator[str]:
        """How a folder differs from its record's hashes, which must cover the `required` names."""
        for name in sorted(set(required) - {RECORD, *outputs}):
            yield f"the record has no hash for {name}"
        for name, digest in outputs.items():
            if not (folder / name).is_file() or not (folder / name).stat().st_size:
                yield f"{name} is missing"
            elif sha256(folder / name) != digest:
                yield f"{name} has changed since the run"


DIF_FOLDER = RunFolder(
    for_sharing=[*SHEETS, WORKBOOK, REPORT],
    private=[TABLES, PACKED_TABLES, UNITS, WEIGHTS, FOLLOWUP, REPORT_DETAILS, RECORD],
    other=[COMPARISONS, SCRIPT],
    private_contents="small counts or what is known of the key",
)

VERSION = 3
"""The format in which this release writes the records of runs."""

Role = Literal["data", "key", "plan", "recode", "item_info", "previous", "decisions"]
FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.]{0,99}$")]
"""A file in the record's own folder."""

_LIBRARIES = """
    chardet jinja2 matplotlib numpy pandas pyarrow pydantic pyreadstat python-calamine rdata
    scipy statsmodels xlsxwriter
""".split()


class InputFile(Schema):
    role: Role
    name: str
    """The file's name alone. Its folders could identify a person or a machine.

    A data frame has a name in angle brackets, and the hash of its CSV with Unix line ends.
    """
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

    @classmethod
    def of_frame(
        cls, role: Role, name: str, frame: pd.DataFrame, *, is_hashed: bool = True
    ) -> Self:
        digest = _digest_of_lines(frame.to_csv(index=False).encode()) if is_hashed else None
        return cls(role=role, name=name, sha256=digest)

    def is_written_in(self, path: Path) -> bool:
        """Whether a file is this data frame's CSV, with the line ends of any system."""
        if not (self.name.startswith("<") and path.is_file()):
            return False
        return _digest_of_lines(path.read_bytes()) == self.sha256


def _digest_of_lines(content: bytes) -> str:
    # On Windows a CSV's lines end in \r\n, and in \r\r\n once written as text to a file.
    unix = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
    return hashlib.sha256(unix).hexdigest()


def software() -> dict[str, str]:
    return {
        "pygmh": __version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **{library: metadata.version(library) for library in _LIBRARIES},
    }
