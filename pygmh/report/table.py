"""The short report of `pygmh table --out`."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from pygmh.report.pages import render
from pygmh.tables.summary import TableSummary
from pygmh.tables.summary_text import as_html, sections

if TYPE_CHECKING:
    from pygmh.audit.table_record import TableRecord


def table_report(summary: TableSummary, record: "TableRecord", steps: str = "") -> str:
    options = record.source.model_dump(exclude_defaults=True)
    options |= record.settings.given()
    return render(
        "table.html",
        title=record.title,
        record=record,
        results=Markup(as_html(sections(summary.analyses))),
        steps=Markup(steps),
        options={name: _words(value) for name, value in options.items()},
    )


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{label}={score:g}" for label, score in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    return "yes" if value is True else str(value)
