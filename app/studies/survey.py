"""How loud and how long a study is, measured on trials rendered at the corners of its design."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import fmean, stdev
from typing import NamedTuple

from app.paradigms._task import Turn
from app.studies.conditions import Condition, Levels, all_factors, condition_of, crossing
from app.studies.plan import seeded, trial_counts
from app.studies.schema import Study, TaskBlock
from auditory.errors import EarbenchError
from auditory.sound import FULL_SCALE_DB_SPL

MAX_TRIAL_S = 120.0
_MAX_CORNERS = 64
_DRAWS = 12
_MARGIN_SDS, _MARGIN_DB = 5, 0.2
_SILENT_DB_SPL = -100.0
_USUAL_RESPONSE_S = 0.8
_USUAL_PAGE_S = 10.0


@dataclass(frozen=True)
class Survey:
    loudest_db_spl: float
    peak_db_spl: float  # the level of a sine with the same peak
    trials: int
    minutes: float
    trial_s: dict[str, float]  # by block, from one trial's start to the next


class _Measure(NamedTuple):
    level_db_spl: float
    peak_db_spl: float
    seconds: float


def survey(study: Study) -> Survey:
    """Refuses a study that could exceed its ceiling or full scale. A staircase's bounds count."""
    counts = trial_counts(study)
    measures = []
    for block in study.tasks:
        try:
            measures.append(_measure_block(study, block))
        except EarbenchError as error:
            raise EarbenchError(f"block {block.name!r}: {error}") from error
    seconds = sum(count * measure.seconds for count, measure in zip(counts, measures, strict=True))
    return Survey(
        round(max((measure.level_db_spl for measure in measures), default=0), 1),
        round(max((measure.peak_db_spl for measure in measures), default=0), 1),
        sum(counts),
        round((seconds + _USUAL_PAGE_S * (1 + len(study.blocks))) / 60, 1),
        {block.name: round(measure.seconds, 2) for block, measure in zip(study.tasks, measures, strict=True)},
    )


def _measure_block(study: Study, block: TaskBlock) -> _Measure:
    corners = _corners(study, block)
    conditions = [condition_of(study, block, levels) for levels in corners]
    items = [list(condition.task.items()) for condition in conditions]
    measure = cache(lambda corner, item, draw: _measure(block, conditions[corner], item, draw))
    first = [measure(corner, items[corner][0], 0) for corner in range(len(corners))]
    loudest = max(range(len(first)), key=lambda n: first[n].level_db_spl)
    peakiest = max(range(len(first)), key=lambda n: first[n].peak_db_spl)
    level_db_spl = _upper_bound(lambda item, draw: measure(loudest, item, draw).level_db_spl, items[loudest])
    peak_db_spl = _upper_bound(lambda item, draw: measure(peakiest, item, draw).peak_db_spl, items[peakiest])
    if level_db_spl > study.ceiling_db_spl:
        raise EarbenchError(
            f"its sounds could reach {level_db_spl:.1f} dB SPL{_where(corners[loudest])}, "
            f"above the ceiling of {study.ceiling_db_spl:g} dB SPL. Lower its levels or its staircase's bounds."
        )
    if peak_db_spl >= FULL_SCALE_DB_SPL:
        raise EarbenchError(
            f"its peaks could be {peak_db_spl - FULL_SCALE_DB_SPL:.1f} dB above full scale"
            f"{_where(corners[peakiest])}, and would clip. Lower its levels or its staircase's bounds."
        )
    return _Measure(level_db_spl, peak_db_spl, fmean(measure.seconds for measure in first))


def _upper_bound(measure_db: Callable[[str, int], float], items: list[str]) -> float:
    """Sounds are random, so a session will meet louder ones than any drawn here. Allow for their spread."""
    worst = max(items, key=lambda item: measure_db(item, 0))
    draws_db = [max(measure_db(worst, draw), _SILENT_DB_SPL) for draw in range(_DRAWS)]
    return fmean(draws_db) + _MARGIN_SDS * stdev(draws_db) + _MARGIN_DB


def _corners(study: Study, block: TaskBlock) -> list[Levels]:
    factors = all_factors(study, block)
    if block.track:
        factors[block.track.setting] = [block.track.easiest, block.track.hardest]
    if math.prod(map(len, factors.values())) > _MAX_CORNERS:
        factors = {
            name: sorted({min(levels), max(levels)})
            if all(type(v) in (int, float) for v in levels)
            else levels
            for name, levels in factors.items()
        }
    corners = crossing(factors)
    practice = [levels | block.practice_settings for levels in corners]
    return list({repr(sorted(levels.items())): levels for levels in corners + practice}.values())


def _measure(block: TaskBlock, condition: Condition, item: str, number: int) -> _Measure:
    trial = condition.task.draw(Turn(item, 0, seeded("survey", number), block.text))
    if trial.view["answer_from_s"] > MAX_TRIAL_S:
        raise EarbenchError(
            f"a trial would last {trial.view['answer_from_s']:.0f} s; the limit is {MAX_TRIAL_S:.0f} s."
        )
    sound = condition.render(trial.drawn)
    seconds = max(
        sound.duration_s + _USUAL_RESPONSE_S + condition.task.pause_s, trial.view.get("period_s", 0)
    )
    return _Measure(
        sound.fast_max_db_spl, FULL_SCALE_DB_SPL + 20 * math.log10(max(sound.peak, 1e-12)), seconds
    )


def _where(levels: Levels) -> str:
    return " with " + ", ".join(f"{name} = {level}" for name, level in levels.items()) if levels else ""
