"""Which format a file has, and the data inside archives and compressed files."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.io.files import PARQUET_SUFFIXES
from pygmh.io.request import Data, Request, named_part, only_part_that_fits
from pygmh.io.statistical import READSTAT_FUNCTIONS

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
