"""Does a sound that repeats among ever new distractors rise or fall in level? (Montazeri, experiment 2-3)"""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from app.paradigms._novel import NovelSoundTask
from app.paradigms._task import Drawn, Labels, Mix, Trial, Turn
from auditory.sound import Sound, concatenate


class Task(NovelSoundTask):
    text: ClassVar = {
        "title": "Louder or softer?",
        "instructions": "You will hear a quick run of strange sounds. One of them keeps coming back.\n\n"
        "Near the end, a sound grows louder or softer. Say which. If you are not sure, guess.",
        "question": "Did it get louder or softer?",
        "rise": "Louder",
        "fall": "Softer",
    }
    method: ClassVar = (
        "A novel sound of {sound_s} s repeated {repeats} times over new distractors at {level_db_spl} dB SPL, "
        "then {changing_repeats} more times while the level ({change}) changed by {depth_db} dB. "
        "Listeners said whether it rose or fell."
    )
    crossed: ClassVar = {"direction": ["rise", "fall"]}
    reported: ClassVar = ("snr_db", "repeats", "change")

    sound_s: float = Field(0.1, ge=0.1, le=2, description="The length of each sound")
    repeats: int = Field(5, ge=0, le=30, description="Repeats before the change")
    changing_repeats: int = Field(5, ge=1, le=30, description="Repeats that carry the change")
    change: Literal["target", "distractor", "both"] = Field("target", description="What changes in level")
    direction: Literal["rise", "fall"] = Field("rise", description="With both, the target's direction")
    depth_db: float = Field(9, ge=0, le=40, description="The size of the change")

    def draw(self, turn: Turn) -> Trial:
        onset_s = self.repeats * self.sound_s
        return Trial(
            {"seed": turn.seed()},
            self.direction,
            {
                "choices": [
                    {"id": "rise", "label": turn.text["rise"], "key": "ArrowUp"},
                    {"id": "fall", "label": turn.text["fall"], "key": "ArrowDown"},
                ],
                "onset_s": onset_s,
                "answer_from_s": onset_s + self.changing_repeats * self.sound_s,
            },
        )

    def render(self, drawn: Drawn, mix: Mix) -> Sound:
        rng = np.random.default_rng(drawn["seed"])
        count = self.repeats + self.changing_repeats
        once = self.sound_of(self.generator.draw(rng), rng, gain_db=self.snr_db)
        target = concatenate([once] * count)
        distractor = concatenate([self.sound_of(self.generator.draw(rng), rng) for _ in range(count)])

        depth_db = self.depth_db if self.direction == "rise" else -self.depth_db
        gain_db = np.interp(np.arange(len(target)), [self.repeats * len(once), len(target)], [0, depth_db])
        gain = 10 ** (gain_db / 20)
        if self.change == "distractor":
            return mix(target, distractor.shaped(gain)).ramped()
        return mix(
            target.shaped(gain), distractor.shaped(1 / gain) if self.change == "both" else distractor
        ).ramped()

    def typical_accuracy(self, labels: Labels) -> float:
        if self.change == "distractor":
            return 0.5
        return 1 - 0.5 * float(np.exp(-((self.depth_db / 9) ** 2) * (0.25 + 0.13 * self.repeats)))
