"""How many beeps? A pure-tone screen that nobody passes by always saying yes."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.paradigms._task import Drawn, Equipment, Labels, Mix, Paradigm, Trial, Turn
from auditory.errors import EarbenchError
from auditory.sound import Sound

_RATE_HZ = 48_000
_COUNTS = ("none", "one", "two", "three")
_BEEP_S, _PERIOD_S, _RAMP_S = 0.25, 0.5, 0.03
_FIRST_ONSET_S = (0.2, 0.7)
_TRIAL_S = 2.1


class Task(Paradigm):
    text: ClassVar = {
        "title": "How many beeps?",
        "instructions": "While the screen says Listen, there may be one, two or three soft beeps in one ear. "
        "Sometimes there are none.\n\nChoose how many you heard.",
        "question": "How many beeps did you hear?",
        "none": "None",
        "one": "One",
        "two": "Two",
        "three": "Three",
    }
    method: ClassVar = (
        "Listeners counted up to three 250 ms tones of {frequency_hz} Hz, played to the {test_ear} ear at "
        "{level_db} dB {level_unit}. Trials without a tone were as frequent as each count."
    )
    crossed: ClassVar = {"beeps": list(range(len(_COUNTS)))}
    reported: ClassVar = ("frequency_hz", "test_ear", "level_db", "level_unit")

    frequency_hz: int = Field(1000, ge=125, le=8000, description="The tone's frequency")
    test_ear: Literal["left", "right"] = Field("right", description="The ear that the tone is played to")
    level_db: float = Field(45, ge=-20, le=110, description="The tone's level, in level_unit")
    level_unit: Literal["SPL", "HL"] = Field(
        "SPL", description="Sound pressure level, or hearing level by the lab's reference thresholds"
    )
    reference_db_spl: dict[
        Annotated[str, Field(pattern=r"^[1-9]\d*$")], Annotated[float, Field(ge=-20, le=60)]
    ] = Field({}, description="For HL: your earphones' reference threshold at each frequency in Hz")
    beeps: int = Field(1, ge=0, lt=len(_COUNTS), description="The number of tones; 0 is a catch trial")

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if self.level_unit == "SPL" and self.reference_db_spl:
            raise ValueError('reference_db_spl is used only with level_unit = "HL"')
        return self

    @property
    def tone_db_spl(self) -> float:
        # Not a validator, which would also ask for the default frequency in a study that never plays it.
        if self.level_unit == "HL" and str(self.frequency_hz) not in self.reference_db_spl:
            raise EarbenchError(
                f"dB HL needs your earphones' reference threshold at {self.frequency_hz} Hz in reference_db_spl"
            )
        return self.level_db + self.reference_db_spl.get(str(self.frequency_hz), 0)

    @property
    def n_choices(self) -> int:
        return len(_COUNTS)

    def skip_reason(self, equipment: Equipment) -> str | None:
        if equipment.transducer != "headphones":
            return f"it needs headphones, and this listener's profile says {equipment.transducer}"
        if equipment.ear not in (self.test_ear, "both"):
            return f"it tests the {self.test_ear} ear, and this listener uses only the {equipment.ear}"
        return None if equipment.calibrated else "without a calibration, the tones' levels are unknown"

    def draw(self, turn: Turn) -> Trial:
        return Trial(
            {"onset_s": round(turn.rng.uniform(*_FIRST_ONSET_S), 3)},
            _COUNTS[self.beeps],
            {
                "choices": [
                    {"id": word, "label": turn.text[word], "key": str(count)}
                    for count, word in enumerate(_COUNTS)
                ],
                "onset_s": 0,
                "answer_from_s": _TRIAL_S,
            },
            {"tone_db_spl": round(self.tone_db_spl, 6)},
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        beep = Sound.tone(self.frequency_hz, _BEEP_S, _RATE_HZ, level_db_spl=self.tone_db_spl).ramped(_RAMP_S)
        beeps = Sound.silence(_TRIAL_S, _RATE_HZ)
        for number in range(self.beeps):
            beeps += beep.placed(at_s=drawn["onset_s"] + number * _PERIOD_S, duration_s=_TRIAL_S)
        return Sound(
            np.outer(mix(beeps).samples, [self.test_ear == "left", self.test_ear == "right"]), _RATE_HZ
        )

    def fixed_effects(self, terms: Sequence[str]) -> str:
        return " + ".join(term for term in terms if term != "factor(beeps)")

    def typical_accuracy(self, labels: Labels) -> float:
        above_db = self.level_db - (5 if self.level_unit == "HL" else 15)
        return 1 - 0.75 / (1 + math.exp(above_db / 3)) if self.beeps else 0.99
