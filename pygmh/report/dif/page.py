"""The page for a fairness committee."""

from typing import TYPE_CHECKING

from pygmh._base.limits import PRIVATE_GROUP
from pygmh.report.dif import followup, svg, tables, terminal, wording
from pygmh.report.dif.sections import pooled_sections, sections_of
from pygmh.report.pages import render

if TYPE_CHECKING:
    from pygmh.runs.run import Run


_FEW_SECTIONS = 6
"""With more, the summary leaves each comparison's details to its own section."""
MOST_PLAIN_ROWS = 3_000
"""With more, the page's script draws the long tables and the flagged items' plots too."""


def dif_report(run: "Run") -> str:
    sections = sections_of(run)
    pools = pooled_sections(run, sections)
    rows = [row for section in sections for row in section.rows]
    return render(
        "dif.html",
        title=run.title,
        run=run,
        sections=sections,
        pools=pools,
        headline=terminal.headline(run),
        about_the_count=terminal.about_the_count(run),
        is_short=len(sections) <= _FEW_SECTIONS,
        is_huge=len(rows) > MOST_PLAIN_ROWS,
        rows=rows,
        not_analysed=terminal.not_analysed(run),
        private_group=PRIVATE_GROUP,
        marks_explained=wording.marks_explained,
        report_tables=tables,
        followup=followup,
        wording=wording,
        svg=svg,
    )
