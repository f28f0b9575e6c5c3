"""Which of three sounds? The frame of the headphone checks."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from app.paradigms._task import Drawn, Equipment, Labels, Mix, Paradigm, Trial, Turn
from auditory.sound import Sound, concatenate

RATE_HZ = 48_000
SOUND_S = 1.0
_LEAD_S = 0.3
PLACES = {"first": "First", "second": "Second", "third": "Third"}


class HeadphoneCheck(Paradigm):
    gap_s: float = Field(0.5, ge=0.1, le=5, description="Silence between the three sounds")

    @abstractmethod
    def sounds(self, rng: np.random.Generator) -> list[Sound]:
        """Three stereo sounds of SOUND_S, the one to be chosen first."""

    @property
    def n_choices(self) -> int:
        return len(PLACES)

    def skip_reason(self, equipment: Equipment) -> str | None:
        if equipment.transducer != "headphones":
            return f"it checks for headphones, and this listener's profile says {equipment.transducer}"
        if equipment.ear != "both":
            return f"it needs both ears, and this listener uses only the {equipment.ear}"
        return None

    def draw(self, turn: Turn) -> Trial:
        order = turn.rng.permutation(len(PLACES)).tolist()
        starts_s = [round(_LEAD_S + n * (SOUND_S + self.gap_s), 6) for n in range(len(order))]
        return Trial(
            {"order": order, "seed": turn.seed()},
            list(PLACES)[order.index(0)],
            {
                "choices": [
                    {"id": place, "label": turn.text[place], "key": str(n)}
                    for n, place in enumerate(PLACES, 1)
                ],
                "cues": [
                    {"at_s": start_s, "until_s": start_s + SOUND_S, "text": turn.text[place]}
                    for start_s, place in zip(starts_s, PLACES, strict=True)
                ],
                "onset_s": _LEAD_S,
                "answer_from_s": starts_s[-1] + SOUND_S,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        sounds = self.sounds(np.random.default_rng(drawn["seed"]))
        return concatenate(
            [
                mix(sounds[number]).placed(at_s=wait_s, duration_s=wait_s + SOUND_S)
                for number, wait_s in zip(drawn["order"], (_LEAD_S, self.gap_s, self.gap_s), strict=True)
            ]
        )

    def typical_accuracy(self, labels: Labels) -> float:
        return 0.97
