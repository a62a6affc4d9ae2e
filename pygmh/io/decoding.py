"""Bytes become UTF-8 text, or a refusal that asks for their encoding."""

import codecs
import functools
import io
import itertools
import math
import re
from typing import Any

from pygmh._base.errors import InputError

WINDOWS_1252 = "cp1252"

_BYTES_AT_ONCE = 1 << 20
_LINES_JUDGED = 1_000
_BYTES_JUDGED = 20_000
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
        content = _telling_lines(content)
        rivals = _RIVALS if _BEYOND_ASCII_TWICE.search(content) else []
    matches = from_bytes(
        content,
        steps=1,
        chunk_size=_BYTES_JUDGED,
        cp_isolation=allowed + rivals,
        threshold=math.inf,
        preemptive_behaviour=False,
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


def _telling_lines(content: bytes) -> bytes:
    """Only these tell encodings apart. A few are repeated, since a short text is misjudged."""
    lines = io.TextIOWrapper(io.BytesIO(content), "latin-1")  # This knows every kind of line end.
    telling = itertools.islice((line for line in lines if not line.isascii()), _LINES_JUDGED)
    text = "".join(telling).encode("latin-1")
    return text * max(_BYTES_JUDGED // len(text), 1)


def _not_text(file: str) -> InputError:
    return InputError(
        f"{file} is not a text file. If it is a workbook or a statistical package's file, "
        "give it its usual extension; otherwise save it as CSV."
    )


def unknown_encoding(file: str) -> InputError:
    return InputError(f"The encoding of the text in {file} is unclear. {_NAME_THE_ENCODING}")
