"""A run's options as a record keeps them, apart from the live classes and their defaults.

A default here says what a record means if it lacks the key, and so never changes. A new option
takes one line, whose default is how pygmh behaved before the option existed.
"""

from typing import Literal

from pydantic import Field

from pygmh._base.schema import Schema

Texts = tuple[str, ...]


class RecordedSettings(Schema):
    preset: Literal["naep"] | None = None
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
