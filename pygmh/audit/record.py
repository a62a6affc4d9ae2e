"""The run record, of format version 2 or 3. `docs/record-format.md` describes it.

Every later release must open what this writes. A new key needs a default that means what its
absence meant; any other change needs a new version and a migration.
"""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from pygmh._base.schema import Schema
from pygmh.audit.design import RecordedDesign
from pygmh.audit.inputs import VERSION, FileName, InputFile
from pygmh.audit.key_digest import KeyDigest
from pygmh.audit.options import RecordedGroups, RecordedSettings, RecordedSource

FORMAT = "pygmh-run-record"


class LeftOut(Schema):
    reason: str
    people: int
    focal: str | None


class Skipped(Schema):
    """A planned comparison that could not be made."""

    form: str | None
    scale: str | None = None
    group: str
    reference: str | None = None
    focal: str | None = None
    """The focal groups concerned, with commas between them, if the comparison names any."""
    reason: str


class RecordedComparison(Schema):
    focal: str
    outcome: Literal["converged", "empty", "cycle", "limit"]
    non_anchors: list[list[int]] = Field(min_length=1)
    """For each pass, the numbers (from 1) of the items that are not anchors."""
    stores_every_pass: bool = True
    """If not, only the first and the last pass have stored tables."""
    withheld_means: tuple[tuple[int, ...], tuple[int, ...]] = ((), ())
    """For each group, the numbers of the items whose mean is withheld for privacy."""


class RecordedAnalysis(Schema):
    _version: int = PrivateAttr(VERSION)

    form: str | None
    scale: str | None = None
    data: InputFile | None
    source: RecordedSource | None
    source_is_assumed: bool = False
    """Whether the caller read the file, and may have analysed something derived from it."""
    groups: RecordedGroups
    matches_externally: bool
    key_digest: KeyDigest | None
    has_scoring: bool = False
    """Whether scoring rules gave the scores. The `key_digest` is then theirs."""
    declared: list[int] = Field(default_factory=list)
    """The numbers of the items whose scores the user declared, so that none counts as rare."""
    settings: RecordedSettings
    design: RecordedDesign | None = None
    people: int
    left_out: list[LeftOut]
    set_aside: dict[str, int] = Field(default_factory=dict)
    """The file's rows that were not read as people or responses, by reason. Version 3 has it."""
    items: list[str] = Field(min_length=1)
    lowest: float = 0
    step: float = 1
    """The tables count codes from 0 up, and a code stands for the score `lowest + step * code`."""
    withheld: list[int] = Field(default_factory=list)
    """The numbers of the items whose scores looked wrong, and which therefore have no class."""
    comparisons: list[RecordedComparison] = Field(min_length=1)

    @property
    def version(self) -> int:
        """The format that it was written in, which decides the rules that no setting names."""
        return self._version

    @model_validator(mode="after")
    def _names_its_own_items(self) -> Self:
        passes = (numbers for each in self.comparisons for numbers in each.non_anchors)
        lists = (*passes, self.withheld, self.declared)
        if any(not 1 <= number <= len(self.items) for each in lists for number in each):
            raise ValueError(
                f"non_anchors, withheld and declared must be item numbers from 1 to "
                f"{len(self.items)}."
            )
        return self


class Record(Schema):
    format: Literal["pygmh-run-record"]
    version: Literal[2, 3]
    created: datetime
    title: str
    software: dict[str, str]
    inputs: list[InputFile]
    outputs: dict[FileName, str]
    """The SHA-256 of each other file of the run."""
    analyses: list[RecordedAnalysis] = Field(min_length=1)
    skipped: list[Skipped]

    def model_post_init(self, context: Any, /) -> None:
        for analysis in self.analyses:
            analysis._version = self.version
