"""A programme's two forms, with their key."""

import numpy as np
import pandas as pd

ITEMS = [f"Q{number}" for number in range(1, 11)]
KEY = dict(zip(ITEMS, "ABCDABCDAB", strict=True))
GROUPS = {"group": "group", "reference": "R"}


def sitting(seed, shifts, reference=600, focal=400):
    """Raw answers. `shifts` make items harder for F, who also favour option D when wrong on Q1."""
    rng = np.random.default_rng(seed)
    is_focal = np.arange(reference + focal) >= reference
    ability, data = rng.normal(-0.5 * is_focal), {"group": np.where(is_focal, "F", "R")}
    for item, right in KEY.items():
        is_right = rng.logistic(size=len(ability)) < 1.5 * ability - shifts.get(item, 0) * is_focal
        wrong = rng.choice([option for option in "ABCD" if option != right], len(ability))
        if item == "Q1":
            wrong[is_focal & (rng.random(len(ability)) < 0.5)] = "D"
        data[item] = np.where(is_right, right, wrong)
    return pd.DataFrame(data)


def scores_of(answers):
    return answers.assign(**{x: (answers[x] == KEY[x]) * 1 for x in ITEMS if x in answers})
