"""Bytes become UTF-8 text, or a refusal that asks for their encoding."""

import codecs
import functools
import io

from pygmh._base.errors import InputError

WINDOWS_1252 = "cp1252"

_BYTES_AT_ONCE = 1 << 20
_UNICODE = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_NAME_THE_ENCODING = (
    "Name it with encoding (--encoding): windows-1252 for Western European languages, "
    "windows-1250 for Central European ones, windows-1251 for Cyrillic, cp932 for Japanese, "
    "gbk or big5 for Chinese, cp949 for Korean, mac-roman from an old Mac."
)


def as_utf8(
    content: bytes, file: str, encoding: str | None = None, likely: str | None = None
) -> tuple[bytes, str]:
    """Text as UTF-8, and the encoding that it had. No character is ever substituted.

    Without `encoding`, the text is Unicode, or else in the `likely` encoding or Windows-1252.
    """
    found = None
    if encoding is None:  # Behind this mark, chardet would hold the whole text twice more.
        content = content.removeprefix(codecs.BOM_UTF8)
    if encoding is None and (not content.isascii() or b"\0" in content):
        found = _unicode_encoding(content)
        encoding = found or likely or WINDOWS_1252
    # chardet has checked all of a UTF-8 text but a last character that is cut short.
    if encoding is not None and not (found == "utf-8" and content[-1:].isascii()):
        content = _transcoded(content, encoding, file)
    if (place := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, place) + 1
        raise InputError(
            f"{file}, with a zero byte on line {line}, is not a text file. If it is a workbook or "
            "a statistical package's file, give it its usual extension; otherwise save it as CSV."
        )
    return content.removeprefix(codecs.BOM_UTF8), codecs.lookup(encoding or "utf-8").name


def _unicode_encoding(content: bytes) -> str | None:
    from chardet import detect

    found = detect(
        content,
        max_bytes=len(content),
        include_encodings=[*_UNICODE, WINDOWS_1252],
        compat_names=False,
    )["encoding"]
    return found if found in _UNICODE else None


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
            f"Line {line} of {file} is not {encoding} text, so the file has another encoding. "
            f"{_NAME_THE_ENCODING} If its parts differ in encoding, save them all in one."
        ) from None
    return done.getvalue()


def unknown_encoding(file: str) -> InputError:
    return InputError(f"The encoding of the text in {file} is unclear. {_NAME_THE_ENCODING}")
