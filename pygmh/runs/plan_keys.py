"""Keys that a plan may give in more than one place, moved to the one where they are read.

Each function takes an unchecked table, and leaves one of the wrong type for the schema to refuse.
"""

from collections.abc import Iterable
from typing import Any

from pygmh.dif.input.lists import one_or_many
from pygmh.dif.settings import Settings
from pygmh.survey.columns import DesignColumns

FOR_EVERY_FORM = (*DesignColumns.model_fields, "scoring", "where", "id")


def lifted(given: Any, keys: Iterable[str]) -> Any:
    """The table with these keys moved up from its settings."""
    if not (isinstance(given, dict) and isinstance(given.get("settings"), dict)):
        return given
    moved, settings = _split(given["settings"], keys)
    return _joined(given, moved) | {"settings": settings}


def lowered(given: Any) -> Any:
    """The table with any setting that stands directly in it moved into its settings."""
    if not (isinstance(given, dict) and isinstance(given.get("settings", {}), dict)):
        return given
    moved, rest = _split(given, Settings.model_fields)
    return rest | {"settings": _joined(given.get("settings", {}), moved)} if moved else given


def with_shared_keys(plan: Any) -> Any:
    """The plan with its `FOR_EVERY_FORM` keys in each form. A form's own come first, except that
    its conditions add to the plan's."""
    if not (isinstance(plan, dict) and isinstance(plan.get("forms"), list)):
        return plan
    shared, rest = _split(plan, FOR_EVERY_FORM)

    def completed(form: Any) -> Any:
        if not isinstance(form := lifted(form, shared), dict):
            return form
        where = [x for part in (shared, form) for x in one_or_many(part.get("where", ()))]
        return shared | form | {"where": where}

    return rest | {"forms": list(map(completed, plan["forms"]))}


def _split(table: dict[str, Any], keys: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    rest = dict(table)
    return {key: rest.pop(key) for key in keys if key in table}, rest


def _joined(table: dict[str, Any], moved: dict[str, Any]) -> dict[str, Any]:
    if twice := table.keys() & moved.keys():
        raise ValueError(f"{min(twice)} is given twice, in the settings and outside. Keep one.")
    return table | moved
