"""Reading chosen columns from any data file: its format, archives, and Parquet."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.io import non_people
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
    HeaderFound,
    Reading,
    Request,
    Row,
    RowKinds,
    find_named_part,
    find_part_with_columns,
    is_empty,
    no_data_error,
)
from pygmh.io.selection import compact_column, recoded
from pygmh.io.statistical import (
    DATASET_JSON_SUFFIXES,
    READSTAT_FUNCTIONS,
    read_dataset_json,
    read_statistical,
)
from pygmh.io.text_lines import filled_rows, read_text, unknown_encoding_error
from pygmh.io.workbook import read_sheets, read_workbook

Reader = Callable[[Path, Request], Data]

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_BYTES_AT_ONCE = 1 << 24
TEXT = ".txt"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
R_SUFFIXES = (".rds", ".rda", ".rdata")

_READ = {
    *WORKBOOK_SUFFIXES,
    *PARQUET_SUFFIXES,
    *R_SUFFIXES,
    *READSTAT_FUNCTIONS,
    *DATASET_JSON_SUFFIXES,
    *_DECOMPRESSORS,
    ".zip",
}
_NOT_READ = {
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
    b'{ "': ".json",
    b"{\n": ".json",
    b"{\r\n": ".json",
}


class Readers(NamedTuple):
    """The readers whose rules have changed since a release. By default they are today's.

    To read a stored run's data again, the verifier passes those of the release that wrote it.
    """

    fixed_width: Reader = read_fixed_width
    workbook: Reader = read_workbook
    statistical: Reader = read_statistical
    r_data: Reader = read_r_data
    row_kinds: RowKinds | None = None
    """If given, this takes the place of the caller's."""
    parses_selected_rows: bool = True
    """Whether a table's row variable is read as numbers where `where` leaves only numbers in it."""


READERS = Readers()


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
    row_kinds: RowKinds | None = None,
    readers: Readers = READERS,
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
        row_kinds: Finds the rows that are no people, if not `non_people.row_kinds`.
        readers: Those of an earlier release, for the verifier.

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
        row_kinds=readers.row_kinds or row_kinds or non_people.row_kinds,
    )
    require_input(path)
    if path == STANDARD_INPUT:
        return _read_stream(io.BytesIO(standard_input()), "", request, readers)
    return _read(path, request, readers)


def read_columns(
    path: Path,
    required: Iterable[str],
    more: Chooser = lambda names: [],
    *,
    likely: Collection[str] = (),
    sheet: str | None = None,
    likely_encoding: str | None = None,
) -> pd.DataFrame:
    """The columns of a table that is not about people, of which no row is set aside.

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
    )
    require_input(path)
    return _read(path, request, READERS).columns


def read_cells(path: Path, likely_encoding: str | None) -> dict[str, list[list[list[str]]]]:
    """The cells of a small file that may lack a header, by sheet. Text gives a grid for each
    delimiter, and the caller takes the one that makes sense."""
    require_file(path)
    request = Request(
        str(path), Reading(), [], lambda names: names, likely_encoding=likely_encoding
    )
    kind = _find_format(path, request.file)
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
        name: [[list(map(spelling, row)) for row in rows if not is_empty(row)] for rows in grids]
        for name, grids in sheets.items()
    }


def _read(path: Path, request: Request, readers: Readers) -> Data:
    kind = _find_format(path, request.file)
    if kind == TEXT:
        is_fixed = request.reading.fields is not None
        return readers.fixed_width(path, request) if is_fixed else read_delimited(path, request)
    with _refusing_damage(kind, request):
        data = _read_by_kind(path, kind, request, readers)
    if not len(data.columns):
        raise no_data_error(request.file)
    return data


@contextmanager
def _refusing_damage(kind: str, request: Request) -> Iterator[None]:
    try:
        yield
    except (InputError, HeaderFound, MemoryError, PermissionError):
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise InputError(
            f"{request.file} cannot be read as a {kind} file ({error}). It may be cut short, "
            "locked with a password, or of another kind. Save or copy it again."
        ) from error


def _read_by_kind(path: Path, kind: str, request: Request, readers: Readers) -> Data:
    if kind in _DECOMPRESSORS:
        inner = path.with_suffix("") if path.suffix.lower() == kind else Path()
        with _DECOMPRESSORS[kind](path) as stream:
            return _read_stream(stream, inner.suffix, request, readers)
    if kind == ".zip":
        return _read_zip(path, request, readers)
    if kind in PARQUET_SUFFIXES:
        return _read_parquet(path, request)
    if kind in DATASET_JSON_SUFFIXES:
        return read_dataset_json(path, request)
    if path.suffix.lower() != kind:
        # The other libraries go by a file's extension.
        with path.open("rb") as stream:
            return _read_stream(stream, kind, request, readers)
    if kind in WORKBOOK_SUFFIXES:
        return readers.workbook(path, request)
    if kind in R_SUFFIXES:
        return readers.r_data(path, request)
    return readers.statistical(path, request)


def _find_format(path: Path, file: str) -> str:
    """The usual extension of the file's kind. If its own is unknown, its first bytes decide."""
    if path.is_dir():
        return ".parquet"
    suffix = path.suffix.lower()
    with path.open("rb") as stream:
        start = stream.read(32).removeprefix(codecs.BOM_UTF8)
    by_content = next(
        (kind for first, kind in _FIRST_BYTES.items() if start.startswith(first)), TEXT
    )
    # SAS writes two formats as .xpt.
    if suffix in _READ and by_content != ".cport":
        return suffix
    for name, suffixes in _NOT_READ.items():
        if {suffix, by_content} & set(suffixes.split()):
            raise InputError(
                f"{file} is {name}, a format that pygmh does not read. It reads CSV and other "
                "text, Excel, Parquet, SPSS, Stata, SAS, Dataset-JSON and R files, also within "
                ".zip or .gz."
            )
    if by_content == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return ".xlsx" if "xl/workbook.xml" in archive.namelist() else ".zip"
    return by_content


def _read_stream(stream: Any, suffix: str, request: Request, readers: Readers) -> Data:
    """Most readers need a file. It lies in a folder that only the user can open, and is removed."""
    with TemporaryDirectory(prefix="pygmh-") as folder:
        path = Path(folder) / f"data{suffix}"
        with path.open("wb") as file:
            while block := stream.read(_BYTES_AT_ONCE):
                _enforce_size(file.tell() + len(block), request)
                file.write(block)
        return _read(path, request, readers)


def _read_zip(path: Path, request: Request, readers: Readers) -> Data:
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
                return _read_stream(stream, PurePosixPath(name).suffix, inner, readers)

        if request.reading.member is not None:
            name = find_named_part(request.reading.member, sizes, "member", request.file)
        else:
            largest_first = sorted(sizes, key=lambda name: -sizes[name])
            name = find_part_with_columns(largest_first, read_member, request, "member")
        data = read_member(name, request)
    notices = [f"The archive's file {name!r} was read."] if len(sizes) > 1 else []
    reading = data.reading.model_copy(update={"member": name})
    return replace(data, reading=reading, notices=(*notices, *data.notices))


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(name).parts)


def _enforce_size(size: int, request: Request) -> None:
    what = f"{request.file} unpacks to too many bytes"
    limits.enforce(size, limits.UNPACKED_BYTES, what, "Export fewer columns.")


def _read_parquet(path: Path, request: Request) -> Data:
    from pyarrow.parquet import ParquetFile

    request.refuse_other_options("Parquet", "encoding")
    if path.is_dir():
        dataset = _parquet_dataset(path)
        return _parquet_columns(
            dataset.schema.names, lambda x: dataset.to_table(columns=x), request
        )
    with ParquetFile(path) as file:
        return _parquet_columns(file.schema_arrow.names, file.read, request)


def _parquet_columns(names: list[str], read: Callable[[list[str]], Any], request: Request) -> Data:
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
        columns[name] = _decode_bytes(compact_column(column), request)
    return Data(pd.DataFrame(columns, copy=False), request.reading)


def _parquet_dataset(path: Path) -> Any:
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


def _decode_bytes(column: "pd.Series[Any]", request: Request) -> "pd.Series[Any]":
    """Some writers of Parquet store text as bytes, with no encoding."""
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if values.dtype != object or not any(isinstance(value, bytes) for value in values):
        return column
    encoding = request.reading.encoding or "utf-8"
    try:
        return recoded(column, lambda x: x.decode(encoding) if isinstance(x, bytes) else x)
    except UnicodeError:
        raise unknown_encoding_error(request.file) from None
