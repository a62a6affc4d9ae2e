"""Generalized Mantel-Haenszel statistics and differential item functioning."""

import lazy_loader

__version__ = "0.3.0"

# The public names are in `__init__.pyi`. Each is imported when it is first used, so that
# `pygmh --help` need not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
