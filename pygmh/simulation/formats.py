"""What design files and checkpoints hold, and how those of version 1 are brought up to date.

Every default here, and those of `Item` and `Shape`, is part of the stored format: a design that
omits a key must give the same rates for ever. To change one, add a version and spell the
old default out in its migration. Nothing here follows the defaults of `detect_dif`.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from pygmh._base import limits
from pygmh._base.schema import Schema
from pygmh.simulation.abilities import Impact, Shape
from pygmh.simulation.items import Item, ItemModel, Location, Pattern

VERSION: Final = 2
CHECKPOINT_FORMAT: Final = "pygmh-study-checkpoint"
MIN_GROUP_SIZE: Final = 50
CLASS_RULES: Final = {
    "min_group_size": MIN_GROUP_SIZE,
    "delta_thresholds": (1.0, 1.5),
    "effect_size_thresholds": (0.17, 0.25),
}
"""The settings by which every study classes its items."""

Rule = Literal["median", "stepwise", "iterative", "two-stage", "naep", "none"]
ItemNumbers = tuple[Annotated[int, Field(ge=1)], ...]
Size = Annotated[int, Field(ge=1, le=limits.SIMULATED_RESPONSES)]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class Condition(Schema):
    """How the data of one cell of the design arise."""

    items: int | None = Field(None, ge=2, le=limits.ITEMS)
    """The length of a test whose parameters are drawn anew in each replication."""
    model: ItemModel = "rasch"
    group_size: Size = 500
    n_reference: Size | None = None
    n_focal: Size | None = None
    shape: str = "normal"
    focal_mean: Location = 0.0
    impact: Impact = "after"
    pattern: Pattern = "uniform"
    shift: Location | dict[Pattern, Location] = 0.5
    dif_share: float = Field(0.0, ge=0, le=1)
    dif_sd: float = Field(0.0, ge=0, le=10)
    """The SD of a normal shift that every item gets, drawn anew in each replication."""

    @property
    def sizes(self) -> tuple[int, int]:
        return self.n_reference or self.group_size, self.n_focal or self.group_size

    @property
    def size_of_shift(self) -> float:
        return self.shift.get(self.pattern, 0.0) if isinstance(self.shift, dict) else self.shift


class Outcome(Schema):
    """One rate to take from every cell."""

    purification: Rule
    statistic: Literal["primary", "general", "integer", "logrank", "logrank_ties"] = "primary"
    measure: str


class Layout(Schema):
    """How the rates are shown: which factors separate tables, and which run across."""

    tables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    captions: dict[str, str] = Field(default_factory=dict)
    summary: str = ""
    """The author's own conclusion, which comes before the one that is computed."""
    remark: str = ""
    plot: str | None = None
    """The condition that the plot and the conclusion go by. The default moves the rates most."""


class StoredDesign(Schema):
    """A design's keys. Version 2 adds to the values of version 1, and changes one default."""

    version: Literal[1, 2] = VERSION
    title: str = "Simulation study"
    replications: int = Field(1000, ge=1, le=limits.REPLICATIONS)
    seed: int = Field(0, ge=0)
    alpha: float = Field(0.05, gt=0, lt=0.5)
    test: tuple[Item, ...] = Field((), max_length=limits.ITEMS)
    dif_items: ItemNumbers = ()
    anchor: ItemNumbers = ()
    shapes: dict[str, Shape] = Field(default_factory=dict)
    conditions: dict[str, Any] = Field(default_factory=dict)
    """A `Condition`'s keys. Their order numbers the cells, and so seeds them."""
    analysis: dict[str, Any] = Field(default_factory=dict)
    """An `Outcome`'s keys."""
    layout: Layout = Layout()
    published: str | None = None
    """A CSV file beside the design, with the factors' columns and `published`."""

    @property
    def full_analysis(self) -> dict[str, Any]:
        """`analysis`, with the defaults of this design's version for the keys that it omits."""
        purification = "none" if self.anchor else {1: "stepwise", 2: "median"}[self.version]
        defaults = {"purification": purification, "measure": ["type_1_error", "power"]}
        return self.analysis | {key: defaults[key] for key in defaults if key not in self.analysis}


class CheckpointV2(Schema):
    format: Literal["pygmh-study-checkpoint"] = CHECKPOINT_FORMAT
    version: Literal[2] = 2
    design: dict[str, Any]
    """The keys of `StoredDesign` that decide the rates, with its own `version`."""
    done: list[Count]
    """For each condition, how many of its first replications are in `sums`."""
    sums: list[list[tuple[Count, Count, Count, Count, Count]]]
    """Indexed `[condition, outcome]`. For e events among m items: Σe, Σe², Σm, Σm² and Σem."""


class CheckpointV1(Schema):
    format: Literal["pygmh-study-checkpoint"] = CHECKPOINT_FORMAT
    version: Literal[1] = 1
    design: dict[str, Any]
    done: list[Count]
    sums: list[list[tuple[Count, Count]]]
    """Σe and Σe². Every replication of a condition counted the same items."""

    def migrated(self, items: Sequence[Sequence[int]]) -> dict[str, Any]:
        """The content in version 2. `items` holds m, indexed `[condition, outcome]`."""
        sums = [
            [
                (events, squares, done * m, done * m**2, events * m)
                for (events, squares), m in zip(row, counts, strict=True)
            ]
            for row, counts, done in zip(self.sums, items, self.done, strict=True)
        ]
        return {"design": {"version": 1} | self.design, "done": self.done, "sums": sums}
