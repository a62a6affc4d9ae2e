"""What a run adds to its analyses: pooled results, the earlier run, and facts about items."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling
from pygmh.audit.manifest import InputFile
from pygmh.audit.review import PREVIOUS_DECISION
from pygmh.dif.columns import COLUMNS
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.history import PREVIOUS_COLUMNS
from pygmh.dif.followup.pooling import POOLED_COLUMNS, FormResult, pooled
from pygmh.io.read import read_columns
from pygmh.runs.forms import Source
from pygmh.runs.plan import Inputs, Plan
from pygmh.runs.previous import earlier_run, part_that_applies
from pygmh.runs.run import EarlierRun, Pool, Run, RunAnalysis
from pygmh.runs.withholding import withholding_notices

_NAMES_OF_A_KEY = frozenset(
    "key keys answer answerkey correct correctanswer correctoption correctresponse rightanswer "
    "solution".split()
)


def read_item_info(
    file: Path | pd.DataFrame,
    has_forms: bool,
    has_scales: bool,
    taken: Collection[str],
    encoding: str | None,
) -> ItemFacts:
    """Read the column `item`, the column `form` if facts differ by form, and every other as a fact.

    Args:
        file: Any kind of data file, or a data frame, whose index may be `item`.
        has_forms: Whether the run follows a plan.
        has_scales: Whether the run has scales, and so a column `scale` that needs no second.
        taken: The columns that the results have already.
        encoding: That of the responses, if it was given, for a file that is not Unicode.
    """
    if isinstance(file, pd.DataFrame):
        path, frame = (
            "item_info",
            file.reset_index(drop=file.index.name != "item" or "item" in file),
        )
    else:
        path, likely = str(file), ["item", "Item", "ITEM"]
        frame = read_columns(file, [], list, likely=likely, likely_encoding=encoding)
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


def _require_bundles(facts: ItemFacts, name: str, path: str) -> None:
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


def _shareable_facts(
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


_COLUMNS_OF_RESULTS = {
    "form",
    "scale",
    *COLUMNS,
    *POOLED_COLUMNS,
    *PREVIOUS_COLUMNS,
    PREVIOUS_DECISION,
}
_NO_OPTIONS = (
    "distractors needs the options that people chose. Give the file of raw answers, and its `key` "
    "or `scoring`."
)


@dataclass(frozen=True, eq=False)
class Extras:
    """A plan's item facts and earlier run. They are read first, so that a mistake stops early."""

    plan: Plan
    facts: ItemFacts | None
    facts_file: InputFile | None
    previous: EarlierRun | None

    @classmethod
    def read(cls, plan: Plan, inputs: Inputs) -> Self:
        if plan.distractors and not any(form.key or form.scoring for form in plan.forms):
            raise InputError(_NO_OPTIONS)
        facts, file, previous = None, None, None
        if plan.item_info is not None:
            facts = read_item_info(
                inputs.find(plan.item_info),
                has_forms=not plan.is_one_file,
                has_scales=any(form.scales for form in plan.forms),
                taken=_COLUMNS_OF_RESULTS,
                encoding=plan.forms[0].encoding,
            )
            file = inputs.describe("item_info", plan.item_info)
            if plan.bundles is not None:
                _require_bundles(facts, plan.bundles, file.name)
        if plan.previous is not None:
            previous = earlier_run(inputs.find(plan.previous))
        return cls(plan, facts, file, previous)

    def added_to(self, run: Run) -> Run:
        """The whole run. An option that turned out to add nothing is refused."""
        facts, previous, notices = self.facts, self.previous, list(run.notices)
        notices += withholding_notices(run.analyses)
        files, run = list(run.inputs), replace(run, pools=list(_pools(self.plan, run.analyses)))
        followups = (followed for each in run.analyses for followed in each.followups)
        if self.plan.distractors and not any(followed.options for followed in followups):
            raise InputError(_NO_OPTIONS)
        if facts is not None and (file := self.facts_file) is not None:
            given, (facts, remarks) = facts, self._facts_of(run, facts, file.name)
            notices += remarks
            is_key_file = any((x.role, x.name) == ("key", file.name) for x in run.inputs)
            if is_key_file or len(facts.names) < len(given.names):
                # The other columns are shared, so a search would recover the key from the hash.
                file = file.model_copy(update={"sha256": None})
            files.append(file)
        if previous is not None:
            previous, remarks = part_that_applies(previous, run)
            files += previous.files
            notices += remarks
        return replace(
            run,
            inputs=files,
            notices=notices,
            item_facts=facts,
            bundled_by=self.plan.bundles,
            previous=previous,
        )

    def _facts_of(self, run: Run, facts: ItemFacts, name: str) -> tuple[ItemFacts, list[str]]:
        items = [(each.form, item) for each in run.analyses for item in each.items]
        keys = {
            (each.form, item): answer
            for each in run.analyses
            for item, answer in (each.result.key or {}).items()
        }
        bundled_by = self.plan.bundles
        facts, notices = _shareable_facts(
            facts, items, None if self.plan.distractors else keys, name
        )
        if bundled_by is not None and bundled_by not in facts.names:
            raise InputError(f"Bundles by {bundled_by!r} would show the key. Name another column.")
        if bundled_by is not None:
            _require_bundles(facts, bundled_by, name)
        return facts, notices


def _pools(plan: Plan, analyses: Sequence[RunAnalysis]) -> Iterator[Pool]:
    """Each comparison on each scale, over all the forms, if the plan asks for that."""
    members = defaultdict(list)
    for position, analysis in enumerate(analyses if plan.pool else ()):
        members[analysis.comparison, analysis.scale].append(position)
    for (comparison, scale), positions in sorted(members.items(), key=lambda x: x[0][0]):
        chosen = [analyses[position] for position in positions]
        _refuse_what_cannot_be_pooled(chosen)
        settings = plan.settings_of(None, plan.comparisons[comparison])
        forms = [FormResult(each.form or "", each.result, each.withheld) for each in chosen]
        yield Pool(scale, positions, settings, pooled(forms, settings))


def file_identity(data: InputFile | None, source: Source | None) -> Hashable:
    """Equal for forms that read the same file, and the same sheet or member of it."""
    assert data is not None
    assert source is not None
    return data.sha256 or data.name, source.sheet, source.member


def _refuse_what_cannot_be_pooled(members: list[RunAnalysis]) -> None:
    first = members[0]
    seen: dict[object, list[RunAnalysis]] = defaultdict(list)
    for each in members:
        if each.groups.reference != first.groups.reference:
            raise InputError(
                f"The reference group is {first.groups.reference!r} on the form {first.form!r} and "
                f"{each.groups.reference!r} on {each.form!r}. To pool them, name it in labels."
            )
        file = file_identity(each.data, each.source)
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
