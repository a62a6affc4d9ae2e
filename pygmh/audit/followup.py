"""`followup.json`: the facts and counts behind a run's further tables.

Every later release must open what this describes: add optional fields, or a version.
"""

from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from pygmh._base.schema import Schema
from pygmh.audit.manifest import FOLLOWUP, VERSION
from pygmh.audit.record import RecordedSettings
from pygmh.audit.review import Decision
from pygmh.io.files import read_stored

FOLLOWUP_FORMAT = "pygmh-followup"

Counts = list[tuple[list[NonNegativeInt], list[NonNegativeInt]]]
"""Indexed `[stratum][group][column]`."""


class StoredMoments(NamedTuple):
    people: PositiveInt
    weight: NonNegativeFloat
    mean: float
    variance: NonNegativeFloat
    """Divided by `weight`."""


class StoredBundle(Schema):
    name: str
    table: Counts
    """The columns are the sums of the items' codes, from 0."""
    totals: tuple[list[NonNegativeInt], list[NonNegativeInt]]


class StoredOptions(Schema):
    item: PositiveInt
    options: list[str] = Field(min_length=1)
    is_key: list[bool]
    table: Counts = Field(min_length=1)
    is_withheld: tuple[bool, bool] = (False, False)
    """For each group, whether all its counts are withheld for privacy."""

    @model_validator(mode="after")
    def _has_a_column_for_each_option(self) -> Self:
        widths = {len(self.is_key), *(len(row) for stratum in self.table for row in stratum)}
        if widths != {len(self.options)}:
            raise ValueError("is_key and the table must have an entry for each option.")
        return self


class StoredCounts(Schema):
    """One comparison's."""

    with_flagged: tuple[StoredMoments, StoredMoments] | None
    without_flagged: tuple[StoredMoments, StoredMoments] | None
    bundles: list[StoredBundle]
    options: list[StoredOptions]


class StoredPool(Schema):
    analyses: list[PositiveInt] = Field(min_length=1)
    settings: RecordedSettings


class StoredFacts(Schema):
    names: list[str]
    rows: list[tuple[str, str, list[str]]]
    """The form, which is empty for every form, the item, and its facts."""


class EarlierResult(NamedTuple):
    form: str
    scale: str
    item: str
    group: str
    reference: str
    focal: str
    dif_class: str
    delta: str
    """As text, since JSON has no infinite or undefined number."""
    n_matched: int
    inconclusive: bool = False


class StoredPrevious(Schema):
    title: str
    created: datetime
    rows: list[EarlierResult]
    absent_flags: list[EarlierResult] = Field(default_factory=list)
    """The open flags on which this run has no result. The next run takes them up."""
    decisions: list[Decision] = Field(default_factory=list)
    """The committee's latest on each item and comparison. The next run takes these up too."""


class StoredFollowup(Schema):
    format: Literal["pygmh-followup"]
    version: Literal[2, 3]
    notices: list[str]
    facts: StoredFacts | None
    bundled_by: str | None
    previous: StoredPrevious | None
    pools: list[StoredPool]
    counts: list[list[StoredCounts]]
    """For each analysis and comparison. An analysis that `write_run` wrote has none."""


def read_followup(folder: Path, name: str = FOLLOWUP) -> StoredFollowup:
    return StoredFollowup.checked(read_stored(folder / name, FOLLOWUP_FORMAT, VERSION), name)
