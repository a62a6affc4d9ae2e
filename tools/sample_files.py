"""Write the files that the manual's examples read: python tools/sample_files.py FOLDER"""

import contextlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
from scipy.linalg import hadamard

from pygmh._base.bundled import DEMO


def write_samples(folder):
    """The folder must be new, so that no file of the user's is replaced."""
    Path(folder).mkdir(parents=True)
    demo = pd.read_csv(DEMO)
    with contextlib.chdir(folder):
        write_examples(demo)
        write_surveys(demo)


def write_examples(demo):
    items, right_or_wrong = demo.filter(like="Q"), list(demo.columns[2:18])
    sitting = demo.assign(sex=1 + demo["id"] % 2, booklet=demo["id"] % 3, theta=items.mean(axis=1))
    sitting.to_csv("sitting.csv", index=False)
    sitting.to_excel("sitting.xlsx", sheet_name="Spring", index=False)
    coded = sitting.assign(
        Q2=items["Q2"].mask(demo.index < 50, 8), Q20=items["Q20"].mask(demo.index > 1500, 9)
    )
    coded.to_csv("coded.csv", index=False)
    demo.melt(["id", "group"], var_name="item", value_name="score").to_csv("long.csv", index=False)
    answers = demo.assign(**{item: demo[item].map({1: "A", 0: "B"}) for item in right_or_wrong})
    answers.to_csv("answers.csv", index=False)
    key = ["A" if item in right_or_wrong else "scored" for item in items]
    pd.DataFrame({"item": items.columns, "key": key}).to_csv("key.csv", index=False)
    strings = answers.filter(like="Q").astype(str).agg("".join, axis=1)
    records = demo["id"].astype(str) + " " + demo["group"].fillna("     ") + " " + strings
    words = demo[["Q18", "Q20", "Q17", "Q19"]].set_axis(["M1", "M2", "M3", "M4"], axis=1)
    words = words.assign(M2=3 - words["M2"]).map(
        ["never", "rarely", "sometimes", "often"].__getitem__
    )
    words.assign(group=demo["group"]).to_csv("mood.csv", index=False)
    Path("scan.dat").write_text("\n".join(records))
    pd.DataFrame({"item": items.columns, "a": 1.2, "b": 1 - items.mean().to_numpy()}).to_csv(
        "items.csv", index=False
    )


def write_surveys(demo, is_coded=True):
    """The demo in the names and codes of three surveys, with an invented design of 15 zones."""
    demo = demo.dropna().reset_index(drop=True)
    person, is_south = demo.index.to_numpy(), demo["group"] == "South"
    zone, half = person % 15, person // 15 % 2
    weight, sign = 10.0 + zone, (2 * half - 1)[:, np.newaxis]
    scores = demo.filter(like="Q").set_axis(range(1, 21), axis=1).clip(upper=2)
    is_omitted = scores.eq(0).mul(person % 2 == 0, axis=0)
    is_unreached = np.outer(person % 10 == 0, scores.columns > 18)

    def coded(values, omitted, not_reached):
        if not is_coded:
            return scores.mask(is_unreached, 9)
        return scores.replace(values).mask(is_omitted, omitted).mask(is_unreached, not_reached)

    def replicates(name, factors):
        return pd.DataFrame(weight[:, np.newaxis] * factors).add_prefix(name)

    timss = coded({0: 79, 1: 10, 2: 20}, 99, 96).add_prefix("M0")
    if is_coded:
        timss["M01"] = coded({0: 3, 1: 2}, 9, 6)[1]
    codes = {item: [6, 9] if item == "M01" else [96, 99] for item in timss if is_coded}
    timss = timss.assign(ITSEX=2 - is_south, TOTWGT=weight, JKZONE=zone, JKREP=half)
    pyreadstat.write_sav(timss, "timss.sav", missing_ranges=codes)

    ids = pd.DataFrame({"CNT": "DEU", "SCHOOLID": zone, "StIDStd": person})
    pisa = coded({}, 0, 8).add_prefix("PM")
    pisa["PM5"] = pisa["PM5"].mask(half == 0, 7 if is_coded else np.nan)
    ids.join(pisa).to_csv("pisa-items.csv", index=False)
    students = ids.assign(ST04Q01=2 - is_south, W_FSTUWT=weight)
    students = students.join(replicates("W_FSTR", 1 + sign * hadamard(16)[zone + 1] / 2))
    students[::-1].to_csv("pisa-students.csv", index=False)

    naep = coded({0: 1, 1: 2, 2: 3}, 8, 9).add_prefix("M0")
    naep = naep.assign(DSEX=1 + is_south, ORIGWT=weight, BOOK=half)
    naep.join(replicates("SRWT", 1 + sign * np.eye(15)[zone])).to_csv("naep.csv", index=False)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a new folder: python tools/sample_files.py samples")
    write_samples(sys.argv[1])
