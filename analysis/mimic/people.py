"""What a model is held against: a table of people's trials, or the thesis's error rates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.summaries import PARTICIPANT, grouped
from analysis.tables import as_numbers, as_outcome, loose, require_columns, usable_trials
from auditory.errors import EarbenchError

HUMAN = "human"
LEVELS = ["noise_db_spl", "snr_db"]

#: Messing's listeners, by the preset that repeats their experiment: his table 3.4 and chapter 7.
PUBLISHED = {
    "drt": pd.DataFrame(
        {
            "noise_db_spl": [50.0] * 3 + [60.0] * 3 + [70.0] * 3,
            "snr_db": [0.0, 5.0, 10.0] * 3,
            "people_error": [0.1799, 0.112, 0.0862, 0.1777, 0.112, 0.0864, 0.166, 0.1252, 0.0927],
        }
    ),
    "drt-excised": pd.DataFrame(
        {
            "noise_db_spl": 60.0,
            "snr_db": 5.0,
            "part": ["whole", "consonant", "rest"],
            "people_error": [0.2, 0.237, 0.345],
        }
    ),
}


def rhyme_trials(table: pd.DataFrame) -> pd.DataFrame:
    """The answered trials of the rhyme test that count, from one kind of listener: people, if there are any."""
    table = table.rename(columns=loose)
    if table.columns.has_duplicates:
        raise EarbenchError(f"Two columns are called '{table.columns[table.columns.duplicated()][0]}'.")
    if "item" not in table:
        table = table.rename(columns={"expected": "item"})
    require_columns(table, [PARTICIPANT, "item", "correct"])
    if "paradigm" in table:
        table = table[table["paradigm"].map(loose) == "drt"]
    table = usable_trials(table)[0]
    listener = table.reindex(columns=["listener"])["listener"].astype("str").fillna(HUMAN).str.lower()
    table = table.assign(correct=as_outcome(table["correct"]), listener=listener).dropna(subset="correct")
    if table.empty:
        raise EarbenchError("The table has no answered trials of the rhyme test, drt.")
    kinds = set(table["listener"])
    if HUMAN not in kinds and len(kinds) > 1:
        raise EarbenchError(
            f"The table has no people, and several kinds of listener: {', '.join(sorted(kinds))}."
        )
    table = table[table["listener"] == (HUMAN if HUMAN in kinds else kinds.pop())]
    for name in ["item", *LEVELS]:
        if name not in table or table[name].isna().any():
            raise EarbenchError(
                f"The model must hear each word at the levels that people did, so every trial needs '{name}'."
            )
    levels = {name: as_numbers(table[name]) for name in LEVELS}
    words = {name: table[name].map(loose, na_action="ignore") for name in ("part", "masker") if name in table}
    return table.assign(**levels, **words).reset_index(drop=True)


def halves(trials: pd.DataFrame, by: Sequence[str], rng: np.random.Generator) -> list[pd.DataFrame]:
    """Split at random, with half of each listener's trials in each cell on either side."""
    shuffled = trials.iloc[rng.permutation(len(trials))]
    order = grouped(shuffled, [*by, PARTICIPANT]).ngroup().to_numpy().argsort(kind="stable")
    return [shuffled.iloc[order[side::2]].sort_index() for side in (0, 1)]
