"""Opening and hashing the files that users name."""

import functools
import hashlib
import json
import sys
import tomllib
from pathlib import Path
from typing import Any, TextIO

from pygmh._base import limits
from pygmh._base.errors import InputError, suggestion
from pygmh.io.text_lines import as_utf8

STANDARD_INPUT = Path("-")
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


def require_file(path: Path) -> None:
    if path.is_file():
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty. Save or copy it again.")
        return
    if path.exists():
        raise InputError(f"{path} is a folder or a pipe. Give the path of a saved file.")
    neighbours = [entry.name for entry in path.parent.glob("*") if entry.is_file()]
    hint = suggestion(path.name, neighbours) if neighbours else "Check the path."
    raise InputError(f"There is no file {path}. {hint}")


def require_input(path: Path) -> None:
    """Data are a file, a folder of Parquet files, or `-` for standard input."""
    if path == STANDARD_INPUT:
        if not standard_input():
            raise InputError("Standard input is empty. Pipe the data in, or name a file.")
    elif path.is_dir():
        if not parquet_files(path):
            raise InputError(f"{path} is a folder with no Parquet files. Name a file in it.")
    elif path.is_fifo():
        raise InputError(f"{path} is a pipe. Give - as the file, and send it to standard input.")
    else:
        require_file(path)


def standard_input() -> bytes:
    return _read_once(sys.stdin)


@functools.lru_cache(maxsize=1)
def _read_once(stream: TextIO | None) -> bytes:
    """A stream can be read only once, but a run both hashes and parses it."""
    return b"" if stream is None or stream.isatty() else stream.buffer.read()


def parquet_files(folder: Path) -> list[Path]:
    """In an order that is the same on every system. Writers hide their own files with . or _."""
    files = (x.relative_to(folder) for x in folder.rglob("*") if x.is_file())
    parts = (x.parts for x in files if x.suffix.lower() in PARQUET_SUFFIXES)
    return [folder.joinpath(*x) for x in sorted(parts) if not any(name[0] in "._" for name in x)]


def sha256(path: Path) -> str:
    """The digest of a file or of standard input. A folder's is that of its files' listing."""
    if path == STANDARD_INPUT:
        require_input(path)
        return hashlib.sha256(standard_input()).hexdigest()
    if not path.is_file():
        require_input(path)
        lines = (f"{sha256(x)}  {x.relative_to(path).as_posix()}\n" for x in parquet_files(path))
        return hashlib.sha256("".join(lines).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_toml(path: Path) -> dict[str, Any]:
    require_file(path)
    limits.enforce(
        path.stat().st_size, limits.TOML_BYTES, f"{path} has too many bytes", "Split it."
    )
    try:
        return tomllib.loads(as_utf8(path.read_bytes(), str(path))[0].decode())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, and a Windows "
            "path in 'single quotes'."
        ) from None


def read_stored(path: Path, format_name: str, newest_version: int) -> dict[str, Any]:
    """A JSON file in one of pygmh's own stored formats."""
    require_file(path)
    limits.enforce(path.stat().st_size, limits.RECORD_BYTES, f"{path} has too many bytes", "")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Restore it.") from None
    if not isinstance(content, dict) or content.get("format") != format_name:
        raise InputError(f"{path} is not a {format_name} file.")
    if isinstance(version := content.get("version"), int) and version > newest_version:
        raise InputError(
            f"{path} has format version {version}, from a newer pygmh. This one reads up to "
            f"version {newest_version}. Upgrade pygmh."
        )
    return content
