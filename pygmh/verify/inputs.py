"""Whether the files and keys that are offered are those that a run was made from."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh._base.labels import answer_form
from pygmh.audit.manifest import InputFile
from pygmh.audit.migration import MigratedAnalysis
from pygmh.audit.record import Record, RecordedAnalysis
from pygmh.dif.input.keys import key_by_name
from pygmh.dif.input.long import LongResponses
from pygmh.dif.input.rules import ScoringRules
from pygmh.dif.settings import Settings
from pygmh.io.files import require_file, sha256
from pygmh.io.keys import key_file, read_key, read_scoring
from pygmh.io.read import READERS
from pygmh.runs.forms import Form, Groups, Source, read_form
from pygmh.verify import version_1, version_2
from pygmh.verify.followup.against_data import check_copies, followup_problems
from pygmh.verify.followup.tables import FollowUpTables
from pygmh.verify.replay import StoredComparison, purification_problems
from pygmh.verify.second.decisions import WORKING_COLUMNS
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.scores import scored
from pygmh.verify.second.statistics import Row, Table, Whole
from pygmh.verify.verdict import Verification, agrees, find_inputs
from pygmh.verify.weighted.comparison import DesignOfData, WeightedComparison

Key: TypeAlias = Mapping[str, str]
"""Each item's right answers, as they were written, or its scoring rules as JSON."""

READERS_BY_VERSION = {1: version_1.READERS, 2: version_2.READERS, 3: READERS}
"""By the version of a record, the readers of the release that wrote it."""

_LARGEST_KEY_FILE = 5_000_000


def has_key(analysis: RecordedAnalysis) -> bool:
    return analysis.key_digest is not None or recorded_key(analysis) is not None


def recorded_key(analysis: RecordedAnalysis) -> Key | None:
    return analysis.key if isinstance(analysis, MigratedAnalysis) else None


def as_offered(key: Any) -> Any:
    """A key's file as a path that exists, and any other key as it is."""
    path = key_file(key, Path()) if isinstance(key, str) else key
    if isinstance(path, os.PathLike):
        require_file(Path(path))
        return Path(path)
    return key


def key_files(record: Record, paths: Sequence[Path]) -> list[Path]:
    """The paths that have the name of a key of the run, or else can be read as one."""
    keyed = [analysis for analysis in record.analyses if has_key(analysis)]

    def reads_as_key(path: Path) -> bool:
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_KEY_FILE
        return is_small and any(_read(path, analysis) for analysis in keyed)

    def is_key(path: Path) -> bool:
        # One file may have several roles, as an item bank has, and two files may have one name.
        roles = {file.role for file in record.inputs if file.name == path.name}
        return roles == {"key"} or (("key" in roles or not roles) and reads_as_key(path))

    return list(filter(is_key, paths))


def check_keys(verdict: Verification, record: Record, offered: Sequence[Any]) -> list[Key | None]:
    """Each analysis's key, if it is among the files and other keys that are offered."""
    keys = [recorded_key(analysis) for analysis in record.analyses]
    for given in offered:
        is_used = False
        for position, analysis in enumerate(record.analyses):
            key = _read(given, analysis) if has_key(analysis) else None
            if key is not None and _is_key_of(analysis, key):
                keys[position], is_used = keys[position] or key, True
        # A key that was given as text must not be printed.
        name = given.name if isinstance(given, Path) else "the key that was given"
        kind = "scoring" if any(each.has_scoring for each in record.analyses) else "key"
        problems = [] if is_used else [f"{name} is not the {kind} that the run used"]
        verdict.check(f"the answers in {name}", problems)
    return keys


def _read(given: Any, analysis: RecordedAnalysis) -> Key | None:
    items, encoding = analysis.items, analysis.source.encoding if analysis.source else None
    try:
        if analysis.has_scoring:
            rules = read_scoring(given, encoding) if isinstance(given, Path) else given
            return ScoringRules.of(rules).as_text(items)
        if isinstance(given, Path):
            given = read_key(given.name, given.parent, items, encoding)
        elif isinstance(given, str):
            given = read_key(given, Path(), items)
        return key_by_name(given, items)
    except InputError:
        return None


def _is_key_of(analysis: RecordedAnalysis, key: Key) -> bool:
    if analysis.key_digest is not None:
        return analysis.key_digest.is_of(key, analysis.items)
    recorded = recorded_key(analysis) or {}
    return all(
        answer_form(key.get(x, "")) == answer_form(recorded.get(x, "")) for x in analysis.items
    )


def left_out_problems(recount: Recount, stored: StoredComparison) -> Iterator[str]:
    """The numbers are checked in total, and not reason by reason."""
    analysis, is_counted = stored.analysis, recount.has_score & (recount.group >= 0)
    counted: dict[str | None, int] = {}
    if len(stored.groups) == len(analysis.comparisons) + 1:
        counted[None] = int((~is_counted).sum())
    if len(stored.groups) == 2:
        reference, focal = (recount.block[is_counted & (recount.group == x)] for x in (0, 1))
        alone = (~np.isin(reference, focal)).sum() + (~np.isin(focal, reference)).sum()
        counted[stored.groups[1]] = int(alone)
    for group, people in counted.items():
        recorded = sum(entry.people for entry in analysis.left_out if entry.focal == group)
        if recorded != people:
            what = "are left out" if group is None else "have nobody to be matched with"
            yield f"{stored.name}: {people:,} people {what}, but the record says {recorded:,}"


def read_again(path: Path, analysis: RecordedAnalysis, key: Key | None = None) -> Form:
    """The file as the run read it. Both implementations share the reader."""
    assert analysis.source is not None
    source = Source.checked(analysis.source.model_dump())
    # These decide which of the codes that a file declares missing the reader keeps.
    kept = analysis.settings.model_dump(include={"omitted", "not_reached", "recode"})
    codes = Settings.checked(kept)
    scoring = None
    if analysis.has_scoring and key is not None:
        scoring = ScoringRules({item: json.loads(key[item])[0] for item in analysis.items})
    form = read_form(
        path,
        source,
        [analysis.groups.group],
        codes,
        scoring,
        readers=READERS_BY_VERSION[analysis.version],
    )
    if analysis.scale is not None and analysis.version > 2:  # Version 2 read each scale alone.
        form = form.on_scale(analysis.items)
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
    followup: FollowUpTables | None,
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
        sizes = tuple(np.bincount(recount.group[recount.has_score] + 1, minlength=3)[1:].tolist())
        if len(stored.groups) == 2 and stored.recorded.group_sizes not in (None, sizes):
            yield f"{stored.name}: the data have {sizes} people in the groups, unlike the record"
        is_focal = recount.has_score & (recount.group == 1)
        weight = design.weight[is_focal].sum() if design else is_focal.sum()
        if len(stored.groups) == 2 and not math.isclose(
            stored.recorded.focal_weight or weight, weight
        ):
            yield f"{stored.name}: the data give the focal group another weight than the record"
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
    then = StoredComparison(
        stored.analysis, stored.groups, stored.totals, [], stored.tables, stored.labels, None
    )
    now = replace(then.recounted(recount, stored.out[-1], changed), totals=totals)
    for item in changed:
        name, columns = stored.analysis.items[item], []
        if len(stored.groups) == 2:
            old, new = (each.screening(-1, item) for each in (then, now))
            differing = (column for column in old if not agrees(column, old[column], new[column]))
            columns = [column for column in differing if column not in WORKING_COLUMNS]
        effect = f", which changes its columns {text.listing(columns)}" if columns else ""
        yield f"{stored.name}: the responses to item {name} differ from the run's{effect}"


def _table_problems(recount: Recount, stored: StoredComparison) -> Iterator[str]:
    names, scores = stored.analysis.items, stored.totals[0].shape[1]
    passes = zip(stored.out, stored.tables, stored.labels, strict=True)
    for number, (out, tables, labels) in enumerate(passes, start=1):
        if tables is None or labels is None:
            continue
        recounted = zip(tables, recount.labelled_tables(out, tables, scores), strict=True)
        if differing := [
            names[i] for i, new in recounted if _blocks(tables[i], labels[i]) != _blocks(*new)
        ]:
            items = text.listing(differing)
            yield f"{stored.name}: the data give other tables in pass {number} for {items}"
            return
    if None in stored.tables:
        yield from purification_problems(stored, _unstored_passes(recount, stored))


def _blocks(table: Table, labels: Whole) -> list[Any]:
    """Each block's strata, with their matching scores. How blocks are numbered is left open."""
    blocks = defaultdict(list)
    for (block, score), counts in zip(labels.tolist(), table.tolist(), strict=True):
        blocks[block].append((score, counts))
    return sorted(blocks.values())


def _unstored_passes(recount: Recount, stored: StoredComparison) -> Iterator[list[Row] | None]:
    items = range(len(stored.totals))
    for out, tables in zip(stored.out, stored.tables, strict=True):
        if tables is not None:
            yield None
            continue
        rebuilt = stored.recounted(recount, out, items)
        yield [rebuilt.screening(0, item) for item in items]


def check_inputs(
    verdict: Verification,
    record: Record,
    stored: list[list[StoredComparison]],
    paths: Sequence[Path],
    other_keys: Sequence[Any],
    followup: FollowUpTables | None,
) -> None:
    for file in {analysis.data for analysis in record.analyses} - {None, *record.inputs}:
        verdict.check("the record", [f"it contradicts itself about the input {file and file.name}"])
    offered = key_files(record, paths)
    keys = check_keys(verdict, record, [*offered, *other_keys])
    hashed = [file for file in record.inputs if file.sha256 is not None]
    found = _unhashed_facts(verdict, record, sorted(paths, key=offered.__contains__))
    digests = {file.sha256 for file in hashed}
    # A file that holds a key is known by its content, unless the record has its hash too.
    by_content = {path for path in (*offered, *found.values()) if sha256(path) not in digests}
    if any(file.role == "key" for file in hashed):
        by_content -= set(offered)
    found |= find_inputs(verdict, hashed, [path for path in paths if path not in by_content])
    if followup is not None:
        check_copies(verdict, followup, record, found)
    for comparisons, key in zip(stored, keys, strict=True):
        is_rebuilt = _check_data(verdict, comparisons, found, key, followup)
        if not is_rebuilt and any(None in each.tables for each in comparisons):
            verdict.not_checked.append(
                "the purification decisions between the first and the last pass, whose tables "
                "were too many to store (add --data FILE)"
            )


def _unhashed_facts(
    verdict: Verification, record: Record, paths: list[Path]
) -> dict[InputFile, Path]:
    """Item information that holds the key has no hash, so the first path with its name is it."""
    found = {}
    for file in record.inputs:
        if file.sha256 is not None or file.role == "key":
            continue
        if file.role != "item_info":
            verdict.check("the record", [f"it has no hash for the input {file.name}"])
        elif path := next((path for path in paths if path.name == file.name), None):
            found[file] = path
        else:
            verdict.not_checked.append(f"the item info file {file.name} (add --data FILE)")
    return found


def _check_data(
    verdict: Verification,
    comparisons: list[StoredComparison],
    found: dict[InputFile, Path],
    key: Key | None,
    followup: FollowUpTables | None,
) -> bool:
    """Whether the tables could be counted again."""
    analysis = comparisons[0].analysis
    no_file = "the tables against the data: no file had just its rows and columns"
    if analysis.source is None or analysis.data is None:
        verdict.not_checked.append(no_file)
        return False
    if key is None and has_key(analysis):
        verdict.not_checked.append(
            "the scoring rules, and so the tables against the data (add --data SCORING_FILE)"
            if analysis.has_scoring
            else "the key, and so the tables against the data (add --data KEY_FILE, or --key "
            "ANSWERS)"
        )
        return False
    if (path := found.get(analysis.data)) is None:
        return False
    what = f"the tables by {analysis.groups.group}, rebuilt from {path.name}"
    try:
        form = read_again(path, analysis, key)
    except InputError as unlike:
        if analysis.source_is_assumed and sha256(path) == analysis.data.sha256:
            verdict.not_checked.append(no_file)
        else:
            verdict.check(what, [str(unlike)])
        return False
    verdict.check(what, data_problems(form, key, comparisons, followup))
    return True
