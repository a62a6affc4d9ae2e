"""The sampling design: who weighs how much, and which replicates give the variance."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from pygmh._base import text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError
from pygmh.survey import replication
from pygmh.survey.checks import (
    Column,
    aligned_columns,
    checked_replicates,
    checked_weights,
    positions,
    spread_of_replicates,
)
from pygmh.survey.columns import check_combination
from pygmh.survey.replication import Jackknife, ReplicateWeights

_FEW_DF = 10


class SamplingDesign:
    """How a sample was drawn. Pass it as `design=` to `detect_dif` or `stratified_table`.

    Give `weight` alone, or with one of `replicates`, `zone` and `half`, or `psu`. Every variance
    is then c Σ (θ_r - θ)² over replicates r, about the full sample's estimate θ.

    Args:
        data: A data frame, in which the other arguments may name columns. Without it, each is the
            column itself. Series are aligned by label.
        weight: Each person's sampling weight. People whose weight is 0 are left out and counted.
        replicates: The replicate weights, which are whole weights and not factors: a data frame, a
            matrix, or with `data` a list of names or a pattern such as `"W_FSTR*"`.
        replicate_method: With `replicates`, `"fay"` (PISA), `"brr"`, `"jk1"` or `"jk2"` (NAEP).
            With `zone`, `"jk2"` (TIMSS to 2011) or `"jk2-full"` (TIMSS from 2015).
        fay: Fay's factor, if it is not 0.5.
        zone: The jackknife zone.
        half: The half of the zone, 0 or 1. A zone's replicate doubles half 1 and drops half 0.
        psu: The unit that was sampled first, such as the school. It needs no `weight`.
        design_strata: The strata within which those units were sampled. A unit's label need be
            unique only within its stratum.

    Attributes:
        df: The design's degrees of freedom.
        weights: Each person's weight, which is 1 if none was given.
        cautions: What in the design deserves a second look, in sentences.

    Notes:
        Describe the whole sample, even to analyse a part of it. To leave people out, make their
        group blank: their units then still count toward the variance. With `weight` alone, each
        person is a unit, which understates the variance of a clustered sample.

    Examples:
        >>> import pandas as pd
        >>> pupils = pd.DataFrame({"w": [8, 8, 12, 12, 9, 9], "school": [1, 1, 2, 2, 3, 3]})
        >>> design = SamplingDesign(pupils, weight="w", psu="school")
        >>> design
        Sampling design: weights w; jackknife over 3 units of school; 2 df.
        >>> SamplingDesign(weight=pupils["w"]).df
        5
    """

    def __init__(
        self,
        data: Any = None,
        *,
        weight: Any = None,
        replicates: Any = None,
        replicate_method: str | None = None,
        fay: float | None = None,
        zone: Any = None,
        half: Any = None,
        psu: Any = None,
        design_strata: Any = None,
    ) -> None:
        roles = {"weight": weight, "zone": zone, "half": half, "psu": psu}
        roles |= {"design_strata": design_strata, "replicates": replicates}
        given = {role: values for role, values in roles.items() if values is not None}
        check_combination(given, replicate_method, fay)
        columns, supplied, self.index = aligned_columns(data, given)
        self.names = {role: column.name for role, column in columns.items()}
        self.method = replicate_method
        listed = [column.name for column in supplied] or None
        more = {"replicates": listed, "replicate_method": replicate_method, "fay": fay}
        self.keywords = self.names | {name: x for name, x in more.items() if x is not None}

        if weight is None:
            weights = np.ones(len(columns["psu"].values))
        else:
            weights = checked_weights(columns["weight"])
        # A part of a design knows the whole, and its people's positions there.
        self._whole: SamplingDesign | None = None
        self.rows: Integers = np.arange(len(weights))
        self.cautions: tuple[str, ...] = ()
        self.replication: ReplicateWeights | Jackknife
        if replicates is None:
            self._set_jackknife(weights, columns)
        else:
            self._set_replicates(weights, columns["weight"], supplied, fay)
        if self.df < _FEW_DF:
            caution = f"The design has only {self.df} df, so its standard errors are rough."
            if psu is not None and design_strata is None:
                caution += " If units are numbered within strata, give design_strata too."
            self.cautions += (caution,)

    def _set_jackknife(self, weights: Floats, columns: dict[str, Column]) -> None:
        if "zone" in columns:
            is_full = self.method == "jk2-full"
            jackknife = replication.jackknife_of_zones(
                weights, columns["zone"], columns["half"], is_full
            )
            zones = text.counted(len(jackknife.scale), "zone")
            self._variance = f"{self.method} over {zones} of {self.names['zone']}"
        elif "psu" in columns:
            jackknife = replication.jackknife_of_clusters(
                weights, columns["psu"], columns.get("design_strata")
            )
            count = len(jackknife.design_stratum)
            self._variance = f"jackknife over {count:,} units of {self.names['psu']}"
            if "design_strata" in columns:
                strata = text.counted(len(jackknife.scale), "stratum", "strata")
                self._variance += f" in {strata} of {self.names['design_strata']}"
        else:
            jackknife = replication.jackknife_of_people(weights, self.names["weight"])
            self._variance = f"jackknife over {len(jackknife.design_stratum):,} people, unclustered"
        self.replication = jackknife
        self.df = len(jackknife.design_stratum) - len(jackknife.scale)

    def _set_replicates(
        self, weights: Floats, weight: Column, columns: list[Column], fay: float | None
    ) -> None:
        replicates = checked_replicates(columns, weight, weights, str(self.method))
        count, method = len(columns), str(self.method)
        factor = 0.5 if fay is None else fay
        scale = {
            "fay": 1 / (count * (1 - factor) ** 2),
            "brr": 1 / count,
            "jk1": (count - 1) / count,
            "jk2": 1.0,
        }[method]
        self.replication = ReplicateWeights(weights, replicates, scale)
        self.df = count - 1 if method == "jk1" else count
        method = f"fay, factor {factor:g}" if method == "fay" else method
        self._variance = f"{count:,} replicates {columns[0].name} to {columns[-1].name} ({method})"
        spread = spread_of_replicates(replicates, weights, scale)
        if not 0.6 < spread < 1.7:
            self.cautions += (
                f"The replicates vary {np.sqrt(spread):.2g} times as much as their method "
                f"({method}) implies, and the standard errors with them. Check the method and the "
                "list of replicates against the survey's documentation.",
            )

    @property
    def weights(self) -> Floats:
        return self.replication.weights

    @property
    def whole(self) -> "SamplingDesign":
        """The design as it was given, where this is a part of it or in another order."""
        return self._whole or self

    @property
    def description(self) -> str:
        """The design in a phrase, without its df."""
        weights = f"weights {self.names['weight']}" if "weight" in self.names else "no weights"
        return text.printable(f"{weights}; {self._variance}")

    def __repr__(self) -> str:
        return f"Sampling design: {self.description}; {self.df:,} df."

    def quantile(self, confidence_level: float = 0.95) -> float:
        """How many standard errors an interval reaches to each side: Student's t on `df`."""
        return -float(scipy.special.stdtrit(self.df, (1 - confidence_level) / 2))

    def _of(self, people: Flags | Integers) -> Self:
        """Some of the people, whose variance still rests on all the units."""
        part = copy.copy(self)
        part.replication = self.replication.of(people)
        part._whole, part.rows = self.whole, self.rows[people]
        part.index = None if self.index is None else self.index[people]
        return part


def design_for(design: object, index: "pd.Index[Any] | None", people: int) -> SamplingDesign:
    """The design in the order of these people."""
    if not isinstance(design, SamplingDesign):
        raise InputError(
            f"design must be a SamplingDesign, not a {type(design).__name__}. "
            "For weights alone, pass SamplingDesign(weight=...)."
        )
    if len(design.weights) != people:
        raise InputError(
            f"The design describes {text.people(len(design.weights))}, but the data have "
            f"{people:,}. Take both from one DataFrame. To analyse a part of a sample, keep "
            "everyone and make the others' group blank."
        )
    if design.index is None or index is None or design.index.equals(index):
        return design
    return design._of(positions(design.index, index, "the design"))


def require_rank(design: SamplingDesign, rank: int, test: str, remedy: str) -> None:
    if rank > design.df:
        raise InputError(
            f"Too few replicates: {test} has rank {rank}, but the design has only {design.df} df "
            f"({design.description}). Give all of the survey's replicates or units, or {remedy}."
        )


def domain_of(design: SamplingDesign, people: Flags) -> SamplingDesign:
    """A part whose df count only the units and design strata that hold its people.

    R's survey package does the same for a subset.
    """
    part, jackknife = design._of(people), design.replication
    if "psu" in design.names and isinstance(jackknife, Jackknife):
        units = np.unique(jackknife.unit[people & (jackknife.weights > 0)])
        part.df = max(len(units) - len(np.unique(jackknife.design_stratum[units])), 1)
    if part.df < design.df:
        part.cautions += (
            f"These groups are in only some of the sampling units, so their tests have {part.df} "
            f"df, and not the design's {design.df}.",
        )
    return part
