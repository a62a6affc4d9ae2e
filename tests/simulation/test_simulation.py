import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, softmax

from pygmh.simulation import Item, ItemBank, Shape, simulate_test

ITEMS = [
    Item(model="rasch", b=0.5),
    Item(model="partial_credit", a=0.8, b=[0.4, -1, 1.2]),
    Item(model="2pl", a=1.5, b=-1),
    Item(model="graded", a=1.3, b=[-1, 0.5]),
    Item(model="3pl", a=0.9, b=1, c=0.2, scale=1.7),
]


def chances(ability):
    def two(right):
        return [1 - right, right, 0, 0]

    graded = -np.diff([1, *expit(1.3 * (ability - np.array([-1, 0.5]))), 0, 0])
    return np.array(
        [
            two(expit(ability - 0.5)),
            softmax(np.cumsum([0, *(0.8 * (ability - np.array([0.4, -1, 1.2])))])),
            two(expit(1.5 * (ability + 1))),
            graded,
            two(0.2 + 0.8 * expit(1.7 * 0.9 * (ability - 1))),
        ]
    )


@pytest.mark.parametrize("ability", [-1000, -2, 0.3, 1000])
def test_a_mixed_test_follows_each_models_formula(ability):
    bank, people = ItemBank.of(ITEMS), 50_000
    expected = chances(ability)
    assert bank.probabilities(ability)[0] == pytest.approx(expected, abs=1e-12)
    scores = bank.respond(np.full(people, ability), np.random.default_rng(0))
    shares = (scores[:, :, np.newaxis] == np.arange(4)).mean(axis=0)
    assert (
        np.abs(shares - expected) <= 4.5 * np.sqrt(expected * (1 - expected) / people) + 1e-12
    ).all()


@pytest.mark.parametrize(
    ("skewness", "kurtosis"),
    [(0, 0), (0, -1.15), (0.75, 0), (-1.5, 3), (2, 7), (3, 14), (0, 25), (4, 40), (1, 0.43)],
)
def test_fleishmans_shapes_have_their_moments(skewness, kurtosis):
    shape = Shape.from_moments(skewness, kurtosis)
    z, weights = hermegauss(20)
    ability = np.polyval([shape.d, shape.c, shape.b, shape.a], z)
    moments = [weights @ ability**power / weights.sum() for power in (1, 2, 3, 4)]
    assert moments == pytest.approx([0, 1, skewness, kurtosis + 3], abs=1e-8)


def test_an_impossible_shape_is_refused():
    with pytest.raises(ValueError, match="cannot have skewness 2"):
        Shape.from_moments(2, 1)


def test_impact_after_the_cubic_keeps_the_shape_and_before_it_does_not():
    shape = Shape.from_moments(0.75, 0)
    plain, after, before = (
        shape.sample(200_000, np.random.default_rng(0), *impact)
        for impact in ((), (-1,), (-1, "before"))
    )
    assert np.allclose(after, plain - 1)
    # For Z with mean -1, E Z = -1, E Z² = 2 and E Z³ = -4.
    assert before.mean() == pytest.approx(shape.a - shape.b + 2 * shape.c - 4 * shape.d, abs=0.01)


@pytest.mark.parametrize(
    ("pattern", "shifts"),
    [
        ("uniform", [[1], [1, 1, 1], [1]]),
        ("constant", [[1], [1, 1, 1], [1]]),
        ("shift-high", [[1], [0, 0, 1], [1]]),
        ("shift-low", [[1], [1, 0, 0], [1]]),
        ("balanced", [[1], [1, 0, -1], [-1]]),
        ("non-uniform", [[0], [0, 0, 0], [0]]),
    ],
)
def test_dif_patterns(pattern, shifts):
    bank = ItemBank.of(ITEMS)
    focal = bank.with_dif([0, 1, 2], pattern, 0.5)
    for item, steps, shift in zip(ITEMS, focal.steps, [*shifts, [0, 0], [0]], strict=True):
        assert steps[: len(shift)] == pytest.approx(item.b + 0.5 * np.array(shift))
    factor = np.exp(-0.5) if pattern == "non-uniform" else 1
    assert focal.slope / bank.slope == pytest.approx([factor] * 3 + [1, 1])


def test_crossed_thresholds_are_refused():
    with pytest.raises(ValueError, match="cross a graded"):
        simulate_test(ITEMS, 5, 5, dif_items=[3], pattern="shift-low", shift=2)


@pytest.mark.parametrize(
    "options", [{"dif_items": [False, True]}, {"dif_items": [5]}, {"shift": np.nan}]
)
def test_what_would_put_the_wrong_dif_in_is_refused(options):
    with pytest.raises(ValueError, match="must be"):
        simulate_test(ITEMS, 5, 5, **options)
