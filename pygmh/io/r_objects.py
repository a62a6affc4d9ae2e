"""The objects in an R file, as rdata parses them.

rdata's own conversion drops the attributes that hold labels and missing values, and stops at any
function or model that lies beside the data. So only what is needed is converted, here.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from pygmh._base.errors import InputError
from pygmh.io.decoding import unknown_encoding
from pygmh.io.request import Request

_MARKED_AS_LATIN_1 = 1 << 2


@dataclass(frozen=True, eq=False)
class RObject:
    parsed: Any
    request: Request

    @classmethod
    def in_file(cls, path: Path, request: Request) -> Self:
        from rdata.parser import DEFAULT_ALTREP_MAP, parse_file

        # R 4.3 and later wrap a list as they do any other vector.
        compact = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # About an extension that does not fit the content.
                return cls(parse_file(path, altrep_constructor_dict=compact).object, request)
        except (KeyError, NotImplementedError, RecursionError, ValueError) as error:
            if (cause := _cause(error)) is None:
                raise
            raise InputError(f"{request.file} cannot be read. {cause}") from None

    @property
    def is_list(self) -> bool:
        return self.parsed.info.type.name in ("VEC", "LIST")

    @property
    def is_vector(self) -> bool:
        return self.parsed.info.type.name in ("LGL", "INT", "REAL", "STR")

    @cached_property
    def attributes(self) -> dict[str, Self]:
        return dict(self._pairs(self.parsed.attributes))

    def attribute(self, name: str) -> list[Any]:
        """The values of an attribute that is a vector, or none."""
        found = self.attributes.get(name)
        return found.values.tolist() if found and found.is_vector else []

    @cached_property
    def values(self) -> Any:
        """A vector as an array. NA is masked, NaN or None, according to the type."""
        if self.parsed.info.type.name != "STR":
            return self.parsed.value
        decode = cache(self._text)
        return np.array([decode(x.value, x.info.gp) for x in self.parsed.value], object)

    def elements(self) -> list[Self]:
        return [type(self)(each, self.request) for each in self.parsed.value]

    def members(self) -> list[tuple[str, Self]]:
        """The objects of a workspace, or the elements of a list with names."""
        if self.parsed.info.type.name == "LIST":
            return list(self._pairs(self.parsed))
        if self.is_list and (names := self.attribute("names")):
            return list(zip(map(str, names), self.elements(), strict=True))
        return []

    def _pairs(self, pair: Any) -> Iterator[tuple[str, Self]]:
        while pair is not None and pair.info.type.name == "LIST":
            tag, (value, pair) = pair.tag, pair.value
            if tag is not None:
                name = (tag.referenced_object or tag).value
                yield str(self._text(name.value, name.info.gp)), type(self)(value, self.request)

    def _text(self, content: bytes | None, flags: int) -> str | None:
        marked = "latin_1" if flags & _MARKED_AS_LATIN_1 else "utf_8"
        try:
            return (
                None if content is None else content.decode(self.request.reading.encoding or marked)
            )
        except UnicodeError:
            raise unknown_encoding(self.request.file) from None


def _cause(error: Exception) -> str | None:
    """Why rdata stopped, with the remedy. Any other error means that the file is damaged."""
    alone = "In R, save the data frame alone with saveRDS."
    if isinstance(error, RecursionError):
        return f"It holds too many objects, or objects that are nested too deeply. {alone}"
    if isinstance(error, KeyError):
        return (
            f"It holds vectors in a package's own form ({error.args[0].decode()}). In R, write "
            "the data frame as CSV or Parquet."
        )
    if "RObjectType.RAW" in str(error):
        return "It holds a raw vector. In R, save the data frame without it, with saveRDS."
    if "RObjectType" in str(error):
        return f"It holds R code, such as a function or a fitted model. {alone}"
    if "Unknown file format" in str(error):
        return (
            "It was not written by save or saveRDS, or is compressed with zstd. In R, save the "
            "data frame with saveRDS and its default compression."
        )
    return None
