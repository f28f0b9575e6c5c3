"""What a pilot's trials say about a block, through the block's own model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.mixed.fit import Fit, glmer
from analysis.report.trials.parts import HUMAN, complete, split
from analysis.report.words import counted, listed
from analysis.tables import loose
from app.rehearsal.power.cards import Cards
from app.rehearsal.power.statements import as_word
from auditory.errors import EarbenchError

_FEW_LISTENERS = 10


@dataclass(frozen=True)
class Pilot:
    fit: Fit
    simulated: bool

    @classmethod
    def of_block(cls, table: pd.DataFrame, cards: Cards, formula: str) -> "Pilot":
        """Takes the trials with the block's name, or else the only ones with its paradigm or with none."""
        block = cards.block
        parts = [part for part in split(complete(table.rename(columns=loose))) if len(part.trials)]
        fitting = [part for part in parts if part.paradigm in (block.paradigm, "trials")]
        fitting = [part for part in fitting if part.block == block.name] or fitting
        fitting = [part for part in fitting if part.listener == HUMAN] or fitting
        if not fitting:
            raise EarbenchError(f"The pilot has no answered trials of {block.paradigm}.")
        if len(fitting) > 1:
            sets = listed(f"{part.study} {part.block} ({part.listener})".strip() for part in fitting)
            raise EarbenchError(f"The pilot has several sets of trials: {sets}. Keep one of them.")
        trials = fitting[0].trials
        if trials["item"].isna().all():
            formula = formula.replace(" + (1 | item)", "")
        try:
            return cls(
                glmer(formula, _respelt(trials, cards), guess=cards.guess), fitting[0].listener != HUMAN
            )
        except EarbenchError as error:
            raise EarbenchError(f"The pilot doesn't suit the model {formula}. {error}") from error

    def logits(self, cards: pd.DataFrame) -> NDArray[np.float64]:
        """For the average listener and item."""
        try:
            logits = self.fit.predict(cards, random=False, scale="link").to_numpy(copy=True)
        except EarbenchError as error:
            raise EarbenchError(f"The pilot lacks some of the study's conditions. {error}") from error
        if np.isnan(logits).any():
            raise EarbenchError("The pilot lacks some combinations of the study's conditions.")
        return logits

    def sd(self, grouping: str) -> float | None:
        """Nothing if the pilot has only one listener, or only one item."""
        covariance = self.fit.covariances.get(grouping)
        return None if covariance is None else float(np.sqrt(covariance.iloc[0, 0]))

    @property
    def is_small(self) -> bool:
        return self.fit.groups["participant"] < _FEW_LISTENERS

    @property
    def source(self) -> str:
        kind = "simulated listener" if self.simulated else "listener"
        return f"a pilot of {counted(self.fit.groups['participant'], kind)} ({self.fit.n_used:,} trials)"

    @property
    def notes(self) -> list[str]:
        chance = (
            "Whatever a pilot shows by chance counts here as a real effect, so power tends to be too high"
        )
        caution = chance + (", the more so with this few listeners." if self.is_small else ".")
        return [caution, *(f"In the pilot: {note}" for note in self.fit.notes)]


def _respelt(trials: pd.DataFrame, cards: Cards) -> pd.DataFrame:
    """With each level that is a word spelt as the study spells it."""
    trials = trials.copy()
    for name, column in cards.table.select_dtypes("category").items():
        if name in trials:
            spelling = {as_word(level): level for level in column.cat.categories}
            typed = trials[name].dropna().unique()
            trials[name] = trials[name].map({level: spelling.get(as_word(level), level) for level in typed})
    return trials
