"""The record of a DIF run, of format version 2 or 3. `docs/record-format.md` describes it.

Twenty answers of four options have 10¹² keys, whose plain SHA-256 a graphics card tries in minutes.

A default here says what a record means if it lacks the key, and so never changes. A new option
takes one line, whose default is how pygmh behaved before the option existed.

Every later release must open what this writes. A new key needs a default that means what its
absence meant; any other change needs a new version and a migration.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from pygmh._base.schema import Schema
from pygmh.audit.design import RecordedDesign
from pygmh.audit.manifest import VERSION, FileName, InputFile


def new_salt() -> str:
    return secrets.token_hex(16)


class KeyDigest(Schema):
    salt: str = Field(pattern="^[0-9a-f]{32}$")
    scrypt: str

    @classmethod
    def of(cls, key: Mapping[str, str], items: Sequence[str], salt: str) -> Self:
        """It covers the answers to these items, whatever layout they came in."""
        answers = [key.get(item, "") for item in items]
        return cls(salt=salt, scrypt=_scrypt(json.dumps(answers, separators=(",", ":")), salt))

    def is_of(self, key: Mapping[str, str], items: Sequence[str]) -> bool:
        return self == self.of(key, items, self.salt)


@lru_cache(maxsize=1024)  # A form's comparisons share one key.
def _scrypt(text: str, salt: str) -> str:
    return hashlib.scrypt(text.encode(), salt=bytes.fromhex(salt), n=2**14, r=8, p=1).hex()


Texts = tuple[str, ...]


class RecordedRule(Schema):
    measure: Literal["delta", "smd", "effect_size", "smd_over_range"]
    b: float
    c: float
    b_for_focal: float | None
    c_for_focal: float | None
    at_threshold: Literal["higher", "lower"]
    test: Literal["corrected", "uncorrected", "none"]
    c_test: Literal["one_sided", "two_sided", "none"]
    counts_unmatched: bool


class RecordedSettings(Schema):
    preset: Literal["naep", "difr", "jmetrik"] | None = None
    purification: Literal["none", "two-stage", "iterative", "stepwise", "median"] = "stepwise"
    purify_on: Literal["significance", "class_c"] = "significance"
    missing: Literal["separate", "zero", "prorate", "bank", "timed"] = "separate"
    missing_codes: Texts = ()
    omitted: Texts = ()
    not_reached: Texts = ()
    max_score: int | None = None
    anchor: Texts | None = None
    match_levels: int | None = Field(20, ge=2)
    thick: int | None = Field(None, ge=1)
    alpha: float = Field(0.05, gt=0, lt=0.5)
    min_group_size: int = 50
    delta_thresholds: tuple[float, float] = (1.0, 1.5)
    effect_size_thresholds: tuple[float, float] = (0.17, 0.25)
    field_test: Texts | None = None
    match_codes: Texts = ()
    min_focal_size: int | None = None
    min_total_size: int = 0
    min_score: int | None = None
    recode: dict[str, dict[str, float | None]] | None = None
    reverse: Texts | None = None
    as_is: Texts | None = None
    class_rule: RecordedRule | None = None
    polytomous_class_rule: RecordedRule | None = None
    """Where one is absent, the rule is that of ETS or NAEP, with the thresholds above."""
    field_test_matching: Literal["with_item", "operational"] = "with_item"
    review: Literal["B", "C"] = "B"
    wording: Literal["test", "questionnaire"] = "test"


class RecordedSource(Schema):
    file: str
    items: Texts
    sheet: str | None = None
    fields: str | None = None
    split: str | None = None
    long: tuple[str, str, str] | None = None
    key: str | None = None
    """The name of the key's file. A key that was given in any other way is not kept."""
    scoring: str | None = None
    match: str | None = None
    by: str | None = None
    member: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    names: str | None = None
    drop_lines: str | None = None
    keep_lines: str | None = None
    field_unit: str | None = None
    answer_width: int | None = None
    where: Texts = ()
    id: str = "none"
    """The column in which no person was repeated, whether or not the user named it."""
    weight: str | None = None
    replicates: Texts | None = None
    replicate_method: str | None = None
    fay: float | None = None
    zone: str | None = None
    half: str | None = None
    psu: str | None = None
    design_strata: str | None = None


class RecordedGroups(Schema):
    group: str
    reference: str
    focal: Texts | None = None
    labels: dict[str, str] = Field(default_factory=dict)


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
    group_sizes: tuple[int, int] | None = None
    """The people of each group who have a score. Version 3 has it."""
    focal_weight: float | None = None
    """That of the focal group's people. Without a sampling design, each weighs 1."""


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
    design_dfs: dict[int, int] = Field(default_factory=dict)
    """By comparison, with 0 for all groups. One that is absent has the whole design's."""
    people: int
    left_out: list[LeftOut]
    set_aside: dict[str, int] = Field(default_factory=dict)
    """The file's rows that were not read as people or responses, by reason. Version 3 has it."""
    items: list[str] = Field(min_length=1)
    statistics: Texts = ("association",)
    """Those that were computed beside the class. So a new column needs no new version."""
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
