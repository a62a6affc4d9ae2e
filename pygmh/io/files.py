"""Opening and hashing the files that users name."""

import codecs
import functools
import hashlib
import io
import itertools
import json
import math
import re
import sys
import tomllib
from pathlib import Path
from typing import Any, TextIO

from pygmh._base import limits
from pygmh._base.errors import InputError, suggestion

STANDARD_INPUT = Path("-")
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")
WINDOWS_1252 = "cp1252"

_BYTES_AT_ONCE = 1 << 20
_LINES_JUDGED = 1_000
_WIDE_UNICODE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Nearly any bytes are valid Windows-1252. Text that reads better in one of these is refused.
_RIVALS = ["cp932", "cp1251"]
# Their words have such bytes in a row. Without that test, sí or €5 would be taken for one.
_BEYOND_ASCII_TWICE = re.compile(rb"[\x80-\xff]{2}")
_NAME_THE_ENCODING = (
    "Name it with encoding (--encoding): windows-1252 for Western European languages, "
    "windows-1250 for Central European ones, windows-1251 for Cyrillic, cp932 for Japanese, "
    "gbk or big5 for Chinese, cp949 for Korean, mac-roman from an old Mac."
)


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
    return _drained(sys.stdin)


@functools.lru_cache(maxsize=1)
def _drained(stream: TextIO | None) -> bytes:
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


def as_utf8(
    content: bytes, file: str, encoding: str | None = None, likely: str | None = None
) -> tuple[bytes, str]:
    """Text as UTF-8, and the encoding that it had. No character is ever substituted.

    Without `encoding`, the text is Unicode, or else in the `likely` encoding. With neither,
    it must be Unicode or read best as Windows-1252.
    """
    if encoding is None and (not content.isascii() or _is_wide(content)):
        encoding = _encoding_of(content, file, likely)
    if encoding is not None:
        content = _transcoded(content, encoding, file)
    if (place := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, place) + 1
        raise _not_text(f"{file}, with a zero byte on line {line},")
    return content.removeprefix(codecs.BOM_UTF8), codecs.lookup(encoding or "utf-8").name


def _transcoded(content: bytes, encoding: str, file: str) -> bytes:
    """In blocks, since a whole file as a `str` can take four times its size."""
    blocks = iter(functools.partial(io.BytesIO(content).read, _BYTES_AT_ONCE), b"")
    done = io.BytesIO()
    try:
        done.writelines(text.encode() for text in codecs.iterdecode(blocks, encoding))
    except UnicodeError as error:
        failed = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = done.getvalue().count(b"\n") + failed.count(b"\n") + 1
        raise InputError(
            f"Line {line} of {file} is not {encoding} text. Give another encoding (--encoding), "
            "or, if parts of the file differ in encoding, save them all in one."
        ) from None
    return done.getvalue()


def _is_wide(content: bytes) -> bool:
    """In UTF-16, every separator and line end has a zero byte."""
    return content[:1000].count(0) > 1


def _encoding_of(content: bytes, file: str, likely: str | None) -> str:
    from charset_normalizer import from_bytes

    is_wide = _is_wide(content)
    allowed = _WIDE_UNICODE if is_wide else ["utf_8", likely or WINDOWS_1252]
    rivals = []
    if not (is_wide or likely):
        # The library samples its input and needs enough of it, so a few such lines are repeated.
        telling = itertools.cycle(line for line in io.BytesIO(content) if not line.isascii())
        content = b"".join(itertools.islice(telling, _LINES_JUDGED))
        rivals = _RIVALS if _BEYOND_ASCII_TWICE.search(content) else []
    matches = from_bytes(
        content, cp_isolation=allowed + rivals, threshold=math.inf, preemptive_behaviour=False
    )

    def merit(match: Any) -> tuple[float, ...]:
        """Other text is next to never valid UTF-8, and Japanese has characters of two bytes."""
        is_western = WINDOWS_1252 in match.could_be_from_charset
        return match.encoding == "utf_8", -match.chaos, match.multi_byte_usage, is_western

    best = matches.best() if is_wide else max(matches, key=merit, default=None)
    for encoding in best.could_be_from_charset if best else ():
        if likely or encoding in allowed:
            return codecs.lookup(encoding).name
    raise _not_text(file) if is_wide else unknown_encoding(file)


def _not_text(file: str) -> InputError:
    return InputError(
        f"{file} is not a text file. If it is a workbook or a statistical package's file, "
        "give it its usual extension; otherwise save it as CSV."
    )


def unknown_encoding(file: str) -> InputError:
    return InputError(f"The encoding of the text in {file} is unclear. {_NAME_THE_ENCODING}")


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
