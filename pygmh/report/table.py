"""The short report of `pygmh table --out`."""

from typing import TYPE_CHECKING

from markupsafe import Markup

from pygmh.report.figures import Plot
from pygmh.report.forest import plot_forest
from pygmh.report.pages import render
from pygmh.tables.analysis import Analysis
from pygmh.tables.estimate import Estimate
from pygmh.tables.estimators import common_risk_difference
from pygmh.tables.summary import TableSummary
from pygmh.tables.summary_text import as_html, estimate_by_stratum, sections

if TYPE_CHECKING:
    from pygmh.audit.table_record import TableRecord


_MOST_PLOTS = 24


def table_report(summary: TableSummary, record: "TableRecord", steps: str = "") -> str:
    options = record.source.model_dump(exclude_defaults=True) | record.settings.given()
    analyses = summary.analyses
    parts = [Markup(as_html([section])) for section in sections(analyses, "strata.csv")]
    # The analyses' own sections come last, after the main results.
    plotted = [
        (position, analysis, estimate)
        for position, analysis in enumerate(analyses, start=len(parts) - len(analyses))
        if (estimate := estimate_by_stratum(analysis)) is not None
    ]
    return render(
        "table.html",
        title=record.title,
        record=record,
        parts=parts,
        plots={position: _forest(each, x) for position, each, x in plotted[:_MOST_PLOTS]},
        not_plotted=len(plotted[_MOST_PLOTS:]),
        steps=Markup(steps),
        options={name: _words(value) for name, value in options.items()},
    )


def _forest(analysis: Analysis, estimate: Estimate) -> Plot:
    """With the interval of the main result."""
    settings, method = analysis.settings, "wald"
    if estimate.measure == "risk_difference":
        method = (*settings.intervals, "mn")[0]
    if method == "summary_score":
        estimate, method = common_risk_difference(analysis.table, method=method), "wald"
    return plot_forest(estimate, confidence_level=settings.confidence_level, method=method)


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{label}={score:g}" for label, score in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    return "yes" if value is True else str(value)
