"""The work that goes to a core or a cluster: a few rehearsals of one block. It needs no study and no recordings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from analysis.mixed.fit import Fit
from analysis.mixed.link import Link
from analysis.mixed.model import Model
from app.rehearsal.power.cards import Hands
from app.rehearsal.power.population import Population
from app.rehearsal.power.staircases import Staircases
from app.rehearsal.power.statements import Floats
from auditory.errors import EarbenchError

TRACK_COLUMNS = ["track", "true", "threshold", "outcome", "trials", "hit_bound"]
# More staircases than this would add nothing to their bias and spread.
_ENOUGH_TRACKS = 50_000


class Outcome(NamedTuple):
    p: Floats  # rehearsals × numbers of listeners × terms; missing where there was no test
    tracks: list[tuple]


@dataclass(frozen=True, eq=False)
class Experiment:
    """One length of one block. Smaller numbers of listeners are the first seats of the largest."""

    formula: str
    guess: float
    terms: list[str]
    cards: pd.DataFrame  # the columns that the formula reads
    population: Population
    staircases: Staircases | None
    hands: Hands
    listeners: list[int]
    seed: tuple[int, ...]

    def draw(self, rehearsal: int) -> tuple[dict[str, NDArray], list[tuple]]:
        """New listeners, items and answers: the trials' columns, and a row for each staircase."""
        rng = np.random.default_rng([*self.seed, rehearsal])
        abilities, ease = self.population.draw_shifts(len(self.hands), rng)
        tracks: list[tuple] = []
        if not self.staircases:
            cards = np.concatenate([hand[0] for hand in self.hands])
            seats = np.repeat(np.arange(len(self.hands)), [len(hand[0]) for hand in self.hands])
            accuracy = special.expit((self.population.logits[:, 0] + ease)[cards] + abilities[seats])
            return {"participant": seats, "card": cards, "correct": rng.random(len(cards)) < accuracy}, tracks
        runs = []
        for hand, ability in zip(self.hands, abilities, strict=True):
            runs.append([self.staircases.run(cards, ability + ease, rng) for cards in hand])
            if rehearsal * len(self.hands) * len(hand) < _ENOUGH_TRACKS:
                tracks += self.staircases.judge(hand, runs[-1], ability + ease)
        return {
            "participant": np.repeat(
                np.arange(len(runs)), [sum(len(run.cards) for run in own) for own in runs]
            ),
            "card": np.concatenate([run.cards for own in runs for run in own]),
            "correct": np.concatenate([run.correct for own in runs for run in own]),
            self.staircases.rule.setting: np.concatenate([run.values for own in runs for run in own]),
        }, tracks

    def table(self, trials: dict[str, NDArray]) -> pd.DataFrame:
        return self.cards.take(trials["card"]).reset_index(drop=True).assign(**trials)

    def model(self, trials: dict[str, NDArray]) -> Model:
        """All of a fit that doesn't depend on the answers."""
        link = Link(guess=self.guess)
        return Model(self.formula, self.table(trials), link=link, contrasts="treatment", include=())


def run_batch(batch: tuple[Experiment, range]) -> Outcome:
    experiment, rehearsals = batch
    p = np.full((len(rehearsals), len(experiment.listeners), len(experiment.terms)), np.nan)
    tracks: list[tuple] = []
    models: dict[int, Model] = {}
    for place, rehearsal in enumerate(rehearsals):
        trials, own_tracks = experiment.draw(rehearsal)
        tracks += own_tracks
        for column, count in enumerate(experiment.listeners if experiment.terms else []):
            end = np.searchsorted(trials["participant"], count)
            first = {name: values[:end] for name, values in trials.items()}
            try:
                if experiment.staircases or count not in models:
                    models[count] = experiment.model(first)
                tests = Fit(
                    models[count], np.array([first["correct"], ~first["correct"]], float), "earbench"
                ).anova()
            except EarbenchError:
                continue
            p[place, column] = tests["p"].where(tests["df"] > 0).reindex(experiment.terms)
    return Outcome(p, tracks)
