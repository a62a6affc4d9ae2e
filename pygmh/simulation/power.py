"""Power, and the sample size that reaches it.

A search that stops at the first size to reach the target stops on lucky draws. So the search here
only finds the neighbourhood, and the answer comes from a curve through fresh simulations there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtr, ndtri

from pygmh._base import limits
from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError, require_choice, require_probability
from pygmh.simulation.design import Design
from pygmh.simulation.formats import MIN_GROUP_SIZE
from pygmh.simulation.items import Item, Pattern
from pygmh.simulation.runner import run_study

LARGEST_FOCAL = 20_000
_FIRST_SIZE = 50
_SPACING = np.array([-3, -2, -1, 1, 2, 3]) * 0.18  # In log size: from 0.58 to 1.72 times.
_MAX_FITS = 5
_POOR_FIT_PVALUE = 0.01
_Z = float(ndtri(0.975))


@dataclass(frozen=True, eq=False)
class ProbitCurve:
    """The probit of the chance, as a straight line in √(n_R n_F / (n_R + n_F)).

    That root is proportional to 1 / SE, so the line is the large-sample form of a test's power.
    """

    n_reference: int
    coefficients: Floats
    covariance: Floats
    fit_pvalue: float

    @classmethod
    def through(cls, rates: dict[int, float], replications: int, n_reference: int) -> "ProbitCurve":
        """By maximum likelihood, in the form of reweighted least squares."""
        terms = _design_matrix(list(rates), n_reference)
        # Adding 0.1 successes and 0.1 failures keeps the line finite where every rate is 0 or 1.
        rate = (np.array(list(rates.values())) * replications + 0.1) / (replications + 0.2)
        z = ndtri(rate)
        for _ in range(25):
            chance, density = ndtr(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
            weight = replications * density**2 / (chance * (1 - chance))
            residual = (rate - chance) / density
            covariance = np.linalg.inv(terms.T * weight @ terms)
            coefficients = covariance @ (terms.T * weight @ (z + residual))
            z = np.clip(terms @ coefficients, -5, 5)
        fit_pvalue = chdtrc(max(len(rates) - 2, 1), weight @ residual**2)
        return cls(n_reference, coefficients, covariance, float(fit_pvalue))

    def at(self, sizes: ArrayLike) -> pd.DataFrame:
        """The `chance` at each size, and the `low` and `high` ends of its 95% interval."""
        terms = _design_matrix(sizes, self.n_reference)
        z = terms @ self.coefficients
        margin = _Z * np.sqrt((terms @ self.covariance * terms).sum(axis=1))
        bands = {"chance": ndtr(z), "low": ndtr(z - margin), "high": ndtr(z + margin)}
        return pd.DataFrame({"n_focal": np.asarray(sizes), **bands})


class SizeFound(NamedTuple):
    size: int
    interval: tuple[int, int | None]
    curve: ProbitCurve


def find_size(
    simulate: Callable[[int], float],
    target: float,
    *,
    n_reference: int,
    replications: int,
    smallest: int,
) -> tuple[SizeFound | None, list[int]]:
    """The size that reaches the target, or None, and the sizes that were simulated last.

    Each call of `simulate` must give the rate in new replications, independent of all others.
    """
    rates = _double_until_reached(simulate, target)
    if max(rates.values()) < target:
        return None, list(rates)
    centre, spacing = _interpolate_size(rates, target, smallest), _SPACING
    for fits_left in reversed(range(_MAX_FITS)):
        sizes = _sizes_around(centre, spacing, smallest)
        rates = {size: simulate(size) for size in sizes}
        curve = ProbitCurve.through(rates, replications, n_reference)
        within = curve.at(np.arange(sizes[0], sizes[-1] + 1))
        size = _first_size_where(within, within["chance"] >= target)
        if size is None and sizes[-1] == LARGEST_FOCAL:
            break
        if size is None or size == sizes[0] > smallest:  # Recentre, and do not extrapolate.
            centre = size or sizes[-1]
        elif curve.fit_pvalue < _POOR_FIT_PVALUE and fits_left:  # Refit on a narrower range.
            centre, spacing = size, spacing / 3
        else:
            return SizeFound(size, _fieller_interval(curve, target, size, smallest), curve), sizes
    return None, sizes


def _double_until_reached(simulate: Callable[[int], float], target: float) -> dict[int, float]:
    size = _FIRST_SIZE
    rates = {size: simulate(size)}
    while rates[size] < target and size < LARGEST_FOCAL:
        size = min(2 * size, LARGEST_FOCAL)
        rates[size] = simulate(size)
    return rates


def _interpolate_size(rates: dict[int, float], target: float, smallest: int) -> float:
    """A first guess, between the last size that fell short and the one that did not."""
    known = ({smallest: 0.0} | rates).items()
    sizes, chances = np.array(list(known)[-2:]).T
    return float(np.exp(np.interp(target, chances, np.log(sizes))))


def _sizes_around(centre: float, spacing: Floats, smallest: int) -> list[int]:
    """Distinct sizes, moved up or down together where they would pass a limit."""
    lowest = np.clip(centre * np.exp(spacing[0]), smallest, LARGEST_FOCAL / np.exp(np.ptp(spacing)))
    sizes = np.round(lowest * np.exp(spacing - spacing[0])).astype(int)
    return [int(size) for size in np.maximum(sizes, sizes[0] + np.arange(len(sizes)))]


def _fieller_interval(
    curve: ProbitCurve, target: float, size: int, smallest: int
) -> tuple[int, int | None]:
    """The sizes around `size` at which the curve's 95% band contains the target."""
    band = curve.at(np.arange(smallest, LARGEST_FOCAL + 1))
    too_small = band.loc[(band["high"] < target) & (band["n_focal"] < size), "n_focal"]
    low = int(too_small.max()) + 1 if len(too_small) else smallest
    return low, _first_size_where(band, (band["low"] >= target) & (band["n_focal"] >= size))


def _first_size_where(band: pd.DataFrame, condition: "pd.Series[Any]") -> int | None:
    return int(band.loc[condition, "n_focal"].iloc[0]) if condition.any() else None


def _design_matrix(sizes: ArrayLike, n_reference: int) -> Floats:
    n_focal = np.asarray(sizes, np.float64)
    root = np.sqrt(n_focal * n_reference / (n_focal + n_reference))
    return np.column_stack([np.ones_like(root), root])


CHANCES = ["power", "flag", "class_a", "class_b", "class_c", "no_class"]


@dataclass(frozen=True, eq=False)
class PowerResult:
    """What `power_analysis` found.

    Attributes:
        curve: The simulated chances, as they came out: for each `n_focal` and `measure`, the
            `rate` and its Monte Carlo standard error `se`. The measures are `power` (a significant
            test), `flag` (class B or C), `class_a`, `class_b`, `class_c` and `no_class`.
        n_focal: The size that was given, or the smallest at which the fitted chance reaches the
            target. It is None if no size up to 20,000 was shown to reach it.
        interval: The 95% interval of a size that was found, for Monte Carlo error. Its upper end
            is None if it passes 20,000.
        fitted: For a size that was found, the fitted `chance` of the criterion at each `n_focal`
            over the range of `curve`, with the `low` and `high` ends of its 95% interval.
        target: The chance to reach, or None if the size was given.
        criterion: The measure that `target` applies to.
        design: The test and the conditions that were simulated.

    Examples:
        >>> import pygmh
        >>> result = pygmh.power_analysis(
        ...     10, n_reference=500, n_focal=200, shift=0.6, replications=100, workers=1
        ... )
        >>> result.curve.query("measure == 'flag'").round(2)
            n_focal measure  rate    se
        1       100    flag  0.55  0.05
        7       200    flag  0.81  0.04
        13      400    flag  0.89  0.03
    """

    curve: pd.DataFrame
    n_focal: int | None
    target: float | None
    criterion: str
    design: Design
    interval: tuple[int, int | None] | None = None
    fitted: pd.DataFrame | None = None

    def to_frame(self) -> pd.DataFrame:
        """`curve`, with the fitted numbers if a size was found. It is the command's CSV.

        The criterion's rows gain `fitted`, `fitted_low` and `fitted_high`. The size that was found
        has a row too, which alone has its interval, `n_focal_low` and `n_focal_high`.
        """
        if self.fitted is None or self.interval is None:
            return self.curve
        names = {"chance": "fitted", "low": "fitted_low", "high": "fitted_high"}
        fitted = self.fitted.rename(columns=names).assign(measure=self.criterion)
        low, high = self.interval
        found = pd.DataFrame([{"n_focal": self.n_focal, "n_focal_low": low, "n_focal_high": high}])
        found = found.astype("Int64").assign(measure=self.criterion)
        keys = ["n_focal", "measure"]
        rows = pd.concat([self.curve[keys], found[keys]]).drop_duplicates()
        for part in (self.curve, fitted, found):
            rows = rows.merge(part, on=keys, how="left")
        return rows.sort_values("n_focal", kind="stable", ignore_index=True)


def power_analysis(
    test: int | Sequence[Item],
    *,
    n_reference: int,
    shift: float,
    n_focal: int | None = None,
    power: float | None = None,
    criterion: str | None = None,
    item: int | None = None,
    pattern: str = "uniform",
    focal_mean: float = 0.0,
    purification: str = "median",
    alpha: float = 0.05,
    replications: int = 1000,
    seed: int = 0,
    workers: int | None = None,
    on_size: Callable[[int], None] = lambda size: None,
) -> PowerResult:
    """The chance of detecting one item's DIF, or the focal group size that gives a chance.

    Give either `n_focal` or `power`. The simulation assumes normal abilities with an SD of 1 in
    both groups, complete answers, and no DIF in the other items.

    Args:
        test: The items, or a length for Rasch items at the quantiles of a normal distribution.
        n_reference: The size of the reference group.
        shift: The size of the DIF, on the scale of b. For a Rasch item, delta is -2.35 times it.
        n_focal: The size of the focal group. Half and twice that size are tried too.
        power: The chance to reach, for which `n_focal` is then estimated.
        criterion: What `power` is the chance of: `"power"` (a significant test, the default),
            `"flag"` (class B or C) or `"class_c"`.
        item: The number of the item with DIF, from 1. The default is the middle one.
        pattern: See `ItemBank.with_dif`.
        focal_mean: The focal group's mean ability; the reference group's is 0.
        purification: As in `detect_dif`, or `"naep"` for the rule of that preset.
        alpha: As in `detect_dif`.
        replications: The data sets simulated for each size.
        seed: The same seed gives the same answer.
        workers: The number of local processes.
        on_size: Called before each size is simulated.

    Returns:
        A `PowerResult`, with the simulated chances, the size and its interval.

    Notes:
        With `power`, sizes are doubled until one reaches it. Six sizes around that point are then
        simulated afresh, and a probit line in √(n_R n_F / (n_R + n_F)) is fitted to them. The size
        is where the line reaches `power`, and its interval is where the line's 95% band does. The
        interval covers Monte Carlo error only, and halves with four times the `replications`.

    Examples:
        >>> import pygmh
        >>> result = pygmh.power_analysis(
        ...     10, n_reference=500, shift=0.8, power=0.8, replications=200, workers=1
        ... )
        >>> result.n_focal, result.interval
        (96, (90, 102))
    """
    if (n_focal is None) == (power is None):
        raise InputError("Give either `n_focal`, or the `power` to reach.")
    if criterion is not None and power is None:
        raise InputError(
            "`criterion` says which chance `power` is. With `n_focal` every chance is given, "
            "so leave `criterion` out."
        )
    criterion = "power" if criterion is None else criterion
    require_choice("criterion", criterion, ("power", "flag", "class_c"))
    require_choice("pattern", pattern, (name for name in get_args(Pattern) if name != "none"))
    items = rasch_test(int(test)) if isinstance(test, int | np.integer) else list(test)
    conditions = {
        "n_reference": n_reference,
        "focal_mean": focal_mean,
        "pattern": pattern,
        "shift": shift,
    }
    values: dict[str, Any] = {
        "title": "Power to detect DIF",
        "test": items,
        "dif_items": [(len(items) + 1) // 2 if item is None else item],
        "analysis": {"purification": purification, "measure": CHANCES},
        "alpha": alpha,
        "replications": replications,
        "seed": seed,
    }
    design = Design.checked(values | {"conditions": conditions | {"n_focal": n_focal}})
    if len(design.cells) > 1 or len(design.outcomes) > len(CHANCES):
        raise InputError("Each setting takes one value. To compare several, use run_study.")
    if min(design.cells[0].sizes) < limits.PRIVATE_GROUP:
        raise InputError(
            f"A group of fewer than {limits.PRIVATE_GROUP} people is never analysed, so it has no "
            "power. Give a larger `n_reference` or `n_focal`."
        )
    tried: dict[int, pd.DataFrame] = {}

    def chance(size: int, seed: int) -> float:
        on_size(size)
        sized = values | {"conditions": conditions | {"n_focal": size}, "seed": seed}
        tried[size] = run_study(Design.checked(sized), workers=workers)
        return float(tried[size]["rate"].iloc[CHANCES.index(criterion)])

    def curve(sizes: list[int]) -> pd.DataFrame:
        table = pd.concat({size: tried[size] for size in sizes}, names=["n_focal"])
        return table.reset_index("n_focal").reset_index(drop=True)

    if power is None:
        given = design.cells[0].sizes[1]
        sizes = sorted({max(given // 2, limits.PRIVATE_GROUP), given, 2 * given})
        for size in sizes:
            chance(size, seed)
        return PowerResult(curve(sizes), given, None, criterion, design)

    require_probability("power", power)
    seeds = np.random.default_rng(design.seed)  # The fit needs its sizes to be independent.
    found, sizes = find_size(
        lambda size: chance(size, int(seeds.integers(2**63))),
        power,
        n_reference=design.cells[0].sizes[0],
        replications=design.replications,
        smallest=limits.PRIVATE_GROUP if criterion == "power" else MIN_GROUP_SIZE,
    )
    if found is None:
        return PowerResult(curve(sizes), None, power, criterion, design)
    fitted = found.curve.at(np.arange(sizes[0], sizes[-1] + 1))
    return PowerResult(curve(sizes), found.size, power, criterion, design, found.interval, fitted)


def rasch_test(length: int) -> list[Item]:
    if not 2 <= length <= limits.ITEMS:
        raise InputError(f"A test's length must be from 2 to {limits.ITEMS:,}, not {length}.")
    return [Item(model="rasch", b=b) for b in ndtri((np.arange(length) + 0.5) / length)]
