"""What a run adds to its analyses: pooled results, the earlier run, and facts about items."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pygmh._base import text
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling
from pygmh.audit.manifest import InputFile
from pygmh.dif.columns import COLUMNS
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.history import PREVIOUS_COLUMNS, absent_flags
from pygmh.dif.followup.pooling import POOLED_COLUMNS, FormResult, pooled
from pygmh.dif.settings import Settings
from pygmh.io.read import read_columns
from pygmh.runs.plan import Followup, Plan, PlannedForm
from pygmh.runs.run import EarlierRun, Pool, Run, RunAnalysis, read_earlier_run
from pygmh.runs.withholding import withholding_notices

_NAMES_OF_A_KEY = frozenset(
    "key keys answer answerkey correct correctanswer correctoption correctresponse rightanswer "
    "solution".split()
)


def read_item_info(
    path: Path, has_forms: bool, has_scales: bool, taken: Collection[str], encoding: str | None
) -> ItemFacts:
    """Read the column `item`, the column `form` if facts differ by form, and every other as a fact.

    Args:
        path: Any kind of data file.
        has_forms: Whether the run follows a plan.
        has_scales: Whether the run has scales, and so a column `scale` that needs no second.
        taken: The columns that the results have already.
        encoding: That of the responses, if it was given, for a file that is not Unicode.
    """
    frame = read_columns(path, [], list, likely=["item", "Item", "ITEM"], likely_encoding=encoding)
    cells = {
        str(name): column.astype(object).map(spelling, "ignore").fillna("").tolist()
        for name, column in frame.items()
    }
    roles = {name.casefold(): name for name in cells}
    if "item" not in roles:
        raise InputError(
            f"{path} needs a column named item, but it has {text.listing(list(cells))}. Give that "
            "name to the column of the items' names."
        )
    items = cells.pop(roles["item"])
    form_of = cells.pop(roles["form"]) if has_forms and "form" in roles else [""] * len(items)
    if has_scales:
        cells.pop("scale", None)
    if not cells:
        raise InputError(f"{path} has no facts. Add a column, such as strand, beside item.")
    if clash := next((name for name in cells if name in taken), None):
        raise InputError(f"The results have a column {clash!r} of their own. Rename it in {path}.")
    values: dict[tuple[str, str], tuple[str, ...]] = {}
    for form, item, *facts in zip(form_of, items, *cells.values(), strict=True):
        if item and values.setdefault((form, item), tuple(facts)) != tuple(facts):
            raise InputError(
                f"{path} gives the item {item!r} two different rows. Keep one, or in a plan, add "
                "the column form."
            )
    return ItemFacts(tuple(cells), values)


def require_bundles(facts: ItemFacts, name: str, path: Path) -> None:
    """Refuse a column of bundles that the file lacks, or that joins no two items."""
    if name not in facts.names:
        raise InputError(
            f"{path} has no column {name!r} for the bundles. {suggestion(name, facts.names)}"
        )
    if name not in facts.shared_names():
        raise InputError(
            f"No two items share a value of {name!r} in {path}, so there is no bundle. Name a "
            "column such as the passage or the task."
        )


def for_sharing(
    facts: ItemFacts,
    items: Iterable[tuple[str | None, str]],
    keys: Mapping[tuple[str | None, str], str] | None,
    name: str,
) -> tuple[ItemFacts, list[str]]:
    """The facts of a run's items, and sentences on what is missing from them.

    Args:
        facts: As read.
        items: The run's forms and items.
        keys: The known answers, by form and item. A column that holds the key is left out, unless
            this is None because the run shows the key anyway.
        name: The file's name.
    """
    items = list(items)
    used = {place for form, item in items for place in ((form or "", item), ("", item))}
    if used.isdisjoint(facts.values):
        raise InputError(
            f"{name} names none of the run's items, such as {items[0][1]!r}. Write the items, and "
            "any forms, as the run names them."
        )
    notices = []
    if unknown := list(
        dict.fromkeys(item for form, item in items if not any(facts.of(form, item)))
    ):
        notices.append(f"{name} has no facts for {text.listing(unknown)}.")
    kept = []
    for column, fact in enumerate(facts.names):
        if keys is not None and _holds_the_key(facts, column, keys):
            notices.append(f"The column {fact!r} of {name} is left out, since it shows the key.")
        else:
            kept.append(column)
    values = {
        place: tuple(row[column] for column in kept)
        for place, row in facts.values.items()
        if place in used
    }
    return ItemFacts(tuple(facts.names[column] for column in kept), values), notices


def _holds_the_key(
    facts: ItemFacts, column: int, keys: Mapping[tuple[str | None, str], str]
) -> bool:
    if "".join(filter(str.isalpha, facts.names[column].casefold())) in _NAMES_OF_A_KEY:
        return True
    pairs = [(facts.of(*place)[column].casefold(), key.casefold()) for place, key in keys.items()]
    # A later correction of a few answers must not let the rest of the key through.
    matches = [fact == key for fact, key in pairs if fact]
    return bool(matches) and sum(matches) >= 0.8 * len(matches)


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
