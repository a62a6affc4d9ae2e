"""Seeded random tables, from crowded to very sparse."""

import numpy as np


def random_table(seed, rows=None, columns=None):
    generator = np.random.default_rng(seed)
    rows, columns = rows or generator.integers(2, 5), columns or generator.integers(2, 5)
    mean = [0.4, 1.5, 6, 40][seed % 4] * generator.uniform(0.3, 1.7, (rows, columns, 1))
    return generator.poisson(mean, (rows, columns, generator.integers(1, 9)))
