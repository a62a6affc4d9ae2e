"""The record of `pygmh table --out`, of format version 2 or 3. `docs/trial.md` describes it.

Every later release must open what this writes. A record that lacks an option means its default, so
a new option's default must be how pygmh behaved before the option existed.
"""

from datetime import datetime
from pathlib import Path
from typing import Final, Literal, Self

import pandas as pd
from pydantic import Field, model_validator

from pygmh._base.schema import Schema
from pygmh.audit.design import UNITS, WEIGHTS, RecordedDesign
from pygmh.audit.manifest import (
    RECORD,
    REPORT,
    RESULTS,
    SCRIPT,
    VERSION,
    FileName,
    InputFile,
    RunFolder,
)
from pygmh.io.files import read_stored
from pygmh.io.table_file import TableSource
from pygmh.io.write import to_csv
from pygmh.tables.analysis import TableSettings

FORMAT: Final = "pygmh-table-record"
STRATA = "strata.csv"
COUNTS = "counts.csv"
LEVELS = "levels.csv"
SETTINGS = "settings.csv"
DESIGN_FILES = [UNITS, WEIGHTS]
"""Only with a sampling design."""
FOLDER = RunFolder(
    for_sharing=[RESULTS, STRATA, REPORT],
    # With a continuous response or thin strata, these give away single people's values.
    private=[*DESIGN_FILES, COUNTS, LEVELS, RECORD],
    other=[SETTINGS, SCRIPT],
    private_contents="each cell",
)
INSTALLED_SCRIPT = "reproduce_table.R"

Texts = tuple[str, ...]
ScoreKind = Literal["rank", "ridit", "modridit", "logrank", "logrank_ties"]
GivenScores = ScoreKind | list[float] | dict[str, float] | None


class RecordedTableSettings(TableSettings):
    row_scores: GivenScores = None
    column_scores: GivenScores = None


class RecordedAxis(Schema):
    name: str
    levels: Texts = Field(min_length=1)
    scores: tuple[float, ...] | None = None
    """The default scores, or None where the levels have no order."""

    @model_validator(mode="after")
    def _scores_each_level(self) -> Self:
        if self.scores is not None and len(self.scores) != len(self.levels):
            raise ValueError("scores must have one number for each level.")
        return self

    def fixed_scores(self, given: GivenScores) -> list[float] | None:
        """The user's numbers for these levels, or else the default ones."""
        if isinstance(given, dict):
            return [given[level] for level in self.levels]
        if self.scores is None:
            return None
        return given if isinstance(given, list) else list(self.scores)


class RecordedTable(Schema):
    by: str
    rows: RecordedAxis
    columns: RecordedAxis
    strata: RecordedAxis
    needs_event: bool
    needs_treatment: bool = False
    """Version 2 took rows of 0/1 or no/yes in their sorted order."""
    control: int | None = Field(ge=1)
    """Among more than two rows, the number (from 1) of the control."""
    left_out: dict[str, float]


class TableRecord(Schema):
    format: Literal["pygmh-table-record"]
    version: Literal[2, 3]
    created: datetime
    title: str
    software: dict[str, str]
    data: InputFile
    outputs: dict[FileName, str]
    """The SHA-256 of each other file of the run."""
    source: TableSource
    settings: RecordedTableSettings
    design: RecordedDesign | None = None
    notices: Texts
    set_aside: dict[str, int] = Field(default_factory=dict)
    """The file's rows that were not read as data, by reason. Version 2 has them only in notices."""
    tables: list[RecordedTable] = Field(min_length=1)

    def files_for_r(self) -> dict[str, bytes]:
        """What the script needs of this record, since base R reads no JSON."""
        given = {"row": self.settings.row_scores, "column": self.settings.column_scores}
        shared = self.settings.model_dump(include={"confidence_level", "margin", "alternative"})
        shared["zero_correction"] = self.settings.logit_correction
        if self.version > 2:
            shared |= self.settings.model_dump(include={"conventions", "rate_interval"})
        if self.design is not None:
            shared["weighted"] = True
        for side, scores in given.items():
            shared[f"{side}_scores"] = "given" if isinstance(scores, list | dict) else scores
        settings, levels = [], []
        for number, table in enumerate(self.tables, start=1):
            own = {"table": number, "needs_event": table.needs_event, "control": table.control}
            if self.version > 2:
                own["needs_treatment"] = table.needs_treatment
            settings.append(own | shared)
            for side, axis in (("row", table.rows), ("column", table.columns)):
                labelled = {"label": axis.levels, "score": axis.fixed_scores(given[side])}
                levels.append(
                    pd.DataFrame({"table": number, "side": side} | labelled, dtype=object)
                )
        return {
            SETTINGS: to_csv(pd.DataFrame(settings, dtype=object)).encode(),
            LEVELS: to_csv(pd.concat(levels, ignore_index=True)).encode(),
        }


def read_table_record(folder: Path) -> TableRecord:
    path = folder / RECORD
    return TableRecord.checked(read_stored(path, FORMAT, VERSION), str(path))
