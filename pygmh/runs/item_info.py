"""The file of facts about items."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from pygmh._base import text
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling
from pygmh.dif.followup.facts import ItemFacts
from pygmh.io.read import read_columns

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
