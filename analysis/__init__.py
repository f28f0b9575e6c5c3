"""Data frames in; results, figures and reports out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.mixed.fit import glmer
    from analysis.tables import read_table

__all__ = ["glmer", "read_table"]
_HOMES = {"glmer": "analysis.mixed.fit", "read_table": "analysis.tables"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing one module of the package doesn't load the others.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
