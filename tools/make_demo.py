"""Write `pygmh/data/demo.csv`: 16 right-or-wrong items and 4 partial credit items."""

from pathlib import Path

import numpy as np
import pandas as pd

from pygmh.simulation import Item, ItemBank, Shape

generator = np.random.default_rng(0)
difficulties = np.linspace(-1.5, 1.5, 16).reshape(4, 4).T.ravel()
steps = [(-1.0, 0.5), (-1.0, 0.0, 1.0), (-0.5, 1.0), (-1.5, 0.0, 1.0)]
north = ItemBank.of(
    [Item(model="rasch", b=b) for b in difficulties]
    + [Item(model="partial_credit", b=b) for b in steps]
)
south = north
for number, shift in {4: 1.0, 9: 0.6, 13: -0.9, 18: 0.6}.items():
    south = south.with_dif([number - 1], "uniform", shift)

scores = np.vstack(
    [
        north.respond(Shape().sample(900, generator), generator),
        south.respond(Shape().sample(700, generator, mean=-0.4), generator),
    ]
)
data = pd.DataFrame(scores, columns=[f"Q{number}" for number in range(1, 21)])
data.insert(0, "group", ["North"] * 900 + ["South"] * 694 + [None] * 6)
data = data.sample(frac=1, random_state=generator)
data.insert(0, "id", range(1001, 1001 + len(data)))
data.to_csv(Path(__file__).parents[1] / "pygmh/data/demo.csv", index=False, lineterminator="\n")
