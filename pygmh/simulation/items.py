"""Items of known parameters, and simulated responses to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError, require_choice
from pygmh._base.schema import Schema
from pygmh.dif.input.scoring import one_or_many
from pygmh.dif.tabulate.item_tables import Codes
from pygmh.simulation.abilities import Shape

ItemModel = Literal["rasch", "2pl", "3pl", "partial_credit", "graded"]
Pattern = Literal[
    "none", "uniform", "constant", "shift-high", "shift-low", "balanced", "non-uniform", "spread"
]

Location = Annotated[float, Field(ge=-50, le=50)]
_LARGEST_EXPONENT = 700


class Item(Schema):
    """One item's parameters. Every model's logit is `scale * a * (ability - b)`.

    Attributes:
        model: `"rasch"`, `"2pl"` or `"3pl"` for scores of 0 and 1. For scores from 0 to the number
            of b's, `"partial_credit"`, whose logits compare neighbouring scores, or `"graded"`,
            whose logits are those of reaching each score.
        b: The difficulty, the partial credit steps or the rising graded thresholds.
        a: The slope. A Rasch item's is 1.
        c: The chance of a right guess, for the 3PL.
        scale: 1.7 gives the normal metric.

    Examples:
        >>> from pygmh.simulation import Item
        >>> Item(model="3pl", a=1.2, b=0.5, c=0.2)
        Item(model='3pl', b=(0.5,), a=1.2, c=0.2, scale=1.0)
        >>> Item(model="graded", b=[-1, 0, 1]).b
        (-1.0, 0.0, 1.0)
    """

    model: ItemModel
    b: Annotated[tuple[Location, ...], BeforeValidator(one_or_many)] = Field(
        min_length=1, max_length=limits.ITEM_SCORE
    )
    a: float = Field(1.0, gt=0, le=50)
    c: float = Field(0.0, ge=0, lt=1)
    scale: float = Field(1.0, gt=0, le=50)

    @model_validator(mode="after")
    def _check_parameters(self) -> Self:
        if len(self.b) > 1 and self.model in ("rasch", "2pl", "3pl"):
            raise ValueError(f"A {self.model} item has one b. Use partial_credit or graded.")
        if self.c and self.model != "3pl":
            raise ValueError(f"A {self.model} item has no guessing parameter c. Use 3pl.")
        if self.a != 1 and self.model == "rasch":
            raise ValueError("A rasch item has a = 1. Use 2pl.")
        if self.model == "graded" and list(self.b) != sorted(self.b):
            raise ValueError(f"A graded item's thresholds must rise, unlike {list(self.b)}.")
        return self


@dataclass(frozen=True, eq=False)
class ItemBank:
    """A test's items as arrays, in any mix of models. Build one with `of` or `random`.

    It assumes one ability, and answers that are independent once that is known.

    Attributes:
        slope: Each item's `scale * a`.
        steps: The b's, indexed `[item, step]`, and padded with infinity, which nobody passes.
        guessing: Each item's c.
        is_partial_credit: Whether the item's logits compare neighbouring scores.

    Examples:
        A person of ability 0 has an even chance on an item of difficulty 0, unless it has DIF.

        >>> from pygmh.simulation import Item, ItemBank
        >>> bank = ItemBank.of([Item(model="rasch", b=0), Item(model="graded", b=[-1, 1])])
        >>> bank.probabilities(0)[0].round(3).tolist()
        [[0.5, 0.5, 0.0], [0.269, 0.462, 0.269]]
        >>> bank.with_dif([0], "uniform", 1).probabilities(0)[0, 0].round(3).tolist()
        [0.731, 0.269, 0.0]
    """

    slope: Floats
    steps: Floats
    guessing: Floats
    is_partial_credit: Flags

    @classmethod
    def of(cls, items: Sequence[Item]) -> "ItemBank":
        """The bank of these items, in their order."""
        if not items:
            raise InputError("A test needs at least one item.")
        items = [item if isinstance(item, Item) else Item.checked(item) for item in items]
        steps = np.full((len(items), max(len(item.b) for item in items)), np.inf)
        for row, item in zip(steps, items, strict=True):
            row[: len(item.b)] = item.b
        return cls(
            np.array([item.scale * item.a for item in items]),
            steps,
            np.array([item.c for item in items]),
            np.array([item.model == "partial_credit" for item in items]),
        )

    @classmethod
    def random(cls, items: int, model: str, generator: np.random.Generator) -> "ItemBank":
        """Standard normal b; a lognormal(0, 0.3) unless Rasch; c 0.2; three steps if polytomous."""
        require_choice("model", model, get_args(ItemModel))
        is_polytomous = model in ("partial_credit", "graded")
        steps = np.sort(generator.standard_normal((items, 3 if is_polytomous else 1)))
        has_slope = model in ("2pl", "3pl", "graded")
        return cls(
            generator.lognormal(0, 0.3, items) if has_slope else np.ones(items),
            steps,
            np.full(items, 0.2 if model == "3pl" else 0.0),
            np.full(items, model == "partial_credit"),
        )

    def __len__(self) -> int:
        return len(self.slope)

    @property
    def highest_scores(self) -> Integers:
        return np.asarray(np.isfinite(self.steps).sum(axis=1))

    def with_dif(self, items: Iterable[int], pattern: str, shift: float) -> "ItemBank":
        """The focal group's items. A positive `shift` makes those at these positions harder.

        `uniform` and `constant` shift every step, `shift-high` the last and `shift-low` the first.
        `balanced` shifts the first up and the last down, or with two scores, alternate items up
        and down. `non-uniform` multiplies the slope by exp(-shift). `spread` multiplies each step's
        distance from the item's mean step by it, so the lowest and highest scores become commoner.
        """
        require_choice("pattern", pattern, get_args(Pattern))
        given = np.array(list(items))
        if given.size and (
            given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < len(self)
        ):
            raise InputError(f"The items with DIF must be positions from 0 to {len(self) - 1}.")
        if not abs(shift) <= 50:
            raise InputError(f"shift must be a number from -50 to 50, not {shift}.")
        which = given.astype(np.intp)
        last = self.highest_scores[which] - 1
        steps, slope = self.steps.copy(), self.slope.copy()
        if pattern in ("uniform", "constant"):
            steps[which] += shift
        elif pattern == "shift-high":
            steps[which, last] += shift
        elif pattern == "shift-low":
            steps[which, 0] += shift
        elif pattern == "balanced":
            steps[which[last > 0], 0] += shift
            steps[which[last > 0], last[last > 0]] -= shift
            steps[which[last == 0][::2], 0] += shift
            steps[which[last == 0][1::2], 0] -= shift
        elif pattern == "non-uniform":
            slope[which] *= np.exp(-shift)
        elif pattern == "spread":
            if (last == 0).any():
                raise InputError(
                    "An item with one b has no spread. Use partial_credit or graded items, or the "
                    "pattern non-uniform."
                )
            centres = steps[which].mean(axis=1, where=np.isfinite(steps[which]), keepdims=True)
            steps[which] = centres + np.exp(-shift) * (steps[which] - centres)
        if (steps[:, 1:] < steps[:, :-1])[~self.is_partial_credit].any():
            raise InputError(
                f"A {pattern} shift of {shift} would cross a graded item's thresholds. "
                "Use a smaller shift, or partial_credit items."
            )
        return replace(self, slope=slope, steps=steps)

    def with_random_dif(self, sd: float, generator: np.random.Generator) -> "ItemBank":
        """Every item's b's moved together, by its own normal draw with mean 0 and this SD."""
        if not 0 <= sd <= 10:
            raise InputError(f"dif_sd must be a number from 0 to 10, not {sd}.")
        if sd == 0:  # Drawing would move the random stream of everything that follows.
            return self
        return replace(self, steps=self.steps + generator.normal(0, sd, (len(self), 1)))

    def probabilities(self, abilities: ArrayLike) -> Floats:
        """The chance of each score, indexed `[person, item, score]`."""
        ability = np.atleast_1d(np.asarray(abilities, np.float64))
        at_least = np.zeros((self.steps.shape[1] + 2, len(self), len(ability)))
        at_least[0] = 1
        for items, cumulative in self._cumulative_probabilities(ability):
            at_least[1 : len(cumulative) + 1, items] = cumulative
        return np.asarray((at_least[:-1] - at_least[1:]).T)

    def respond(self, abilities: ArrayLike, generator: np.random.Generator) -> Codes:
        """Scores indexed `[person, item]`."""
        ability = np.atleast_1d(np.asarray(abilities, np.float64))
        uniform = generator.random((len(self), len(ability)))
        scores = np.empty(uniform.shape, np.int8)
        for items, cumulative in self._cumulative_probabilities(ability):
            scores[items] = (uniform[items] < cumulative).sum(axis=0, dtype=np.int8)
        return scores.T

    def _cumulative_probabilities(self, ability: Floats) -> Iterator[tuple[Flags, Floats]]:
        """P(score >= k), indexed `[k - 1, item, person]`, for each model and number of steps."""
        highest = self.highest_scores
        for count, is_partial_credit in set(zip(highest, self.is_partial_credit, strict=True)):
            items = (highest == count) & (self.is_partial_credit == is_partial_credit)
            steps = self.steps[items, :count].T[:, :, np.newaxis]
            logits = self.slope[items, np.newaxis] * (ability - steps)
            if is_partial_credit:
                yield items, _partial_credit_cumulative(logits)
            else:
                guessing = self.guessing[items, np.newaxis]
                odds_against = np.exp(np.minimum(-logits, _LARGEST_EXPONENT))
                yield items, guessing + (1 - guessing) / (1 + odds_against)


def _partial_credit_cumulative(logits: Floats) -> Floats:
    # Row by row, because NumPy accumulates slowly along a short first axis.
    for step in range(1, len(logits)):
        logits[step] += logits[step - 1]
    largest = logits.max(axis=0, initial=0)
    weights = np.exp(logits - largest)
    for step in reversed(range(len(weights) - 1)):
        weights[step] += weights[step + 1]
    return np.asarray(weights / (weights[0] + np.exp(-largest)))


def simulate_test(
    items: Sequence[Item] | ItemBank,
    n_reference: int,
    n_focal: int,
    *,
    dif_items: Iterable[int] = (),
    pattern: str = "uniform",
    shift: float = 0.5,
    dif_sd: float = 0.0,
    focal_mean: float = 0.0,
    shape: Shape | None = None,
    seed: int | np.random.Generator = 0,
) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """Simulate two groups' responses to a test whose DIF is known.

    People are independent, each has one ability, and everyone answers every item.

    Args:
        items: The reference group's items.
        n_reference: The size of the reference group, whose mean ability is 0.
        n_focal: The size of the focal group.
        dif_items: The positions of the items with DIF, from 0.
        pattern: See `ItemBank.with_dif`.
        shift: The size of the DIF. A positive one is against the focal group.
        dif_sd: Gives every item a little DIF as well: a normal shift with mean 0 and this SD.
        focal_mean: The focal group's mean ability, also called impact.
        shape: The shape of both groups' abilities. The default is normal.
        seed: The same seed gives the same data.

    Returns:
        The scores, with a row for each person and the columns `item1`, `item2` and so on, and each
        person's group, `"reference"` or `"focal"`. Both are ready for `detect_dif`.

    Notes:
        `shift` and `dif_sd` are in the units of b. A Rasch item's delta is -2.35 times its shift.

    Examples:
        >>> import pygmh
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b / 4) for b in range(-5, 5)]
        >>> responses, group = simulate_test(items, 4000, 3000, dif_items=[2], shift=1)
        >>> responses.shape
        (7000, 10)
        >>> table = pygmh.detect_dif(responses, group, reference="reference").table
        >>> table.loc[table["dif_class"] != "A", ["item", "dif_class"]].values.tolist()
        [['item3', 'C-']]
    """
    bank = items if isinstance(items, ItemBank) else ItemBank.of(items)
    if not all(isinstance(size, int | np.integer) and size > 0 for size in (n_reference, n_focal)):
        raise InputError(f"Group sizes are whole numbers from 1, not {n_reference} and {n_focal}.")
    if not np.isfinite(focal_mean):
        raise InputError(f"focal_mean must be a number, not {focal_mean}.")
    enforce_responses(n_reference + n_focal, len(bank) * bank.steps.shape[1])
    generator, shape = np.random.default_rng(seed), shape or Shape()
    reference = bank.respond(shape.sample(n_reference, generator), generator)
    focal_bank = bank.with_dif(dif_items, pattern, shift).with_random_dif(dif_sd, generator)
    focal = focal_bank.respond(shape.sample(n_focal, generator, focal_mean), generator)
    names = [f"item{number + 1}" for number in range(len(bank))]
    group = pd.Series(["reference"] * n_reference + ["focal"] * n_focal, name="group")
    return pd.DataFrame(np.vstack([reference, focal]), columns=names), group


def enforce_responses(people: int, steps: int) -> None:
    what, remedy = "Too many people x item steps to simulate", "Use fewer people or items."
    limits.enforce(people * steps, limits.SIMULATED_RESPONSES, what, remedy)
