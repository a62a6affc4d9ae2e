"""What every kind of record says of the files that were read and the software that read them."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from pygmh import __version__
from pygmh._base.schema import Schema
from pygmh.io.files import require_file, require_input, sha256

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
