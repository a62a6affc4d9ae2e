"""A review's folder: a committee's decisions, and the copies that bind them to one run.

Every later release must open what this describes: add optional fields, or a version.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Final, Literal, NamedTuple

from pygmh._base.errors import InputError
from pygmh._base.schema import Schema
from pygmh.audit.manifest import (
    FOLLOWUP,
    POOLED,
    RECORD,
    RESULTS,
    VERSION,
    FileName,
    InputFile,
    RunFolder,
)
from pygmh.io.files import read_stored
from pygmh.io.write import csv_lines, without_apostrophe

FORMAT: Final = "pygmh-review-record"
DECISIONS = "decisions.csv"
MINUTES = "minutes.html"
RUN_RECORD = "run_record.json"
"""A copy of the run's record. That holds the hash of each of the run's files, so its own hash
stands for the whole run."""
COPIED = (RESULTS, POOLED, FOLLOWUP)
"""The run's other files that a review keeps, so that it can stand in for the run next year."""

REVIEW_FOLDER = RunFolder(
    for_sharing=[MINUTES, DECISIONS, RESULTS, POOLED],
    private=[RUN_RECORD, FOLLOWUP],
    private_contents="small counts or what is known of the key",
)

CHOICES = {"keep": "kept", "revise": "sent for revision", "remove": "removed", "defer": "deferred"}
"""Each decision, and how a later year speaks of it."""
PLACE = ("form", "scale", "item", "group", "reference", "focal")
ENTRIES = ("decision", "reason", "reviewer", "date")
"""The columns that the committee fills in."""
ROW_ID = "row_id"
PREVIOUS_DECISION = "previous_decision"


class ReviewRecord(Schema):
    format: Literal["pygmh-review-record"]
    version: Literal[3]
    created: datetime
    software: dict[str, str]
    sheet: InputFile
    outputs: dict[FileName, str]
    """The SHA-256 of each other file of the review."""


def read_review_record(folder: Path) -> ReviewRecord:
    path = folder / RECORD
    return ReviewRecord.checked(read_stored(path, FORMAT, VERSION), str(path))


def stored_rows(path: Path) -> list[dict[str, str]]:
    """The rows of a CSV file that pygmh wrote, with users' text as they gave it."""
    headings, *lines = [list(map(without_apostrophe, line)) for line in csv_lines(path)] or [[]]
    if any(len(line) != len(headings) for line in lines):
        raise InputError(f"{path.name} has a row that does not fit its columns.")
    return [dict(zip(headings, line, strict=True)) for line in lines]


class Decision(NamedTuple):
    """What later runs keep of a decision. The reviewer's name is not among it."""

    form: str
    scale: str
    item: str
    group: str
    reference: str
    focal: str
    decision: Literal["keep", "revise", "remove", "defer"]
    reason: str
    year: str

    @property
    def subject(self) -> tuple[str, str, frozenset[str]]:
        """The item and the comparison, whichever group is the reference."""
        return self.item, self.group, frozenset((self.reference, self.focal))


def read_decisions(path: Path) -> list[Decision]:
    rows = stored_rows(path)
    if any(row.get("decision") not in CHOICES for row in rows):
        raise InputError(f"{path} has a row without a valid decision. Restore the original file.")
    return [Decision._make(row.get(name, "") for name in Decision._fields) for row in rows]


def decisions_in_force(new: Collection[Decision], older: Iterable[Decision]) -> list[Decision]:
    """A decision stands, from year to year, until its item and comparison are settled again.

    To defer settles nothing, so it replaces only an older deferral.
    """
    reviewed = {each.subject for each in new}
    settled = {each.subject for each in new if each.decision != "defer"}
    standing = (
        x for x in older if x.subject not in (reviewed if x.decision == "defer" else settled)
    )
    return [*new, *standing]


def previous_decision(row: Mapping[Any, Any], decisions: Iterable[Decision]) -> str:
    """What was last decided about a row's item and comparison: "kept in 2026, because ...".

    Where its forms or scales were judged differently, each is named, so that none is hidden.
    """
    subject = row["item"], row["group"], frozenset((row["reference"], row["focal"]))
    found = [each for each in decisions if each.item == row["item"] and each.subject == subject]
    sentences = list(map(_in_words, found))
    places = [", ".join(filter(None, [each.form, each.scale])) for each in found]
    if len(set(sentences)) <= 1 or len(set(places)) == 1:
        return "; ".join(dict.fromkeys(sentences))
    return "; ".join(f"on {x}: {y}" if x else y for x, y in zip(places, sentences, strict=True))


def _in_words(decision: Decision) -> str:
    when = decision.year and f" in {decision.year}"
    why = decision.reason and f', because "{decision.reason}"'
    return f"{CHOICES[decision.decision]}{when}{why}"
