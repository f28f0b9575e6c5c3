"""Many settings of Messing's model on the same sounds, sharing all the work that they can."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from app.rehearsal.cochlear import recall
from app.rehearsal.probes import Probe
from auditory.cochlea.loops import Floats
from auditory.cochlea.matching import Mimic, mean_squares
from auditory.cochlea.model import BAND
from auditory.cochlea.stages import RATE_HZ, mean_rates_db
from auditory.sound import Sound

_NOISE_ABOVE_FLOOR_DB = (2.0, 6.0, 10.0)
# In steps of 4 dB, like the noise above them, so that most of the closed loop's gains serve twice.
_CLOSED_FLOORS_DB = (61.0, 65.0, 69.0)
_OPEN_FLOORS_DB = (45.0, 50.0, 55.0, 60.0, 65.0, 70.0, 75.0)
_NINE = tuple(product((50.0, 60.0, 70.0), (0.0, 5.0, 10.0)))
_FIVE = ((60.0, 10.0), (59.0, 10.0), (61.0, 10.0), (60.0, 9.0), (60.0, 11.0))


def front_ends(mimic: Mimic, fixed: Collection[str], floors_db: Sequence[float] = ()) -> list[Mimic]:
    """The periphery's settings that the thesis searched, apart from those that are `fixed`."""
    closed = mimic.kind == "cochlea-closed"
    choices: dict[str, Sequence] = {
        "floor_db": floors_db or (_CLOSED_FLOORS_DB if closed else _OPEN_FLOORS_DB),
        "window_ms": (8, 10, 12),
        "stretch": (False, True),
    }
    if closed:
        choices["noise_above_floor_db"] = list(product(_NOISE_ABOVE_FLOOR_DB, repeat=3))
    else:
        choices["normalise"] = (False, True)
    free = {name: levels for name, levels in choices.items() if name not in fixed}
    return _varied(mimic, (dict(zip(free, levels, strict=True)) for levels in product(*free.values())))


def back_ends(mimic: Mimic, fixed: Collection[str]) -> list[Mimic]:
    """Each of the thesis's nine conditions as the template, and its appendix B's sets of several."""
    sets = [mimic.templates] if "templates" in fixed else [*((levels,) for levels in _NINE), _NINE, _FIVE]
    rules = [mimic.combine] if "combine" in fixed else ["least", "mean"]
    return _varied(
        mimic,
        ({"templates": own, "combine": rule} for own in sets for rule in rules[: 2 if len(own) > 1 else 1]),
    )


def _varied(mimic: Mimic, changes: Iterator[dict]) -> list[Mimic]:
    return [Mimic.of_settings(mimic.kind, mimic.model_dump(exclude={"kind"}) | change) for change in changes]


def margins_db(candidates: Sequence[Mimic], memory: tuple, probes: Sequence[Probe]) -> NDArray[np.float64]:
    """Of shape (candidates, probes): how much nearer the right word of one pair lies than the wrong one.

    The candidates must agree in kind and in the span that they hear.
    """
    played = [probe.play(memory) for probe in probes]
    groups: dict[tuple, list[int]] = {}
    for number, (probe, trial) in enumerate(zip(probes, played, strict=True)):
        groups.setdefault(recall(probe.task, trial.sound, trial.choices), []).append(number)
    lessons = list(dict.fromkeys(levels for mimic in candidates for levels in mimic.templates))

    margins = np.empty((len(candidates), len(probes)))
    for (frame, words), numbers in groups.items():
        sounds = [played[number].sound for number in numbers]
        sounds += [frame.lesson(word, levels, memory) for word in words for levels in lessons]
        heard = _SharedRates(sounds, frame.span_s(candidates[0]))
        side = np.array([1 if played[number].expected == words[0].text else -1 for number in numbers])
        for row, mimic in zip(margins, candidates, strict=True):
            rates = heard.by(mimic)
            templates = rates[len(numbers) :].reshape(2, len(lessons), *rates.shape[1:])
            own = templates[:, [lessons.index(levels) for levels in mimic.templates]]
            first, second = mimic.word_distances_db(mean_squares(rates[: len(numbers)], own)).T
            row[numbers] = side * (second - first)
    return margins


class _SharedRates:
    """Channels are independent, so one run for each level of the noise serves every mix of the three bands."""

    def __init__(self, sounds: Sequence[Sound], span_s: dict[str, float]) -> None:
        self.sounds, self.span_s = [sound.resampled(RATE_HZ) for sound in sounds], span_s
        self._gains: dict[tuple, Sequence] = {}
        self._sums: dict[tuple, Sequence[Floats]] = {}
        self._rates: dict[tuple, Floats] = {}

    def by(self, mimic: Mimic) -> Floats:
        """What `mimic.hear` gives for each sound."""
        low, middle, high = (self._evenly(mimic, above_db) for above_db in mimic.noise_above_floor_db)
        return mimic.stretched(np.where(BAND == 0, low, np.where(BAND == 1, middle, high)))

    def _evenly(self, mimic: Mimic, above_db: float) -> Floats:
        above_db = above_db if mimic.kind == "cochlea-closed" else 0
        loop = (mimic.normalise, mimic.floor_db + above_db)
        clipping = (*loop, mimic.floor_db, mimic.ceiling_db)
        if clipping not in self._sums:
            even = mimic.model_copy(update={"noise_above_floor_db": (above_db,) * 3})
            gains = self._gains.get(loop, [None] * len(self.sounds))
            runs = [
                even.rate_sums(sound, gain_db=gain_db, **self.span_s)
                for sound, gain_db in zip(self.sounds, gains, strict=True)
            ]
            self._sums[clipping], self._gains[loop] = zip(*runs, strict=True)
        if (key := (*clipping, mimic.window_ms)) not in self._rates:
            self._rates[key] = np.array(
                [mean_rates_db(sums, window_ms=key[-1]) for sums in self._sums[clipping]]
            )
        return self._rates[key]
