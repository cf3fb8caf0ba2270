"""Importing Great Expectations in under half the usual time, and without its side effects."""

import gc
import logging
import sys
import warnings
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

# GX imports these at once, at two fifths of its cost, though only its distribution tests use them.
RARELY_USED = ("altair", "scipy.stats")


class _Deferred(ModuleType):
    """Imports the real module on first use. LazyLoader will not do: an `import` statement triggers it."""

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(self.__name__), name)


@cache
def import_gx() -> None:
    """Call this before importing a module that imports GX."""
    deferred = [_Deferred(name) for name in RARELY_USED if name not in sys.modules]
    was_collecting, show_warning = gc.isenabled(), warnings.showwarning
    sys.modules.update({module.__name__: module for module in deferred})
    gc.disable()
    try:
        import_module("great_expectations")
    finally:
        for module in deferred:
            module.withdraw()
        if warnings.showwarning is not show_warning:
            logging.captureWarnings(False)  # GX diverts the whole process's warnings to logging.
        if not gc.get_freeze_count():
            # Moves the new classes to the oldest generation without scanning them.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()
