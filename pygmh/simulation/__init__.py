"""Simulated tests and studies. They run the same tabulation and statistics as `detect_dif`."""

from pygmh.simulation.abilities import Shape
from pygmh.simulation.design import Design
from pygmh.simulation.items import Item, ItemBank, simulate_test

__all__ = ["Design", "Item", "ItemBank", "Shape", "simulate_test"]
