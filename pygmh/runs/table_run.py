"""One run of `pygmh table`: a file, the options, and the summary that they give."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pygmh._base.errors import InputError, noting
from pygmh._base.labels import spelling
from pygmh._base.schema import Schema, option
from pygmh.io.item_spec import split_list
from pygmh.io.table_file import TableFile, TableSource, read_table_file
from pygmh.tables.contrasts import Scores
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.summary import TableSummary, summarize_table

_SCORES = "rank, ridit, modridit, logrank, logrank_ties, numbers (0,1,5) or labels (low=0,high=5)."


class TableSettings(Schema):
    """The options of `summarize_table`, as the command takes them."""

    row_scores: str | None = option(None, _SCORES, "SCORES")
    column_scores: str | None = option(None, "The same for the columns.", "SCORES")
    confidence_level: float | None = option(None, "Of every interval, if not 0.95.", "LEVEL")
    intervals: tuple[str, ...] = option(
        (), "More for the risk difference: binomial, newcombe, klingenberg, summary_score.", "NAMES"
    )
    margin: float | None = option(
        None, "Test the risk difference against this signed proportion, such as -0.1.", "NUMBER"
    )
    alternative: str | None = option(None, "For that test: two-sided, less or greater.", "SIDE")
    exact: bool = option(False, "Add the exact test of a 2 x 2 table.", "")
    zelen: bool = option(False, "Add Zelen's exact test of equal odds ratios.", "")
    resamples: int | None = option(None, "Add Monte Carlo p-values from this many tables.", "N")
    seed: int | None = option(None, "The seed of those tables, if not 0.", "N")
    zero_correction: float = option(0, "For logit estimates with a zero cell. SAS adds 0.5.", "N")


@dataclass(frozen=True, eq=False)
class TableRun:
    path: Path
    file: TableFile
    settings: TableSettings
    keywords: dict[str, Any]
    """The settings as `summarize_table` took them."""
    tables: dict[str, LabelledTable]
    summary: TableSummary


def run_table(path: Path, source: TableSource, settings: TableSettings) -> TableRun:
    file = read_table_file(path, source)
    keywords: dict[str, Any] = settings.model_dump()
    with noting(file.notices):
        keywords |= {
            "row_scores": _scores(settings.row_scores, file, source.rows),
            "column_scores": _scores(settings.column_scores, file, source.columns),
            "intervals": [name for names in settings.intervals for name in split_list(names)],
        }
        tables = file.tables()
    return TableRun(path, file, settings, keywords, tables, summarize_table(tables, **keywords))


def _scores(given: str | None, file: TableFile, column: str) -> Scores:
    if given is None or not {",", "="} & set(given):
        return given
    entries = [entry.rpartition("=") for entry in split_list(given)]
    labels = [spelling(file.named(column, label)) for label, _, _ in entries]
    try:
        scores = [float(score) for _, _, score in entries]
    except ValueError:
        raise InputError(f"Scores cannot be {given!r}. Give {_SCORES}") from None
    if not any(labels):
        return scores
    if not all(labels) or len(set(labels)) < len(labels):
        raise InputError(f"The scores {given!r} must name each level once, as in low=0,high=5.")
    return dict(zip(labels, scores, strict=True))
