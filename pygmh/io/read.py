"""One way to read chosen columns from any kind of data file."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.io.delimited import DELIMITERS, read_delimited
from pygmh.io.files import (
    PARQUET_SUFFIXES,
    STANDARD_INPUT,
    parquet_files,
    require_file,
    require_input,
    standard_input,
)
from pygmh.io.fixed_width import read_fixed_width
from pygmh.io.r_data import read_r_data
from pygmh.io.request import (
    Chooser,
    Data,
    Reading,
    Request,
    Row,
    RowKinds,
    TrialEnded,
    is_empty,
    named_part,
    no_data,
    only_part_that_fits,
)
from pygmh.io.selection import decoded
from pygmh.io.statistical import READSTAT_FUNCTIONS, read_statistical
from pygmh.io.text_lines import filled_rows, read_text
from pygmh.io.workbook import read_sheets, read_workbook


def read_parquet(path: Path, request: Request) -> Data:
    from pyarrow.parquet import ParquetFile

    request.takes_only("Parquet", "encoding")
    if path.is_dir():
        dataset = _dataset(path)
        return _columns(dataset.schema.names, lambda x: dataset.to_table(columns=x), request)
    with ParquetFile(path) as file:
        return _columns(file.schema_arrow.names, file.read, request)


def _columns(names: list[str], read: Callable[[list[str]], Any], request: Request) -> Data:
    columns = {}
    # One column at a time, so that scores stored in eight bytes are never all in memory.
    for name, position in request.positions(names).items():
        values = read([names[position]]).column(0)
        if pa.types.is_nested(values.type):
            raise InputError(
                f"The column {name!r} of {request.file} holds lists or records. Each cell must be "
                "one number or one label."
            )
        column = values.to_pandas()
        del values
        columns[name] = decoded(_compact(column), request)
    return Data(pd.DataFrame(columns, copy=False), request.reading)


def _dataset(path: Path) -> Any:
    from pyarrow.dataset import dataset, partitioning

    files = parquet_files(path)
    # A folder such as site=01 stands for a column. As text, its code keeps the zero.
    folders = (part for file in files for part in file.relative_to(path).parts[:-1])
    keys = pa.schema({part.partition("=")[0]: pa.string() for part in folders if "=" in part})
    # The first file's columns need not be those of the others.
    schemas = [dataset(file, format="parquet").schema for file in files]
    inner = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset(
        [str(file) for file in files],
        pa.schema([*(column for column in inner if column.name not in keys.names), *keys]),
        format="parquet",
        partitioning=partitioning(keys, flavor="hive"),
        partition_base_dir=str(path),
    )


def _compact(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype == "float16":
        column = column.astype("float32")
    is_small = column.dtype == "int8" or isinstance(column.dtype, pd.CategoricalDtype)
    is_continuous = column.head(1000).nunique() > 200
    return column if is_small or is_continuous else column.astype("category")


def read_data(
    path: Path,
    reading: Reading,
    required: Iterable[str],
    more: Chooser = lambda names: [],
    *,
    likely: Collection[str] = (),
    is_id: Callable[[str], bool] = lambda column: False,
    counts: str | None = None,
    kept_codes: Callable[[str], Collection[str]] = lambda column: (),
    version: int = 3,
    row_kinds: RowKinds | None = None,
) -> Data:
    """Read a file whose rows are people, their responses, or counts of people.

    Args:
        path: A file, a folder of Parquet files, or `-` for standard input.
        reading: The user's options. One that does not apply to the file is refused.
        required: The columns that must be there. They also tell the header from titles.
        more: Picks further columns from the file's.
        likely: Some of those, which get their value labels as the required columns do.
        is_id: Whether one of those is only searched for repeats.
        counts: The required column that holds counts, by which margins are recognised.
        kept_codes: A column's codes that stay, though the file declares them missing.
        version: That of the run record whose reading is repeated.
        row_kinds: The rules by which that run set rows aside, if they were others.

    Returns:
        The columns, without the rows that are no people, and an account of the reading.
    """
    request = Request(
        "Standard input" if path == STANDARD_INPUT else str(path),
        reading,
        list(dict.fromkeys(map(spelling, required))),
        more,
        likely,
        is_id=is_id,
        counts=None if counts is None else spelling(counts),
        kept_codes=kept_codes,
        keeps_every_row=version == 1,
        row_kinds=row_kinds,
        version=version,
    )
    require_input(path)
    if path == STANDARD_INPUT:
        return read_stream(io.BytesIO(standard_input()), "", _read, request)
    return _read(path, request)


def read_columns(
    path: Path,
    required: Iterable[str],
    more: Chooser = lambda names: [],
    *,
    likely: Collection[str] = (),
    sheet: str | None = None,
    likely_encoding: str | None = None,
) -> pd.DataFrame:
    """The columns of a table about something else than people, of which no row is set aside.

    The `required` and the `likely` names tell the header from any titles above it. Text that
    is not Unicode is in the `likely_encoding`, which is that of the run's data.
    """
    request = Request(
        str(path),
        Reading(sheet=sheet),
        list(dict.fromkeys(map(spelling, required))),
        more,
        likely,
        likely_encoding=likely_encoding,
        keeps_every_row=True,
    )
    require_input(path)
    return _read(path, request).columns


def read_cells(path: Path, likely_encoding: str | None) -> dict[str, list[list[list[str]]]]:
    """For each sheet of a small file that may lack a header, the ways to read its rows."""
    require_file(path)
    request = Request(
        str(path), Reading(), [], lambda names: names, likely_encoding=likely_encoding
    )
    kind = format_of(path, request.file)
    if kind == TEXT:
        content, _, _ = read_text(path, request)
        sheets: dict[str, list[list[Row]]] = {
            "": [[x.cells for x in filled_rows(content, mark, request.file)] for mark in DELIMITERS]
        }
    elif kind in WORKBOOK_SUFFIXES:
        with _refusing_damage(kind, request):
            sheets = {name: [list(rows)] for name, rows in read_sheets(path, request)[0].items()}
    else:
        table = read_columns(path, [], request.more, likely_encoding=likely_encoding)
        rows = table.astype(object).where(table.notna(), "").to_numpy().tolist()
        sheets = {"": [[list(table.columns), *rows]]}
    return {
        name: [[list(map(spelling, row)) for row in rows if not is_empty(row)] for rows in ways]
        for name, ways in sheets.items()
    }


def _read(path: Path, request: Request) -> Data:
    kind = format_of(path, request.file)
    if kind == TEXT:
        is_fixed = request.reading.fields is not None
        return read_fixed_width(path, request) if is_fixed else read_delimited(path, request)
    with _refusing_damage(kind, request):
        data = _read_binary(path, kind, request)
    if not len(data.columns):
        raise no_data(request.file)
    return data


@contextmanager
def _refusing_damage(kind: str, request: Request) -> Iterator[None]:
    try:
        yield
    except (InputError, TrialEnded, MemoryError, PermissionError):
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(
            f"{request.file} cannot be read as a {kind} file ({error}). It may be cut short, "
            "locked with a password, or of another kind. Save or copy it again."
        ) from error


def _read_binary(path: Path, kind: str, request: Request) -> Data:
    if kind in DECOMPRESSORS:
        return read_compressed(path, kind, _read, request)
    if kind == ".zip":
        return read_zip(path, _read, request)
    if kind in PARQUET_SUFFIXES:
        return read_parquet(path, request)
    if path.suffix.lower() != kind:
        # The other libraries go by a file's extension.
        with path.open("rb") as stream:
            return read_stream(stream, kind, _read, request)
    if kind in WORKBOOK_SUFFIXES:
        return read_workbook(path, request)
    if kind in R_SUFFIXES:
        return read_r_data(path, request)
    return read_statistical(path, request)


Reader = Callable[[Path, Request], Data]

DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_BYTES_AT_ONCE = 1 << 24


def read_stream(stream: Any, suffix: str, read: Reader, request: Request) -> Data:
    """Most readers need a file. It lies in a folder that only the user can open, and is removed."""
    with TemporaryDirectory(prefix="pygmh-") as folder:
        path = Path(folder) / f"data{suffix}"
        with path.open("wb") as file:
            while block := stream.read(_BYTES_AT_ONCE):
                _enforce_size(file.tell() + len(block), request)
                file.write(block)
        return read(path, request)


def read_compressed(path: Path, suffix: str, read: Reader, request: Request) -> Data:
    inner = path.with_suffix("") if path.suffix.lower() == suffix else Path()
    with DECOMPRESSORS[suffix](path) as stream:
        return read_stream(stream, inner.suffix, read, request)


def read_zip(path: Path, read: Reader, request: Request) -> Data:
    with zipfile.ZipFile(path) as archive:
        files = (x for x in archive.infolist() if not x.is_dir() and not _is_hidden(x.filename))
        sizes = {file.filename: file.file_size for file in files}
        if not sizes:
            raise InputError(f"{request.file} is an empty archive.")

        def read_member(name: str, request: Request) -> Data:
            _enforce_size(sizes[name], request)
            reading = request.reading.model_copy(update={"member": None})
            inner = replace(request, file=f"{request.file} [{name}]", reading=reading)
            with archive.open(name) as stream:
                return read_stream(stream, PurePosixPath(name).suffix, read, inner)

        if request.reading.member is not None:
            name = named_part(request.reading.member, sizes, "member", request.file)
        else:
            largest_first = sorted(sizes, key=lambda name: -sizes[name])
            name = only_part_that_fits(largest_first, read_member, request, "member")
        data = read_member(name, request)
    notices = [f"The archive's file {name!r} was read."] if len(sizes) > 1 else []
    reading = data.reading.model_copy(update={"member": name})
    return replace(data, reading=reading, notices=(*notices, *data.notices))


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(name).parts)


def _enforce_size(size: int, request: Request) -> None:
    what = f"{request.file} unpacks to too many bytes"
    limits.enforce(size, limits.UNPACKED_BYTES, what, "Export fewer columns.")


TEXT = ".txt"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
R_SUFFIXES = (".rds", ".rda", ".rdata")

_READ = {
    *WORKBOOK_SUFFIXES,
    *PARQUET_SUFFIXES,
    *R_SUFFIXES,
    *READSTAT_FUNCTIONS,
    *DECOMPRESSORS,
    ".zip",
}
_NOT_READ = {
    "JSON": ".json .jsonl .ndjson",
    "XML": ".xml",
    "a web page": ".html .htm",
    "a PDF document": ".pdf",
    "a word processor's document": ".doc .docx .odt .rtf",
    "an Apple Numbers spreadsheet": ".numbers",
    "a database": ".accdb .mdb .db .sqlite .sqlite3 .duckdb .dbf",
    "a Feather or Arrow file": ".feather .arrow",
    "an HDF5 file": ".h5 .hdf5",
    "a MATLAB file": ".mat",
    "a NumPy file": ".npy .npz",
    "a Python pickle": ".pkl .pickle",
    "a JMP, Minitab, jamovi or JASP file": ".jmp .mtw .mpx .omv .jasp",
    "a SAS catalog": ".sas7bcat",
    "a SAS CPORT file": ".cport",
    "SPSS output": ".spv",
    "a tar, 7z, RAR or Zstandard archive": ".tar .tgz .7z .rar .zst",
}
_FIRST_BYTES = {
    b"\x1f\x8b": ".gz",
    b"BZh91AY": ".bz2",
    b"\xfd7zXZ": ".xz",
    b"PK\x03\x04": ".zip",
    b"\xd0\xcf\x11\xe0": ".xls",
    b"PAR1\x15": ".parquet",
    b"$FL2@": ".sav",
    b"$FL3@": ".zsav",
    b"<stata_dta>": ".dta",
    b"\0" * 12 + b"\xc2\xea\x81\x60": ".sas7bdat",
    b"HEADER RECORD*******LIB": ".xpt",
    b"X\n\0\0\0": ".rds",
    b"RDX2\n": ".rda",
    b"RDX3\n": ".rda",
    b"**COMPRESSED**": ".cport",
    b"%PDF-": ".pdf",
    b"SQLite format 3": ".sqlite",
    b"ARROW1": ".arrow",
    b"<?xml": ".xml",
    b'[{"': ".json",
    b'{"': ".json",
}


def format_of(path: Path, file: str) -> str:
    """The usual extension of the file's kind. Without a telling one, its first bytes decide."""
    if path.is_dir():
        return ".parquet"
    suffix = path.suffix.lower()
    with path.open("rb") as stream:
        start = stream.read(32)
    signed = next((kind for first, kind in _FIRST_BYTES.items() if start.startswith(first)), TEXT)
    # SAS writes two formats as .xpt.
    if suffix in _READ and signed != ".cport":
        return suffix
    for name, suffixes in _NOT_READ.items():
        if {suffix, signed} & set(suffixes.split()):
            raise InputError(
                f"{file} is {name}, a format that pygmh does not read. It reads CSV and other "
                "text, Excel, Parquet, SPSS, Stata, SAS and R files, also within .zip or .gz."
            )
    if signed == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return ".xlsx" if "xl/workbook.xml" in archive.namelist() else ".zip"
    return signed
