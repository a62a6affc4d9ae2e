"""The rules of a DIF analysis, each declared once for Python, the command line, plans and docs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import ValidationInfo, field_validator, model_validator

from pygmh._base import limits
from pygmh._base.errors import InputError, setting
from pygmh._base.schema import option
from pygmh.dif.input.scoring import NAMES_ITEMS, CodeList, ItemList, Scoring
from pygmh.survey.columns import DesignColumns

Purification = Literal["median", "stepwise", "iterative", "two-stage", "none"]

PRESETS: dict[str, dict[str, Any]] = {
    "naep": {"purification": "two-stage", "purify_on": "class_c", "missing": "separate"},
}
_UNPURIFIED = {"purification": "none", "purify_on": "significance"}


class Settings(Scoring):
    """The settings of a DIF analysis. `detect_dif` lists them."""

    advice: ClassVar[Mapping[str, str]] = {
        key: f"It describes the sample, so pass design=SamplingDesign({key}=...)."
        for key in DesignColumns.model_fields
    } | {"weights": "For sampling weights, pass design=SamplingDesign(weight=...)."}

    missing: Literal["prorate", "separate", "zero", "timed", "bank"] = option(
        "prorate",
        "prorate matches people with a few blanks on an estimate of their score; separate, only "
        "with those who have the same blanks; zero takes a blank as omitted; timed does too, but "
        "takes those after a person's last answer as not reached; bank is for when each person saw "
        "a random part of the items.",
        "RULE",
    )
    purification: Purification = option(
        "median",
        "How items with DIF leave the matching score: median, stepwise, iterative, two-stage "
        "or none.",
        "RULE",
    )
    purify_on: Literal["significance", "class_c"] = option(
        "significance", "What two-stage and iterative drop: significance or class_c.", "RULE"
    )
    preset: Literal["naep"] | None = option(
        None, "naep makes two passes, and drops only class C and CC items.", "NAME"
    )
    field_test: ItemList = option(
        None, "Items that are studied, but are never in the matching score.", "SPEC"
    )
    anchor: ItemList = option(
        None, "The items that form the matching score. There is then no purification.", "SPEC"
    )
    match_levels: int | None = option(
        None,
        "Cut the external score into this many levels of equal count. Otherwise whole numbers "
        "with up to 150 values stay as they are, and N other scores get √N levels.",
        "N",
        ge=2,
        le=limits.LABELS,
    )
    match_codes: CodeList = option(
        (),
        "Values of the external score that mean no score, such as -99. The word none says that "
        "its other values are all real.",
        "CODES",
    )
    thick: int | None = option(
        None,
        "Merge neighbouring scores until each level has this many people of each group.",
        "N",
        ge=1,
        le=limits.COUNT,
    )
    alpha: float = option(
        0.05, "The significance level, for the classes and for purification.", "P", gt=0, lt=0.5
    )
    min_group_size: int = option(
        50, "The matched people that each group needs for a class.", "N", ge=0, le=limits.COUNT
    )
    min_focal_size: int | None = option(
        None, "Another such minimum for the focal group alone.", "N", ge=0, le=limits.COUNT
    )
    min_total_size: int = option(
        0, "The matched people that both groups need together.", "N", ge=0, le=limits.COUNT
    )
    delta_thresholds: tuple[float, float] = option(
        (1.0, 1.5), "Where classes B and C begin, for items with two scores.", "B,C"
    )
    effect_size_thresholds: tuple[float, float] = option(
        (0.17, 0.25), "Where classes BB and CC begin, for items with more.", "BB,CC"
    )

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_switch(cls, value: Any, info: ValidationInfo) -> Any:
        takes_a_switch = cls.model_fields[str(info.field_name)].annotation is bool
        if isinstance(value, bool) and not takes_a_switch:
            raise ValueError("This takes a value, and is not switched on or off.")
        return value

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name in ("delta_thresholds", "effect_size_thresholds"):
            low, high = getattr(self, name)
            if not 0 <= low <= high:
                raise ValueError(f"{name} must be two rising numbers from 0 up, not {low}, {high}.")
        if self.anchor == ():
            raise ValueError("anchor lists no item. Name the items that form the matching score.")
        return self

    @property
    def least_focal(self) -> int:
        return self.min_group_size if self.min_focal_size is None else self.min_focal_size

    @property
    def way_to_prorate(self) -> str:
        """What to type for missing='prorate', which the preset rules out."""
        if self.preset:
            kept = (setting(name, getattr(self, name)) for name in ("purification", "purify_on"))
            return f"{' and '.join(kept)}, and no `preset`"
        return "`missing='prorate'`"

    def with_items_selected(self, select: Callable[[Sequence[str], str], Sequence[str]]) -> Self:
        """Each list of items replaced by `select(the list, the setting's name)`."""
        lists = {name: getattr(self, name) for name in ITEM_LISTS}
        return self.model_copy(
            update={name: tuple(select(spec, name)) for name, spec in lists.items() if spec}
        )

    def resolved(self, has_match: bool) -> Self:
        """The settings in force. A default gives way to a preset, to `anchor` and to `match`.

        A value that the user gave never does: it is honoured or refused.
        """
        if has_match and self.anchor:
            raise InputError(
                "anchor and match are two ways to form the matching score. Give one of them."
            )
        if not has_match and (self.match_levels or self.match_codes):
            name = "match_levels" if self.match_levels else "match_codes"
            raise InputError(
                f"{name} applies to an external score. Name one in `match`, or leave "
                f"{name} out. To merge the levels of the items' own sum, use `thick`."
            )
        if has_match and self.missing == "bank":
            raise InputError("match and missing='bank' are two matching scores. Keep match.")
        settings = self._imposing(f"the preset {self.preset}", PRESETS.get(self.preset or "", {}))
        if has_match or self.anchor:
            cause = "match" if has_match else "anchor"
            if self.preset:
                instead = "" if has_match else " To study new items, list them in field_test."
                raise InputError(
                    f"The preset {self.preset} purifies the matching score, and {cause} fixes it. "
                    f"Give one of them.{instead}"
                )
            settings = self._imposing(cause, _UNPURIFIED)
        is_textbook = settings.purification in ("two-stage", "iterative")
        if settings.purify_on == "class_c" and not is_textbook:
            raise InputError("purify_on class_c needs the purification two-stage or iterative.")
        return settings

    def _imposing(self, cause: str, values: dict[str, Any]) -> Self:
        for name, value in values.items():
            if name in self.model_fields_set and getattr(self, name) != value:
                raise InputError(
                    f"{cause} sets {name} to {value}, so it cannot be {getattr(self, name)}."
                )
        return self.model_copy(update=values) if values else self


ITEM_LISTS = tuple(name for name, x in Settings.model_fields.items() if NAMES_ITEMS in x.metadata)
"""The settings that list items."""
