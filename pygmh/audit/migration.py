"""A run record of any version, opened in today's form and with the meaning that it had."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from pygmh._base import limits
from pygmh.audit import version_1
from pygmh.audit.manifest import RECORD, VERSION
from pygmh.audit.record import FORMAT, Record, RecordedAnalysis
from pygmh.io.files import read_stored


class MigratedAnalysis(RecordedAnalysis):
    key_digest: None = None
    key: dict[str, str] | None
    """Version 1 kept the answers themselves."""


class MigratedRecord(Record):
    version: Literal[1]  # type: ignore[assignment]
    analyses: list[MigratedAnalysis] = Field(min_length=1)  # type: ignore[assignment]


def recorded_format(folder: Path) -> str | None:
    """The kind of run that a folder holds. What is wrong with a record is its reader's to say."""
    path = folder / RECORD
    if not path.is_file() or path.stat().st_size > limits.RECORD_BYTES:
        return None
    try:
        return str(json.loads(path.read_bytes())["format"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def read_record(folder: Path, name: str = RECORD) -> Record:
    path = folder / name
    content = read_stored(path, FORMAT, VERSION)
    if content.get("version") != 1:
        return Record.checked(content, str(path))
    # Each key that was added later has a default that says how version 1 behaved.
    old = version_1.Record.checked(content, str(path))
    return MigratedRecord.checked(old.model_dump(), str(path))
