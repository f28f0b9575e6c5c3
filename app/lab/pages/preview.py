"""Hear any condition of a study, and see its spectrogram."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from flask import request
from werkzeug import Response

from app.lab import spectrogram
from app.lab.listening import played_here
from app.lab.web import console, show, study_named
from app.paradigms._task import Trial, Turn
from app.running import catalogue
from app.store import studies
from app.studies.conditions import Condition, all_factors, condition_of, render
from app.studies.plan import seeded
from app.studies.schema import Study, TaskBlock
from auditory.errors import EarbenchError
from auditory.sound import Sound


@dataclass
class _Preview:
    """The trial that the query asks for. What it leaves out, or the block lacks, takes the first value."""

    study: Study

    @classmethod
    def of(cls, name: str) -> "_Preview":
        study = catalogue.version(studies.latest_version(study_named(name).id).id).design.study
        if not study.tasks:
            raise EarbenchError("This study has no listening task yet. Add one under Design.")
        return cls(study)

    @cached_property
    def block(self) -> TaskBlock:
        return {block.name: block for block in self.study.tasks}.get(
            request.args.get("block", ""), self.study.tasks[0]
        )

    @cached_property
    def factors(self) -> dict[str, list[Any]]:
        return all_factors(self.study, self.block)

    @cached_property
    def levels(self) -> dict[str, Any]:
        levels = {
            name: {str(level): level for level in levels}.get(
                request.args.get(f"level.{name}", ""), levels[0]
            )
            for name, levels in self.factors.items()
        }
        if track := self.block.track:
            asked = request.args.get(f"level.{track.setting}", math.nan, float)
            low, high = sorted((track.easiest, track.hardest))
            value = min(max(asked, low), high) if math.isfinite(asked) else track.presented(track.begin())
            levels[track.setting] = round(value) if track.whole else value
        return levels

    @cached_property
    def condition(self) -> Condition:
        return condition_of(self.study, self.block, self.levels)

    @cached_property
    def items(self) -> list[str]:
        return list(self.condition.task.items())

    @property
    def item(self) -> str:
        return request.args["item"] if request.args.get("item") in self.items else self.items[0]

    @property
    def draw(self) -> int:
        return request.args.get("draw", 0, int)

    @cached_property
    def trial(self) -> Trial:
        return self.condition.task.draw(Turn(self.item, 0, seeded("preview", self.draw), self.block.text))

    @cached_property
    def sound(self) -> Sound:
        return render(self.condition.recipe(self.trial.drawn))


@console.get("/studies/<name>/hear")
def hear(name: str) -> str:
    query = urlencode(request.args.to_dict())
    return show("hear", study=study_named(name), preview=_Preview.of(name), query=query, scale=spectrogram)


@console.get("/studies/<name>/hear/sound")
def preview_sound(name: str) -> Response:
    preview = _Preview.of(name)
    return played_here(preview.sound, limit_db_spl=preview.study.ceiling_db_spl)


@console.get("/studies/<name>/hear/spectrogram")
def preview_spectrogram(name: str) -> Response:
    return Response(spectrogram.spectrogram_png(_Preview.of(name).sound), mimetype="image/png")
