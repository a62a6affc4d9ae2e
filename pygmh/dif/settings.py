"""The rules of a DIF analysis, each declared once for Python, the command line, plans and docs."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pygmh._base import limits
from pygmh._base.errors import InputError, setting
from pygmh._base.schema import Schema, option
from pygmh.dif.input.scoring import NAMES_ITEMS, CodeList, ItemList, Scoring
from pygmh.survey.columns import DesignColumns

Purification = Literal["median", "stepwise", "iterative", "two-stage", "none"]


class ClassRule(Schema):
    """A programme's rule for the classes. The defaults are those of ETS for two scores."""

    measure: Literal["delta", "smd", "effect_size", "smd_over_range"] = "delta"
    b: float = Field(1.0, ge=0)
    c: float = 1.5
    """`b` and `c` are the sizes of the measure at which classes B and C begin."""
    b_for_focal: float | None = Field(None, ge=0)
    c_for_focal: float | None = Field(None, ge=0)
    """The same for an item that favours the focal group, if they differ."""
    at_threshold: Literal["higher", "lower"] = "higher"
    """The class of a size that is exactly on a threshold."""
    test: Literal["corrected", "uncorrected", "none"] = "corrected"
    """The test that a flag must pass. Only two scores have a continuity correction."""
    c_test: Literal["one_sided", "two_sided", "none"] = "one_sided"
    """How the size of class C must be shown to lie beyond `b`."""
    counts_unmatched: bool = False
    """Whether the measure is multiplied by the share of the focal group that was matched."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        pairs = [entry.partition("=") for entry in given.split(",")]
        if not all(value for _, _, value in pairs):
            raise ValueError("Write a rule as in measure=delta,b=1,c=1.5,test=none.")
        rule = {name.strip(): value.strip() for name, _, value in pairs}
        if len(rule) < len(pairs):
            raise ValueError("The rule gives a key twice. Keep one.")
        return rule

    @model_validator(mode="after")
    def _has_its_thresholds(self) -> Self:
        if "measure" in self.model_fields_set and not {"b", "c"} <= self.model_fields_set:
            raise ValueError("A rule that names its measure needs b and c, on that scale.")
        return self


_NAEP_RULE = {"measure": "effect_size", "at_threshold": "lower", "c_test": "none"}
_UNCHECKED_SIZE = {"test": "none", "c_test": "none"}


def _delta(odds_ratio: float) -> float:
    return abs(2.35 * math.log(odds_ratio))


_IMPOSED_BY_PRESET: dict[str, dict[str, Any]] = {
    "naep": {"purification": "two-stage", "purify_on": "class_c", "missing": "separate"},
    "difr": {"class_rule": ClassRule.checked(_UNCHECKED_SIZE | {"at_threshold": "lower"})},
    # jMetrik cuts the odds ratio at rounded values, which are not quite each other's reciprocals.
    "jmetrik": {
        "class_rule": ClassRule(
            b=_delta(1.53),
            c=_delta(1.89),
            b_for_focal=_delta(0.65),
            c_for_focal=_delta(0.53),
            test="uncorrected",
            c_test="two_sided",
        ),
        "polytomous_class_rule": ClassRule.checked(
            _UNCHECKED_SIZE
            | {"measure": "smd_over_range", "b": 0.05, "c": 0.1, "at_threshold": "higher"}
            | {"counts_unmatched": True}
        ),
    },
}
_UNPURIFIED_AT_ANY_SIZE = {"purification": "none", "min_group_size": limits.PRIVATE_GROUP}
_DEFAULTS_OF_PRESET: dict[str, dict[str, Any]] = {
    "naep": {"review": "C"},
    "difr": _UNPURIFIED_AT_ANY_SIZE,
    "jmetrik": _UNPURIFIED_AT_ANY_SIZE,
}
_UNPURIFIED = {"purification": "none", "purify_on": "significance"}
_RULES = {"class_rule": "delta_thresholds", "polytomous_class_rule": "effect_size_thresholds"}
"""Each with the setting that is a short way to give its thresholds."""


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
    preset: Literal["naep", "difr", "jmetrik"] | None = option(
        None,
        "naep makes two passes, and drops and reviews only class C and CC items. difr and jmetrik "
        "give those programs' classes, with no purification unless it is asked for.",
        "NAME",
    )
    field_test: ItemList = option(
        None, "Items that are studied, but are never in the matching score.", "SPEC"
    )
    field_test_matching: Literal["with_item", "operational"] = option(
        "with_item",
        "What a field-test item is matched on: with_item adds its own score to the operational "
        "score, and operational does not.",
        "RULE",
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
    class_rule: ClassRule | None = option(
        None,
        "Your own rule for items with two scores, as in measure=smd,b=0.05,c=0.1,test=none.",
        "RULE",
    )
    polytomous_class_rule: ClassRule | None = option(None, "The same for items with more.", "RULE")
    review: Literal["B", "C"] = option(
        "B",
        "B lists classes B and C for review, and items with a pattern. C lists class C alone.",
        "CLASS",
    )
    wording: Literal["test", "questionnaire"] = option(
        "test",
        "On a questionnaire, a group scores lower or higher, and is not disadvantaged.",
        "KIND",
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
        for name, rule in zip(_RULES, self.class_rules, strict=True):
            b = rule.b if rule.b_for_focal is None else rule.b_for_focal
            c = rule.c if rule.c_for_focal is None else rule.c_for_focal
            if rule.b > rule.c or b > c:
                raise ValueError(f"In {name}, b must not be above c, for either group.")
        if self.anchor == ():
            raise ValueError("anchor lists no item. Name the items that form the matching score.")
        return self

    @property
    def class_rules(self) -> tuple[ClassRule, ClassRule]:
        """Whole, for two scores and for more. What a given rule leaves out is as in the default."""
        return (
            _completed(self.class_rule, self.delta_thresholds, is_polytomous=False),
            _completed(self.polytomous_class_rule, self.effect_size_thresholds, is_polytomous=True),
        )

    @property
    def sizes_of_class_c(self) -> tuple[float, float]:
        """In delta for two scores and in effect size for more, whatever measure a rule cuts."""
        two, more = self.class_rules
        return (
            two.c if two.measure == "delta" else self.delta_thresholds[1],
            more.c if more.measure == "effect_size" else self.effect_size_thresholds[1],
        )

    @property
    def least_focal(self) -> int:
        return self.min_group_size if self.min_focal_size is None else self.min_focal_size

    @property
    def way_to_prorate(self) -> str:
        """What to type for missing='prorate', which the preset rules out."""
        if self.preset == "naep":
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
        imposed, defaults = (
            x.get(self.preset or "", {}) for x in (_IMPOSED_BY_PRESET, _DEFAULTS_OF_PRESET)
        )
        for (name, short), rule in zip(_RULES.items(), self.class_rules, strict=True):
            if short in self.model_fields_set and getattr(self, short) != (rule.b, rule.c):
                raise InputError(f"{name} and {short} give different thresholds. Keep one.")
            if name in imposed and short in self.model_fields_set:
                raise InputError(
                    f"The preset {self.preset} has its own thresholds. Leave out {short}."
                )
        unset = {name: x for name, x in defaults.items() if name not in self.model_fields_set}
        settings = self._imposing(f"the preset {self.preset}", imposed | unset)
        if has_match or self.anchor:
            cause = "match" if has_match else "anchor"
            if self.preset == "naep":
                instead = "" if has_match else " To study new items, list them in field_test."
                raise InputError(
                    f"The preset {self.preset} purifies the matching score, and {cause} fixes it. "
                    f"Give one of them.{instead}"
                )
            settings = settings._imposing(cause, _UNPURIFIED)
        is_textbook = settings.purification in ("two-stage", "iterative")
        if settings.purify_on == "class_c" and not is_textbook:
            raise InputError("purify_on class_c needs the purification two-stage or iterative.")
        if (
            self.field_test_matching == "operational"
            and self.field_test is None
            and not self.anchor
        ):
            raise InputError("field_test_matching is for the items of `field_test`. List them.")
        # A record keeps a given rule whole, and so needs none of today's defaults.
        whole = zip(_RULES, settings.class_rules, strict=True)
        rules = {name: rule for name, rule in whole if getattr(settings, name) is not None}
        return settings.model_copy(update=rules) if rules else settings

    def _imposing(self, cause: str, values: dict[str, Any]) -> Self:
        for name, value in values.items():
            if name in self.model_fields_set and getattr(self, name) != value:
                raise InputError(
                    f"{cause} sets {name} to {value}, so it cannot be {getattr(self, name)}."
                )
        return self.model_copy(update=values) if values else self


def _completed(
    given: ClassRule | None, thresholds: tuple[float, float], is_polytomous: bool
) -> ClassRule:
    default = _default_rule(thresholds, is_polytomous)
    return default.model_copy(update=given.model_dump(exclude_unset=True)) if given else default


@lru_cache
def _default_rule(thresholds: tuple[float, float], is_polytomous: bool) -> ClassRule:
    sizes = dict(zip("bc", thresholds, strict=True))
    return ClassRule.checked(
        ClassRule().model_dump() | sizes | (_NAEP_RULE if is_polytomous else {})
    )


ITEM_LISTS = tuple(name for name, x in Settings.model_fields.items() if NAMES_ITEMS in x.metadata)
"""The settings that list items."""
