"""The page for a fairness committee."""

from collections.abc import Mapping

from pygmh._base.limits import PRIVATE_GROUP
from pygmh.audit import manifest
from pygmh.audit.record import Record
from pygmh.dif import sentences
from pygmh.dif.columns import COLUMNS
from pygmh.report.dif import svg, tables, wording
from pygmh.report.dif.methods import methods_of
from pygmh.report.dif.sections import form_sections, pooled_sections, weaknesses
from pygmh.report.dif.stored import StoredRun
from pygmh.report.pages import Footnotes, render

MOST_PLAIN_ROWS = 3_000
"""With more, the page's script draws the long tables and the cards' plots too."""


def dif_report(record: Record, files: Mapping[str, bytes]) -> bytes:
    """The same record and files always give the same page. `stored.FILES` names those it reads."""
    run = StoredRun(record, files)
    forms = form_sections(run)
    pools = pooled_sections(run, forms)
    on_forms, pooled = ([section.verdicts for section in each] for each in (forms, pools))
    rows = run.tables[manifest.RESULTS] + run.tables[manifest.POOLED]
    page = render(
        "dif.html",
        title=record.title,
        record=record,
        run=run,
        forms=forms,
        pools=pools,
        reviewed=pools or forms,
        headline=wording.headline(on_forms, pooled, len(record.skipped)),
        about_the_headline=wording.explain_headline(on_forms, pooled, run.followup.previous),
        methods=methods_of(run),
        gaps=run.tables[manifest.GAPS],
        shows_the_key=bool(run.tables[manifest.DISTRACTORS]),
        marks=sentences.explain_marks(rows),
        is_test=all(section.settings.wording == "test" for section in forms),
        is_huge=len(rows) > MOST_PLAIN_ROWS,
        footnotes=Footnotes(),
        declared=COLUMNS,
        private_group=PRIVATE_GROUP,
        weaknesses=weaknesses,
        sentences=sentences,
        svg=svg,
        tables=tables,
        wording=wording,
    )
    return page.encode()
