"""Listening tasks. Each public module here is one paradigm, named after the module, with a class `Task`."""

import importlib
import pkgutil
from functools import cache

from app.paradigms._task import Paradigm
from auditory.errors import EarbenchError


def paradigm_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


@cache
def paradigm(name: str) -> type[Paradigm]:
    if name not in paradigm_names():
        raise EarbenchError(f"there is no paradigm {name!r}; choose from {', '.join(paradigm_names())}")
    return importlib.import_module(f"{__name__}.{name}").Task
