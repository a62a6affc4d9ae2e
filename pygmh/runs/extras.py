"""What a run adds to its analyses: pooled results, the earlier run, and facts about items."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.audit.inputs import InputFile
from pygmh.dif.columns import COLUMNS
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.pooling import POOLED_COLUMNS, FormResult, pooled
from pygmh.dif.followup.previous import PREVIOUS_COLUMNS, absent_flags
from pygmh.dif.settings import Settings
from pygmh.runs.analysis import RunAnalysis
from pygmh.runs.earlier import EarlierRun, read_earlier_run
from pygmh.runs.item_info import for_sharing, read_item_info, require_bundles
from pygmh.runs.plan import Followup, Plan, PlannedForm
from pygmh.runs.run import Pool, Run
from pygmh.runs.withholding import withholding_notices

_COLUMNS_OF_RESULTS = {"form", "scale", *COLUMNS, *POOLED_COLUMNS, *PREVIOUS_COLUMNS}
_NO_OPTIONS = (
    "distractors needs the options that people chose. Give the file of raw answers, and its key "
    "(--key) or scoring file (--scoring)."
)


@dataclass(frozen=True, eq=False)
class Extras:
    """The follow-up's options, with the files that they name read and checked."""

    options: Followup
    facts: ItemFacts | None
    previous: EarlierRun | None
    files: list[InputFile]

    @classmethod
    def read(cls, options: Followup, folder: Path, forms: Sequence[PlannedForm]) -> Self:
        if options.distractors and not any(form.key or form.scoring for form in forms):
            raise InputError(_NO_OPTIONS)
        facts, previous, files = None, None, []
        if options.item_info is not None:
            path, taken = folder / options.item_info, _COLUMNS_OF_RESULTS
            has_forms, has_scales = isinstance(options, Plan), any(form.scales for form in forms)
            facts = read_item_info(path, has_forms, has_scales, taken, forms[0].encoding)
            files.append(InputFile.of("item_info", path))
            if options.bundles is not None:
                require_bundles(facts, options.bundles, path)
        if options.previous is not None:
            previous = read_earlier_run(folder / options.previous)
            files += [InputFile.of("previous", path) for path in previous.files]
        return cls(options, facts, previous, files)

    def added_to(self, run: Run) -> Run:
        """The whole run. An option that turned out to add nothing is refused."""
        facts, previous, notices = self.facts, self.previous, list(run.notices)
        notices += withholding_notices(run.analyses)
        files = list(self.files)
        followups = (followed for each in run.analyses for followed in each.followups)
        if self.options.distractors and not any(followed.options for followed in followups):
            raise InputError(_NO_OPTIONS)
        if facts is not None:
            given, (facts, remarks) = facts, self._facts_of(run, facts)
            notices += remarks
            is_key_file = any((x.role, x.name) == ("key", files[0].name) for x in run.inputs)
            if is_key_file or len(facts.names) < len(given.names):
                # The other columns are shared, so a search would recover the key from the hash.
                files[0] = files[0].model_copy(update={"sha256": None})
        if previous is not None:
            previous, remarks = _matched(previous, run)
            notices += remarks
        return replace(
            run,
            inputs=[*run.inputs, *files],
            notices=notices,
            item_facts=facts,
            bundled_by=self.options.bundles,
            previous=previous,
        )

    def _facts_of(self, run: Run, facts: ItemFacts) -> tuple[ItemFacts, list[str]]:
        items = [(each.form, item) for each in run.analyses for item in each.items]
        keys = {
            (each.form, item): answer
            for each in run.analyses
            for item, answer in (each.result.key or {}).items()
        }
        name, bundled_by = self.files[0].name, self.options.bundles
        facts, notices = for_sharing(facts, items, None if self.options.distractors else keys, name)
        if bundled_by is not None and bundled_by not in facts.names:
            raise InputError(f"Bundles by {bundled_by!r} would show the key. Name another column.")
        if bundled_by is not None:
            require_bundles(facts, bundled_by, Path(name))
        return facts, notices


def pools_of(
    analyses: Sequence[RunAnalysis], chosen: Sequence[int], settings: Settings
) -> list[Pool]:
    """One comparison, whose analyses are at the `chosen` positions, pooled on each scale."""
    pools = []
    for scale in dict.fromkeys(analyses[position].scale for position in chosen):
        positions = [position for position in chosen if analyses[position].scale == scale]
        members = [analyses[position] for position in positions]
        _refuse_what_cannot_be_pooled(members)
        forms = [FormResult(each.form or "", each.result, each.withheld) for each in members]
        pools.append(Pool(scale, positions, settings, *pooled(forms, settings)))
    return pools


def _refuse_what_cannot_be_pooled(members: list[RunAnalysis]) -> None:
    first = members[0]
    seen: dict[object, list[RunAnalysis]] = defaultdict(list)
    for each in members:
        if each.groups.reference != first.groups.reference:
            raise InputError(
                f"The reference group is {first.groups.reference!r} on the form {first.form!r} and "
                f"{each.groups.reference!r} on {each.form!r}. To pool them, name it in labels."
            )
        file = (
            each.data.sha256 if each.data else None,
            (each.source.sheet, each.source.member) if each.source else None,
        )
        for other in seen[file]:
            assert each.rows is not None
            assert other.rows is not None
            items = set(each.items).intersection(other.items)
            if items and (rows := int(each.rows.isin(other.rows).sum())):
                raise InputError(
                    f"The forms {other.form!r} and {each.form!r} have the same data in "
                    f"{text.counted(rows, 'row')}, so pooling would count answers to "
                    f"{next(x for x in each.items if x in items)!r} twice. Give each form its own "
                    "rows with where, or make them one form and name the column of forms in by."
                )
        seen[file].append(each)


def _matched(previous: EarlierRun, run: Run) -> tuple[EarlierRun, list[str]]:
    """The earlier rows that bear on this run, and sentences on what they lack."""
    items = {item for each in run.analyses for item in each.items}
    now = {
        (each.groups.group, frozenset(map(str, (each.result.reference, comparison.focal))))
        for each in run.analyses
        for comparison in each.result.comparisons
    }
    then = [(row.group, frozenset((row.reference, row.focal))) for row in previous.rows]
    found = [
        (row, groups)
        for row, groups in zip(previous.rows, then, strict=True)
        if row.item in items and groups in now
    ]
    if not found and now.isdisjoint(then):
        raise InputError(
            f"The previous run compared other groups: {_in_words(set(then))}, and not "
            f"{_in_words(now)}. Name the column and the groups as it did (--labels)."
        )
    if not found:
        raise InputError(
            f"The previous run has none of these items: it has {previous.rows[0].item!r} and "
            f"this one {min(items)!r}. An item must keep its name from run to run."
        )
    lacking = now - {groups for _, groups in found}
    notices = [f"The previous run has no result for {_in_words(lacking)}."] if lacking else []
    forms = {row.form for row, _ in found}
    if run.pools and len(forms) > 1 and "" not in forms:
        notices.append(
            "The previous run did not pool its forms, so each pooled item stands beside its "
            "gravest class on any of them. A pooled class A does not count as clearing that flag."
        )
    bearing = replace(previous, rows=[row for row, _ in found])
    compared = replace(run, previous=bearing)
    absent = absent_flags([compared.results, compared.pooled], previous.rows)
    return replace(bearing, absent_flags=absent), notices


def _in_words(comparisons: set[tuple[str, frozenset[str]]]) -> str:
    return text.listing(sorted(f"{name} ({' and '.join(sorted(x))})" for name, x in comparisons))
