"""Shapes of the ability distribution, by Fleishman's (1978) cubic of a normal variable."""

import itertools
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError, require_choice
from pygmh._base.schema import Schema

Coefficient = Annotated[float, Field(ge=-50, le=50)]
Impact = Literal["after", "before"]


class Shape(Schema):
    """The shape of a group's abilities: a + bZ + cZ² + dZ³, for a standard normal Z.

    The default is normal. `from_moments` solves for the coefficients.

    Attributes:
        a: The constant.
        b: The coefficient of Z.
        c: The coefficient of Z².
        d: The coefficient of Z³.

    Notes:
        Coefficients that are given are used as they are, so their mean and variance need not be
        0 and 1.

    References:
        Fleishman (1978), cited through Fidalgo and Quintanilla (2018), Revista Brasileira de
        Biometria 36(2), 438-452, section 3.1.

    Examples:
        >>> import numpy as np
        >>> from pygmh.simulation import Shape
        >>> flat = Shape.from_moments(kurtosis=-1)
        >>> round(flat.b, 4), round(flat.d, 4)
        (1.221, -0.0802)
        >>> flat.sample(500, np.random.default_rng(0), mean=-1).shape
        (500,)
    """

    a: Coefficient = 0.0
    b: Coefficient = 1.0
    c: Coefficient = 0.0
    d: Coefficient = 0.0

    @model_validator(mode="before")
    @classmethod
    def _accept_moments(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() & {"skewness", "kurtosis"}:
            return dict(cls.from_moments(**dict(_Moments.checked(given))))
        return given

    @classmethod
    def from_moments(cls, skewness: float = 0, kurtosis: float = 0) -> "Shape":
        """The shape with mean 0, variance 1, and this skewness and excess kurtosis.

        Raises:
            InputError: No cubic has these moments. The kurtosis must lie between about
                1.6 skewness² - 1.15 and 100.
        """
        from scipy.optimize import root

        def residuals(coefficients: Floats) -> list[float]:
            b, c, d = coefficients
            return [
                b**2 + 6 * b * d + 2 * c**2 + 15 * d**2 - 1,
                2 * c * (b**2 + 24 * b * d + 105 * d**2 + 2) - skewness,
                24 * b * d
                + 24 * c**2 * (1 + b**2 + 28 * b * d)
                + 24 * d**2 * (12 + 48 * b * d + 141 * c**2 + 225 * d**2)
                - kurtosis,
            ]

        starts = itertools.product(
            [1.3, 1, 0.5, 0, -1], np.array([0.1, 0.5]) * np.sign(skewness), [-0.15, 0, 0.2, 0.4]
        )
        found = [root(residuals, start, tol=1e-13).x for start in starts]
        solutions = [x for x in found if np.abs(residuals(x)).max() < 1e-10]
        if not solutions:
            raise InputError(
                f"Fleishman's cubic cannot have skewness {skewness} with excess kurtosis "
                f"{kurtosis}. The kurtosis must lie between about 1.6 skewness² - 1.15 and 100."
            )
        # Of several solutions, the usual one correlates most with Z.
        b, c, d = max(solutions, key=lambda x: abs(x[0] + 3 * x[2]))
        sign = np.sign(b + 3 * d) or 1.0
        return cls(a=-c, b=sign * b, c=c, d=sign * d)

    def sample(
        self, people: int, generator: np.random.Generator, mean: float = 0, impact: str = "after"
    ) -> Floats:
        """Random abilities. `ability` explains `mean` and `impact`."""
        return self.ability(generator.standard_normal(people), mean, impact)

    def ability(self, z: Floats, mean: float = 0, impact: str = "after") -> Floats:
        """`mean` is added `"after"` the cubic, which keeps the shape, or `"before"` it, to `z`."""
        require_choice("impact", impact, ("after", "before"))
        before, after = (mean, 0.0) if impact == "before" else (0.0, mean)
        z = z + before
        return self.a + z * (self.b + z * (self.c + z * self.d)) + after


class _Moments(Schema):
    skewness: float = Field(0.0, ge=-100, le=100)
    kurtosis: float = Field(0.0, ge=-1000, le=1000)
