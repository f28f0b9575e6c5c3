"""A condition: a paradigm's settings with a processor. With a trial's random choices it is a recipe."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import TypeAdapter

from app.paradigms import paradigm
from app.paradigms._task import Drawn, Paradigm
from app.studies.kept_files import located
from app.studies.schema import PROCESSOR_PREFIX, Study, TaskBlock
from auditory.errors import EarbenchError
from auditory.processors import Processor
from auditory.sound import Sound

Levels = dict[str, Any]
Recipe = dict[str, Any]

_PROCESSOR: TypeAdapter[Processor] = TypeAdapter(Processor)


@dataclass(frozen=True)
class Condition:
    paradigm: str
    task: Paradigm
    processor: Processor

    def render(self, drawn: Drawn) -> Sound:
        return self.task.render(drawn, located(self.processor))

    def recipe(self, drawn: Drawn) -> Recipe:
        return {
            "paradigm": self.paradigm,
            "version": self.task.version,
            "settings": self.task.model_dump(),
            "processor": self.processor.model_dump(mode="json"),
            "drawn": drawn,
        }

    @classmethod
    def of_recipe(cls, recipe: Recipe) -> "Condition":
        task = paradigm(recipe["paradigm"])(**recipe["settings"])
        return cls(recipe["paradigm"], task, _PROCESSOR.validate_python(recipe["processor"]))


def render(recipe: Recipe) -> Sound:
    """A trial's sound at its true level. Pure, so any process can make it again."""
    return Condition.of_recipe(recipe).render(recipe["drawn"])


def condition_of(study: Study, block: TaskBlock, levels: Levels) -> Condition:
    """The block's settings, with the given factor levels and tracked value in their place."""
    settings = block.settings | levels
    tuning = {
        key.removeprefix(PROCESSOR_PREFIX): settings.pop(key)
        for key in list(settings)
        if key.startswith(PROCESSOR_PREFIX)
    }
    task = paradigm(block.paradigm)(**settings)
    if task.processing not in study.processors:
        raise EarbenchError(
            f"there is no processor {task.processing!r}; choose from {', '.join(study.processors)}"
        )
    processor = study.processors[task.processing]
    if tuning:
        processor = type(processor)(**(processor.model_dump() | tuning))
    return Condition(block.paradigm, task, processor)


def crossing(factors: Mapping[str, list[Any]]) -> list[Levels]:
    return [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]


def between_factors(study: Study, block: TaskBlock) -> dict[str, list[Any]]:
    """Those of the study's between-listener factors that are settings of this block's paradigm."""
    fields = paradigm(block.paradigm).model_fields
    return {
        name: levels
        for name, levels in study.between.items()
        if name in fields or name.startswith(PROCESSOR_PREFIX)
    }


def all_factors(study: Study, block: TaskBlock) -> dict[str, list[Any]]:
    return block.within | between_factors(study, block)


def first_levels(study: Study, block: TaskBlock) -> Levels:
    """The levels of one condition of the block, for what all its conditions share."""
    return {name: levels[0] for name, levels in all_factors(study, block).items()}
