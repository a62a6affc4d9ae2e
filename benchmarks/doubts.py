"""How often sound data stop a run, and how often an accident does.

    python benchmarks/doubts.py [SAMPLES]

It needs the simulated kinds and the real responses in ../shared.
"""

import runpy
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pygmh

SHARED = Path(__file__).resolve().parents[2] / "shared"
SIZES = (130, 400, 1500)
REVERSED = {"A": ["A1"], "C": ["C4", "C5"], "E": ["E1", "E2"], "N": None, "O": ["O2", "O5"]}
SCORED = [
    ("verbal_binary.csv", r"S\d", {}),
    ("verbal_3cat.csv", r"S\d", {}),
    ("msatb.csv", "Item", {}),
    ("fims.csv", "M1", {}),
    ("matura.csv", r"b\d", {}),
    ("pisa_reading.csv", r"R\d", {}),
    ("pisa2000.csv.gz", r"R\d", {}),
    ("promis_anxiety.csv", r"R\d", {}),
    ("conspiracist.csv", "q", {}),
    ("nhanes_phq9.csv", "DPQ0", {"missing_codes": [7, 9]}),
    *(("bfi.csv", rf"{scale}\d", {"reverse": items}) for scale, items in REVERSED.items()),
    ("timss_booklets.csv", "M0", {}),
    ("pisa2012.csv.gz", "PM", {}),
    ("naep2005.csv.gz", "M[01]", {}),
]
ACCIDENTS = """
    inputs/reversed inputs/zero_on_1_to_5 inputs/zero_on_1_or_2 inputs/total_column
    inputs/subtotal_column inputs/code_in_match inputs/answers inputs/credit_codes inputs/signed
    inputs/words scoring/options scoring/options_high_keys scoring/options_and_codes
    scoring/ten_is_right scoring/from_one scoring/weighted_marks scoring/age_among_items
    scoring/item_twice
""".split()


def stops(responses: pd.DataFrame, **options: object) -> bool:
    try:
        pygmh.detect_dif(responses, np.arange(len(responses)) % 2, reference=0, **options)
    except pygmh.InputError:
        return True
    return False


def rates(samples: int) -> Iterator[tuple[str, str, int | str, float]]:
    rng = np.random.default_rng(2027)
    for name, make in runpy.run_path(str(SHARED / "cases" / "clean_tests.py"))["KINDS"].items():
        for size in SIZES:
            made = (make(size, rng) for _ in range(samples))
            yield "simulated", name, size, np.mean([stops(x, **more) for x, _, more in made])
    files = [("real", SHARED / "data" / name, *rest) for name, *rest in SCORED]
    files += [("accident", SHARED / "cases" / f"{name}.csv", "Q", {}) for name in ACCIDENTS]
    for kind, path, items, options in files:
        data = pd.read_csv(path)
        for size in (*(size for size in SIZES if size < len(data)), "all"):
            drawn = (
                [data]
                if size == "all"
                else (data.sample(size, random_state=rng) for _ in range(samples))
            )
            stopped = [
                stops(x.filter(regex=f"^{items}"), **options, match=x.get("theta")) for x in drawn
            ]
            yield kind, f"{path.name} {items}", size, np.mean(stopped)


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    found = pd.DataFrame(rates(samples), columns=["kind", "data", "people", "stopped"])
    table = found.pivot_table("stopped", ["kind", "data"], "people", sort=False)
    print(table.to_string(na_rep="", float_format="{:.1%}".format))
