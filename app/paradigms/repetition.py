"""Was the probe among the mixtures? (McDermott, Wrobleski and Oxenham 2011; Montazeri, chapters 2 and 3)"""

import math
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from app.paradigms._novel import NovelSoundTask
from app.paradigms._task import Choice, Drawn, Labels, Mix, Trial, Turn
from auditory.sound import Sound, concatenate

RATINGS = ("sure_no", "maybe_no", "maybe_yes", "sure_yes")


class Task(NovelSoundTask):
    text: ClassVar = {
        "title": "Did you hear it before?",
        "instructions": "You will hear some strange sounds mixed together, a short silence, and one last sound.\n\n"
        "Say whether the last sound was hidden in what came before. If you are not sure, guess.",
        "question": "Was the last sound in what came before?",
        "probe": "Last sound",
        "yes": "Yes",
        "no": "No",
        "sure_no": "Surely not",
        "maybe_no": "Maybe not",
        "maybe_yes": "Maybe",
        "sure_yes": "Surely",
    }
    method: ClassVar = (
        "A novel sound of {sound_s} s was played {repeats} times ({exposure} distractors at {level_db_spl} dB SPL, "
        "{snr_db} dB SNR). After {gap_s} s came a probe ({probe_in}): that sound, or another one that fitted the "
        "mixture. Listeners said whether they had heard it ({scale})."
    )
    crossed: ClassVar = {"probe": ["present", "absent"]}
    reported: ClassVar = ("snr_db", "repeats", "exposure")

    exposure: Literal["single", "multiple", "quiet"] = Field(
        "multiple", description="One frozen distractor, a new one for each repeat, or none"
    )
    repeats: int = Field(3, ge=1, le=30, description="How often the target is played")
    probe: Literal["present", "absent"] = Field("present", description="Whether the probe is the target")
    probe_in: Literal["quiet", "distractor"] = Field(
        "quiet", description="The probe alone, or in a new distractor"
    )
    scale: Literal["yes_no", "rating"] = Field(
        "yes_no", description="Yes or no, or four grades of confidence"
    )
    gap_s: float = Field(0.5, ge=0, le=10, description="Silence before the probe")

    def draw(self, turn: Turn) -> Trial:
        keys = {"yes": "y", "no": "n"} if self.scale == "yes_no" else dict(zip(RATINGS, "1234", strict=True))
        choices: list[Choice] = [
            {"id": name, "label": turn.text[name], "key": key} for name, key in keys.items()
        ]
        onset_s = self.repeats * self.sound_s + self.gap_s
        end_s = onset_s + self.sound_s
        return Trial(
            {"seed": turn.seed()},
            "yes" if self.probe == "present" else "no",
            {
                "choices": choices,
                "onset_s": onset_s,
                "answer_from_s": end_s,
                "cues": [{"at_s": onset_s - self.gap_s / 2, "until_s": end_s, "text": turn.text["probe"]}],
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        rng, generator = np.random.default_rng(drawn["seed"]), self.generator
        target_db = generator.draw(rng)
        distractors_db = [
            generator.draw(rng) for _ in range(self.repeats if self.exposure == "multiple" else 1)
        ]
        target = self.sound_of(target_db, rng, gain_db=self.snr_db)
        mixtures = [
            mix(target, None if self.exposure == "quiet" else self.sound_of(distractor_db, rng)).ramped()
            for distractor_db in distractors_db
        ]

        # The incorrect probe comes out quieter than the target. Whichever is due is played at the lower level.
        foil_db = generator.incorrect_probe(target_db, distractors_db[rng.integers(len(distractors_db))], rng)
        gain_db = min(0.0, 10 * math.log10(np.sum(10 ** (foil_db / 10)) / np.sum(10 ** (target_db / 10))))
        foil = self.sound_of(foil_db, rng, gain_db=self.snr_db)
        probe = (target if self.probe == "present" else foil).gain(gain_db)
        masker = None
        if self.probe_in == "distractor":
            masker = self.sound_of(generator.draw(rng), rng, gain_db=gain_db)
        exposure = mixtures * (self.repeats // len(mixtures))
        return concatenate(
            [*exposure, Sound.silence(self.gap_s, target.rate_hz), mix(probe, masker).ramped()]
        )

    def score(self, drawn: Drawn, expected: str, response: str) -> tuple[bool, dict[str, Any]]:
        columns = {"rating": RATINGS.index(response) + 1} if response in RATINGS else {}
        return response.endswith(expected), columns

    def typical_accuracy(self, labels: Labels) -> float:
        # Only repeats over different distractors help, and a masked probe needs many more of them.
        useful = self.repeats - (1 if self.probe_in == "quiet" else 5)
        if self.exposure == "quiet" and self.probe_in == "quiet":
            useful = 20
        elif self.exposure != "multiple":
            useful = 0
        rate = (0.29 if self.probe_in == "quiet" else 0.19) * 10 ** (self.snr_db / 10)
        miss = 0.49 * math.exp(-rate * max(useful, 0))
        return 1 - miss * (0.75 if self.probe == "present" else 1.25)
