"""How `verify` grows with the groups, and what `--data` costs (Linux)."""

import sys
import tempfile
from pathlib import Path

from processes import measure


def write_data(folder):
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(0)

    def write(name, people, items, cuts, groups):
        latent = generator.normal(size=(people, 1)) - generator.normal(0, 0.6, items)
        scores = np.digitize(1.3 * latent + generator.logistic(size=latent.shape), cuts)
        data = pd.DataFrame(scores.astype(np.int8)).add_prefix("Q")
        data.assign(group=np.arange(people) % groups).to_csv(folder / f"{name}.csv", index=False)

    for groups in (8, 80):
        write(groups, 200 * groups, 20, [-2, -0.7, 0.7, 2], groups)
    write("large", 1_000_000, 60, [0], 2)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = Path(scratch), {}
        measure(__file__, folder)
        for name in (8, 80, "large"):
            options = ["--items", "Q*", "--group", "group", "--reference", 0]
            data = folder / f"{name}.csv"
            runs[name] = measure("-m", "pygmh", "dif", data, *options, "--out", folder / f"{name}")
        few, many = (measure("-m", "pygmh", "verify", folder / f"{x}").seconds for x in (8, 80))
        print(f"80 groups: {many:.1f} s, or {many / few:.1f} times as long as 8 groups")
        again = measure("-m", "pygmh", "verify", folder / "large", "--data", data).seconds
        ratio = again / runs["large"].seconds
        print(f"--data on 1,000,000 × 60: {again:.1f} s, or {ratio:.1f} times the run")


if __name__ == "__main__":
    write_data(Path(sys.argv[1])) if sys.argv[1:] else main()
