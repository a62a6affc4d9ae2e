"""Whether the responses give the counts that `followup.json` holds."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.labels import BLANK_SPELLINGS, answer_form, plain_text
from pygmh.audit.followup import StoredBundle, StoredFacts, StoredOptions, read_followup
from pygmh.audit.manifest import FOLLOWUP, InputFile
from pygmh.audit.record import Record, RecordedAnalysis
from pygmh.audit.review import DECISIONS, Decision, decisions_in_force, read_decisions
from pygmh.runs.extras import read_item_info
from pygmh.verify.followup.rows import (
    NO_ANSWER,
    OTHER_ANSWERS,
    BothGroups,
    copy_problems,
    recounted_moments,
    scored_items,
)
from pygmh.verify.followup.tables import FollowUpTables
from pygmh.verify.replay import StoredComparison
from pygmh.verify.second.recount import Placed, Recount
from pygmh.verify.second.scores import Answers, NoAnswer, meanings
from pygmh.verify.second.statistics import Whole
from pygmh.verify.verdict import Verification


def followup_problems(
    followup: FollowUpTables,
    stored: StoredComparison,
    recount: Recount,
    answers: Iterable["pd.Series[Any]"],
    weights: Whole | None,
    key: Mapping[str, str] | None,
) -> Iterator[str]:
    """`answers` has each item's cells as the file wrote them, indexed by the person's position."""
    if len(stored.groups) > 2 or stored.analysis.source_is_assumed:
        return
    # The caller may hold a copy of the comparison, with its sampling design attached.
    stored = next(x for x in followup.counts if x.totals is stored.totals)
    counts = followup.counts[stored]
    items, unflagged = scored_items(stored, followup.rows[stored])
    if not any(row["dif_class"] for row in followup.rows[stored]):
        unflagged = []
    weights = np.ones(len(recount.group)) if weights is None else weights
    has_a_gap = _has_a_gap(stored, items, recount)
    for moments, summed in ((counts.with_flagged, items), (counts.without_flagged, unflagged)):
        if not _agree(moments, recounted_moments(recount, summed, weights) if has_a_gap else None):
            yield f"{stored.name}: the data give another gap between the groups"
    members = followup.members(stored, followup.stored.bundled_by)
    for bundle in counts.bundles:
        if not _is_bundle(bundle, members[bundle.name], recount, stored.out[-1]):
            yield f"{stored.name}: the data give another table for the bundle {bundle.name}"
    keyed = [options.item - 1 for options in counts.options]
    cells = list(answers) if keyed else []
    placings = recount.placed(stored.out[-1], keyed)
    for item, options, placed in zip(keyed, counts.options, placings, strict=True):
        name, values = stored.analysis.items[item], list(cells[item].dropna().unique())
        said = zip(values, meanings(name, values, (key or {}).get(name), stored.rules), strict=True)
        codes = {answer_form(value) for value, meaning in said if isinstance(meaning, NoAnswer)}
        if not _are_options(options, cells[item], placed, recount.group, codes):
            yield f"{stored.name}: the data give other options for {name}"


def check_copies(
    verdict: Verification, followup: FollowUpTables, record: Record, found: Mapping[InputFile, Path]
) -> None:
    """Compare the stored facts and earlier results with their files, if those were given."""
    facts, previous = followup.stored.facts, followup.stored.previous
    earlier = [found.get(file) for file in record.inputs if file.role == "previous"]
    if previous is not None and earlier and all(earlier):
        problems = copy_problems(previous, filter(None, earlier), record.version)
        verdict.check("the previous run's classes and deltas", problems)
        if previous.decisions or any(
            file.name == DECISIONS for file in record.inputs if file.role == "previous"
        ):
            files = {file.name: found[file] for file in record.inputs if file.role == "previous"}
            verdict.check("the previous decisions", _decision_problems(previous.decisions, files))
    for file, path in found.items():
        if facts is not None and file.role == "item_info":
            verdict.check(
                f"the facts from {path.name}", _fact_problems(facts, path, record.analyses[0])
            )


def _decision_problems(stored: list[Decision], files: Mapping[str, Path]) -> Iterator[str]:
    """They are those of the review, and the older ones that it did not replace."""
    new, older = read_decisions(files[DECISIONS]) if DECISIONS in files else [], None
    if path := files.get(FOLLOWUP):
        older = read_followup(path.parent, path.name).previous
    expected = decisions_in_force(new, older.decisions if older else [])
    for item in sorted({each.item for each in set(stored) ^ set(expected)}):
        yield f"the previous run's files have another decision on item {item}"


def _fact_problems(stored: StoredFacts, path: Path, first: RecordedAnalysis) -> Iterator[str]:
    encoding = first.source.encoding if first.source else None
    given = read_item_info(path, first.form is not None, False, (), encoding)
    for form, item, values in stored.rows:
        in_file = dict(zip(given.names, given.of(form, item), strict=True))
        if values != [in_file.get(name) for name in stored.names]:
            yield f"{path.name} gives other facts for item {item}"


def _has_a_gap(stored: StoredComparison, items: list[int], recount: Recount) -> bool:
    """There is none where people's sums may not be comparable."""
    is_compared = recount.group >= 0
    if stored.analysis.version == 2:
        answered = sum(int(stored.totals[item].sum()) for item in items)
        is_fixed_form = 5 * answered >= 4 * is_compared.sum() * len(items)
        return not stored.analysis.matches_externally or bool(is_fixed_form)
    if stored.analysis.source and stored.analysis.source.by:
        return False
    people = (is_compared & recount.has_score).sum()
    given_to_few = sum(
        3 * np.count_nonzero(is_compared[recount.items[x].among(is_compared)]) <= 2 * people
        for x in items
    )
    return bool(stored.rules["missing"] == "bank" or 10 * given_to_few <= len(items))


def _agree(stored: BothGroups, recounted: BothGroups) -> bool:
    if stored is None or recounted is None:
        return stored is recounted
    numbers = np.ravel(stored), np.ravel(recounted)
    # A sum of weights can be too large for the cap that `agrees` puts on an error.
    return bool(np.allclose(*numbers, rtol=1e-9, atol=1e-12))


def _is_bundle(bundle: StoredBundle, items: list[int], recount: Recount, out: set[int]) -> bool:
    """The sum is counted as one more studied item, and its parts leave the anchors."""
    parts = [pd.Series(recount.items[i].scores, recount.items[i].people, int) for i in items]
    scores = pd.concat([part[part >= 0] for part in parts], axis=1, join="inner").sum(axis=1)
    extended, added = copy.copy(recount), len(recount.items)
    extended.items = [
        *recount.items,
        Answers(bundle.name, scores.index.to_numpy(int), scores.to_numpy(int)),
    ]
    width = len(bundle.totals[0])
    table = next(extended.tables({*out, *items, added}, [added], width))
    is_same_table = sorted(table.tolist()) == sorted(map(list, bundle.table))
    return is_same_table and extended.totals(added, width).tolist() == list(bundle.totals)


def _are_options(
    stored: StoredOptions,
    answers: "pd.Series[Any]",
    placed: Placed,
    group: Whole,
    codes: set[float | str],
) -> bool:
    # A cell is the option that it spells, or else the one that it reads as.
    spelt = {option: column for column, option in enumerate(stored.options)}
    read = {answer_form(option): column for option, column in spelt.items()}

    def column(cell: Any) -> int:
        form = "" if pd.isna(cell) else answer_form(cell)
        if form in read:
            return spelt.get(plain_text(str(cell)).strip(), read[form])
        is_blank = form in codes or form in BLANK_SPELLINGS
        return spelt.get(NO_ANSWER if is_blank else OTHER_ANSWERS, len(spelt))

    positions, cells = pd.factorize(answers.reindex(placed.people), use_na_sentinel=False)
    chosen = np.array([column(cell) for cell in cells])[positions]
    # The last stratum takes the people who are in none, and the last column unknown options.
    table = np.zeros((placed.strata.max() + 2, 2, len(stored.options) + 1), int)
    np.add.at(table, (placed.strata, group[placed.people], chosen), 1)
    table = table[:-1][np.all(table[:-1].any(axis=2), axis=1)]
    is_same = sorted(table[:, :, :-1].tolist()) == sorted(map(list, stored.table))
    return is_same and not table[:, :, -1].any()
