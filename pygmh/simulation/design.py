"""The design of a simulation study, and the measures that it reports."""

import itertools
import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import field_validator, model_validator
from pydantic_core import to_jsonable_python

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh._base.errors import require_choice
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import DELTA_PER_LOGIT
from pygmh.simulation.formats import CLASS_RULES, Condition, Outcome, StoredDesign
from pygmh.simulation.items import ItemBank, enforce_responses


class Measure(NamedTuple):
    """A rate: the share of one kind of item to which an event happens."""

    items: Literal["studied", "clean", "dif", "negligible", "large"]
    event: str
    name: str
    """Its heading in a table."""


MEASURES = {
    "rejection": Measure("studied", "significant", "rejection rate"),
    "type_1_error": Measure("clean", "significant", "Type I error"),
    "power": Measure("dif", "significant", "power"),
    "false_flag": Measure("clean", "flag", "false flags"),
    "false_b": Measure("clean", "b", "false class B"),
    "false_c": Measure("clean", "c", "false class C"),
    "flag": Measure("dif", "flag", "DIF flagged"),
    "class_a": Measure("dif", "a", "DIF in class A"),
    "class_b": Measure("dif", "b", "DIF in class B"),
    "class_c": Measure("dif", "c", "DIF in class C"),
    "no_class": Measure("dif", "none", "DIF with no class"),
    "crossing": Measure("dif", "crossing", "DIF marked crossing"),
    "shape": Measure("dif", "shape", "DIF marked shape"),
    "review": Measure("dif", "review", "DIF listed for review"),
    "false_crossing": Measure("clean", "crossing", "falsely marked crossing"),
    "false_shape": Measure("clean", "shape", "falsely marked shape"),
    "false_review": Measure("clean", "review", "falsely listed for review"),
    "flag_if_negligible": Measure("negligible", "flag", "negligible DIF flagged"),
    "flag_if_large": Measure("large", "flag", "large DIF flagged"),
    "unstable_delta": Measure("studied", "delta_moves", "unstable deltas"),
    "unstable_flag": Measure("studied", "flag_moves", "unstable flags"),
}


def true_sizes(
    reference: ItemBank, focal: ItemBank, abilities: Floats, settings: Settings
) -> dict[str, Flags]:
    """The items whose DIF has the size of class A (`negligible`) and of class C (`large`).

    That is their delta, or with more than two scores their effect size, in infinite groups that
    are matched on true ability. Both groups are given these `abilities`.
    """
    probabilities = np.array([bank.probabilities(abilities) for bank in (reference, focal)])
    right, wrong = probabilities[..., 1], probabilities[..., 0]
    for_reference, for_focal = (right * wrong[::-1]).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        delta = DELTA_PER_LOGIT * np.abs(np.log(for_reference / for_focal))

    scores = np.arange(probabilities.shape[-1])
    means = (probabilities @ scores).mean(axis=1)
    variance = (probabilities @ scores**2).mean(axis=(0, 1)) - means.mean(axis=0) ** 2
    effect_size = ratio(np.abs(means[1] - means[0]), np.sqrt(np.maximum(variance, 0)))

    small_delta, large_delta = settings.delta_thresholds
    small_effect, large_effect = settings.effect_size_thresholds
    is_polytomous = reference.highest_scores > 1
    return {
        "negligible": np.where(is_polytomous, effect_size <= small_effect, delta < small_delta),
        "large": np.where(is_polytomous, effect_size > large_effect, delta >= large_delta),
    }


class Design(StoredDesign):
    """A checked study design, from `read_design`, or from a dictionary by `Design.checked`.

    Its attributes are the keys of a design file. A dictionary with no `version` is of the newest.

    Attributes:
        factors: The keys of `conditions` and `analysis` whose values are lists.
        cells: Each combination of the conditions. The last key changes fastest.
        outcomes: Each combination of purification, statistic and measure.

    Examples:
        >>> from pygmh.simulation import Design
        >>> design = Design.checked({"conditions": {"items": 20, "group_size": [100, 400]}})
        >>> design.factors, design.outcomes[0].purification
        (['group_size', 'measure'], 'median')
    """

    @field_validator("conditions", "analysis")
    @classmethod
    def _convert_numpy_values(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A checkpoint stores these as JSON, which NumPy's numbers and arrays are not."""
        plain: dict[str, Any] = to_jsonable_python(values, fallback=_to_builtin)
        return plain

    @cached_property
    def condition_levels(self) -> list[dict[str, Any]]:
        return _cross_levels(self.conditions)

    @cached_property
    def outcome_levels(self) -> list[dict[str, Any]]:
        return _cross_levels(self.full_analysis)

    @property
    def row_levels(self) -> list[dict[str, Any]]:
        """The levels of each row of results: every condition crossed with every outcome."""
        return [cell | outcome for cell in self.condition_levels for outcome in self.outcome_levels]

    @cached_property
    def cells(self) -> list[Condition]:
        return [Condition.checked(levels, "conditions") for levels in self.condition_levels]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [Outcome.checked(levels, "analysis") for levels in self.outcome_levels]

    @property
    def factors(self) -> list[str]:
        given = self.conditions | self.full_analysis
        return [name for name, levels in given.items() if isinstance(levels, list)] or ["measure"]

    def levels(self, key: str) -> list[Any]:
        """The one or more values of a key of `conditions` or `analysis`."""
        value = (self.conditions | self.full_analysis)[key]
        return value if isinstance(value, list) else [value]

    @cached_property
    def _fixed_bank(self) -> ItemBank:
        return ItemBank.of(self.test)

    def length(self, cell: Condition) -> int:
        return cell.items or len(self.test)

    def bank(self, cell: Condition, generator: np.random.Generator) -> ItemBank:
        return (
            ItemBank.random(cell.items, cell.model, generator) if cell.items else self._fixed_bank
        )

    def has_dif(self, cell: Condition) -> Flags:
        """`dif_items`, or else the first `dif_share` of the items that are studied."""
        numbers = np.arange(1, self.length(cell) + 1)
        studied = numbers[~np.isin(numbers, self.anchor)]
        chosen = self.dif_items or studied[: math.floor(cell.dif_share * len(studied) + 0.5)]
        return np.isin(numbers, chosen) & (cell.pattern != "none")

    def items_by_kind(self, cell: Condition) -> dict[str, Flags]:
        """Masks of the studied, DIF and clean items. With `dif_sd`, no item is clean."""
        studied = ~np.isin(np.arange(1, self.length(cell) + 1), self.anchor)
        has_dif = self.has_dif(cell)
        clean = studied & ~has_dif & (cell.dif_sd == 0)
        return {"studied": studied, "dif": studied & has_dif, "clean": clean}

    def settings(self, purification: str) -> Settings:
        """The `detect_dif` settings of one purification. The caller applies `anchor`."""
        rule = {"purification": purification, "purify_on": "significance"}
        if purification == "naep":
            rule = {"purification": "two-stage", "purify_on": "class_c"}
        return Settings.checked({**CLASS_RULES, **rule, "alpha": self.alpha})

    def unused_keys(self) -> Iterator[str]:
        """A message, with its remedy, for each key that would have no effect."""
        given, cells = self.conditions, self.cells
        patterns = {cell.pattern for cell in cells}
        describes_dif = "shift" in given or ("pattern" in given and patterns != {"none"})
        if describes_dif and not self.dif_items and "dif_share" not in given:
            yield "shift and pattern apply to no item. Give dif_share or dif_items."
        for cell in cells:
            if cell.dif_share and cell.pattern != "none" and not self.has_dif(cell).any():
                yield (
                    f"A dif_share of {cell.dif_share:g} rounds to no item in a test of "
                    f"{self.length(cell)}. Raise it, or write 0."
                )
                break
        if isinstance(cells[0].shift, dict):
            for pattern in cells[0].shift:
                if pattern not in patterns - {"none"}:
                    yield f"The shift for {pattern} is not used. Add that pattern, or remove it."
        for name in self.shapes:
            if all(cell.shape != name for cell in cells):
                yield f"The shape {name!r} is not used. Name it in conditions > shape, or drop it."
        if "impact" in given and "focal_mean" not in given:
            yield "impact only says where focal_mean is added. Give focal_mean, or remove impact."
        if any(outcome.statistic != "primary" for outcome in self.outcomes) and all(
            MEASURES[outcome.measure].event != "significant" for outcome in self.outcomes
        ):
            yield "statistic is used only by type_1_error, power and rejection. Add one of them."
        if self.layout.captions:
            levels = itertools.product(*map(self.levels, self.layout.tables))
            tables = {" ".join(map(str, table)) for table in levels}
            for name in self.layout.captions:
                if name not in tables:
                    yield f"The caption {name!r} fits no table. Name a level of layout > tables."

    @model_validator(mode="after")
    def _check_design(self) -> Self:
        for cell in self.cells:
            self._check_cell(cell)
        for outcome in self.outcomes:
            require_choice("measure", outcome.measure, MEASURES)
            if self.anchor and outcome.purification != "none":
                raise ValueError(
                    f"anchor fixes the matching score, so {outcome.purification} purification "
                    "cannot apply. Leave out one of them."
                )
        for name in (*self.layout.tables, *self.layout.columns):
            require_choice("A factor in layout", name, self.factors)
        if self.layout.plot is not None:
            varied = [name for name in self.factors if name in self.conditions]
            if not varied:
                raise ValueError("layout > plot needs a condition that is a list. Remove it.")
            require_choice("layout > plot", self.layout.plot, varied)
        if len({*self.layout.tables, *self.layout.columns}) < len(
            self.layout.tables + self.layout.columns
        ):
            raise ValueError("The layout names a factor twice.")
        # Version 1 allowed keys that change nothing, and its designs must always run.
        if self.version > 1 and (problem := next(self.unused_keys(), None)):
            raise ValueError(problem)
        return self

    def _check_cell(self, cell: Condition) -> None:
        if bool(cell.items) == bool(self.test) or (self.test and "model" in self.conditions):
            raise ValueError("Give either test (item parameters) or conditions > items and model.")
        if self.dif_items and "dif_share" in self.conditions:
            raise ValueError("Give either dif_items or conditions > dif_share.")
        if "group_size" in self.conditions and cell.n_reference and cell.n_focal:
            raise ValueError("Give either group_size, or n_reference and n_focal.")
        if max((*self.dif_items, *self.anchor), default=0) > self.length(cell):
            raise ValueError(f"dif_items and anchor must be numbers from 1 to {self.length(cell)}.")
        if isinstance(cell.shift, dict) and cell.pattern not in ("none", *cell.shift):
            raise ValueError(f"shift has no size for the pattern {cell.pattern}.")
        require_choice("shape", cell.shape, ["normal", *self.shapes])
        if (
            cell.items
            and cell.model == "graded"
            and cell.pattern.startswith(("shift-", "balanced"))
        ):
            raise ValueError(
                f"A {cell.pattern} shift can cross thresholds that are drawn at random. "
                "List the graded items in test, or use partial_credit."
            )
        bank = self.bank(cell, np.random.default_rng(0))
        enforce_responses(sum(cell.sizes), bank.steps.size)
        bank.with_dif(np.flatnonzero(self.has_dif(cell)), cell.pattern, cell.size_of_shift)


def _to_builtin(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)


def _cross_levels(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The full factorial of the values that are lists."""
    levels = [value if isinstance(value, list) else [value] for value in values.values()]
    count = math.prod(map(len, levels))
    limits.enforce(min(count, 10**18), limits.CONDITIONS, "Too many cells", "Split the study.")
    for name, options in zip(values, levels, strict=True):
        if not options or len(set(map(repr, options))) < len(options):
            raise ValueError(f"{name} must list one or more levels, each once.")
        if len(options) > 1 and any(isinstance(option, dict | list) for option in options):
            raise ValueError(f"The levels of {name} must be numbers or words.")
    return [dict(zip(values, cell, strict=True)) for cell in itertools.product(*levels)]
