"""Whether a data file gives the tables that a run stored."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.audit.record import RecordedAnalysis
from pygmh.dif.input.long import LongResponses
from pygmh.dif.input.rules import ScoringRules
from pygmh.dif.settings import Settings
from pygmh.runs.forms import Form, Groups, Source, read_form
from pygmh.verify.agreement import agrees
from pygmh.verify.followup.against_data import followup_problems
from pygmh.verify.followup.tables import Followup
from pygmh.verify.key_check import Key
from pygmh.verify.left_out import left_out_problems
from pygmh.verify.replay import StoredComparison, purification_problems
from pygmh.verify.second.decisions import WORKING_COLUMNS
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.scores import scored
from pygmh.verify.second.statistics import Row, Table
from pygmh.verify.version_2 import version_2_row_kinds
from pygmh.verify.weighted.comparison import WeightedComparison
from pygmh.verify.weighted.stored import DesignOfData


def read_again(path: Path, analysis: RecordedAnalysis, key: Key | None = None) -> Form:
    """The file as the run read it. Both implementations share the reader."""
    assert analysis.source is not None
    source = Source.checked(analysis.source.model_dump())
    # These decide which of the codes that a file declares missing the reader keeps.
    kept = analysis.settings.model_dump(include={"omitted", "not_reached", "recode"})
    codes = Settings.checked(kept)
    rules = version_2_row_kinds if analysis.version == 2 else None
    scoring = None
    if analysis.has_scoring and key is not None:
        scoring = ScoringRules({item: json.loads(key[item])[0] for item in analysis.items})
    form = read_form(
        path,
        source,
        [analysis.groups.group],
        codes,
        scoring,
        version=analysis.version,
        row_kinds=rules,
    )
    if form.items != analysis.items:
        raise InputError(f"{path.name} does not have the run's items in the run's order")
    if len(form.people) != analysis.people:
        raise InputError(
            f"{path.name} has {len(form.people):,} people, but the run had {analysis.people:,}"
        )
    return form


def data_problems(
    form: Form,
    key: Key | None,
    comparisons: Sequence[StoredComparison],
    followup: Followup | None,
) -> Iterator[str]:
    analysis, rules = comparisons[0].analysis, comparisons[0].rules
    group = form.group(Groups.checked(analysis.groups.model_dump()))
    design = DesignOfData(analysis.design, form.people) if analysis.design else None
    if design:
        group = group.astype(object).where(design.weight > 0)
    variables = {"group": group, "match": form.match, "by": form.by}
    people = pd.DataFrame(
        {k: v.astype(object).to_numpy() for k, v in variables.items() if v is not None}
    )
    items, lowest, step, declared = scored(_answers(form, analysis), people, key, rules)
    if analysis.version > 2 and declared != analysis.declared:
        yield f"the scores of the items numbered {declared} are declared, unlike the run's"
    if (lowest, step) != (analysis.lowest, analysis.step):
        yield f"the scores go from {lowest} in steps of {step}, unlike the run's"
    counts_rows = analysis.version > 2 and not analysis.source_is_assumed
    if counts_rows and form.set_aside != analysis.set_aside:
        yield f"the record sets aside the rows {analysis.set_aside}, and the file {form.set_aside}"
    for stored in comparisons:
        recount = Recount(items, people, stored.groups, stored.first_anchors, rules)
        if isinstance(stored, WeightedComparison):
            stored = replace(stored, data=design)
        problems = list(_changed_items(recount, stored)) or list(_table_problems(recount, stored))
        yield from problems or left_out_problems(recount, stored)
        if isinstance(stored, WeightedComparison) and not problems:
            yield from stored.weight_problems(recount)
        if followup is not None and not problems:
            weights = design.weight if design else None
            answers = _answers(form, analysis)
            yield from followup_problems(followup, stored, recount, answers, weights, key)


def _answers(form: Form, analysis: RecordedAnalysis) -> Iterator["pd.Series[Any]"]:
    if not isinstance(form.responses, LongResponses):
        for item, (_, column) in zip(analysis.items, form.responses.items(), strict=True):
            yield column.reset_index(drop=True).rename(item)
        return
    for item, (people, values) in zip(analysis.items, form.responses.by_item(), strict=True):
        yield pd.Series(values, people, name=item)


def _changed_items(recount: Recount, stored: StoredComparison) -> Iterator[str]:
    """One changed response moves a person in every item's table, but in only one item's totals."""
    scores = stored.totals[0].shape[1]
    totals = [recount.totals(item, scores) for item in range(len(stored.totals))]
    changed = [item for item, counts in enumerate(totals) if (counts != stored.totals[item]).any()]
    tables = dict(zip(changed, recount.tables(stored.out[-1], changed, scores), strict=True))
    then = StoredComparison(stored.analysis, stored.groups, stored.totals, [], stored.tables, None)
    now = replace(then, totals=totals, tables=[tables])
    for item in changed:
        name, columns = stored.analysis.items[item], []
        if len(stored.groups) == 2:
            old, new = (each.screening(-1, item) | each.further(item) for each in (then, now))
            differing = (column for column in old if not agrees(column, old[column], new[column]))
            columns = [column for column in differing if column not in WORKING_COLUMNS]
        effect = f", which changes its columns {text.listing(columns)}" if columns else ""
        yield f"{stored.name}: the responses to item {name} differ from the run's{effect}"


def _table_problems(recount: Recount, stored: StoredComparison) -> Iterator[str]:
    names, scores = stored.analysis.items, stored.totals[0].shape[1]
    for number, (out, tables) in enumerate(zip(stored.out, stored.tables, strict=True), start=1):
        if tables is None:
            continue
        recounted = zip(tables.items(), recount.tables(out, tables, scores), strict=True)
        if differing := [names[i] for (i, old), new in recounted if _strata(old) != _strata(new)]:
            items = text.listing(differing)
            yield f"{stored.name}: the data give other tables in pass {number} for {items}"
            return
    if None in stored.tables:
        yield from purification_problems(stored, _unstored_passes(recount, stored))


def _strata(table: Table) -> list[Any]:
    return sorted(table.tolist())


def _unstored_passes(recount: Recount, stored: StoredComparison) -> Iterator[list[Row] | None]:
    items = range(len(stored.totals))
    for out, tables in zip(stored.out, stored.tables, strict=True):
        if tables is not None:
            yield None
            continue
        rebuilt = stored.recounted(recount, out, items)
        yield [rebuilt.screening(0, item) for item in items]
