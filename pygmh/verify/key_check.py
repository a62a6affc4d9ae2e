"""Whether a key or a scoring file that is offered is the one that a run used."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pygmh._base.answers import answer_form
from pygmh._base.errors import InputError
from pygmh.audit.migration import MigratedAnalysis
from pygmh.audit.record import Record, RecordedAnalysis
from pygmh.dif.input.keys import key_by_name
from pygmh.dif.input.rules import ScoringRules
from pygmh.io.files import require_file
from pygmh.io.keys import key_file, read_key, read_scoring
from pygmh.verify.verdict import Verification

Key: TypeAlias = Mapping[str, str]
"""Each item's right answers, as they were written, or its scoring rules as JSON."""

_LARGEST_KEY_FILE = 5_000_000


def has_key(analysis: RecordedAnalysis) -> bool:
    return analysis.key_digest is not None or recorded_key(analysis) is not None


def recorded_key(analysis: RecordedAnalysis) -> Key | None:
    return analysis.key if isinstance(analysis, MigratedAnalysis) else None


def as_offered(key: Any) -> Any:
    """A key's file as a path that exists, and any other key as it is."""
    path = key_file(key, Path()) if isinstance(key, str) else key
    if isinstance(path, os.PathLike):
        require_file(Path(path))
        return Path(path)
    return key


def key_files(record: Record, paths: Sequence[Path]) -> list[Path]:
    """The paths that have the name of a key of the run, or else can be read as one."""
    keyed = [analysis for analysis in record.analyses if has_key(analysis)]

    def reads_as_key(path: Path) -> bool:
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_KEY_FILE
        return is_small and any(_read(path, analysis) for analysis in keyed)

    def is_key(path: Path) -> bool:
        # One file may have several roles, as an item bank has, and two files may have one name.
        roles = {file.role for file in record.inputs if file.name == path.name}
        return roles == {"key"} or (("key" in roles or not roles) and reads_as_key(path))

    return list(filter(is_key, paths))


def check_keys(verdict: Verification, record: Record, offered: Sequence[Any]) -> list[Key | None]:
    """Each analysis's key, if it is among the files and other keys that are offered."""
    keys = [recorded_key(analysis) for analysis in record.analyses]
    for given in offered:
        is_used = False
        for position, analysis in enumerate(record.analyses):
            key = _read(given, analysis) if has_key(analysis) else None
            if key is not None and _is_key_of(analysis, key):
                keys[position], is_used = keys[position] or key, True
        # A key that was given as text must not be printed.
        name = given.name if isinstance(given, Path) else "the key that was given"
        kind = "scoring" if any(each.has_scoring for each in record.analyses) else "key"
        problems = [] if is_used else [f"{name} is not the {kind} that the run used"]
        verdict.check(f"the answers in {name}", problems)
    return keys


def _read(given: Any, analysis: RecordedAnalysis) -> Key | None:
    items, encoding = analysis.items, analysis.source.encoding if analysis.source else None
    try:
        if analysis.has_scoring:
            rules = read_scoring(given, encoding) if isinstance(given, Path) else given
            return ScoringRules.of(rules).as_text(items)
        if isinstance(given, Path):
            given = read_key(given.name, given.parent, items, encoding)
        elif isinstance(given, str):
            given = read_key(given, Path(), items)
        return key_by_name(given, items)
    except InputError:
        return None


def _is_key_of(analysis: RecordedAnalysis, key: Key) -> bool:
    if analysis.key_digest is not None:
        return analysis.key_digest.is_of(key, analysis.items)
    recorded = recorded_key(analysis) or {}
    return all(
        answer_form(key.get(x, "")) == answer_form(recorded.get(x, "")) for x in analysis.items
    )
