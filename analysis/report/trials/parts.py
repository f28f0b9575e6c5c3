"""Cut a trial table into the parts that are analysed alone: one block, as one kind of listener took it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.report.page import Page
from analysis.summaries import PARTICIPANT
from analysis.tables import as_numbers, as_outcome, match_columns, usable_trials
from auditory.errors import EarbenchError

HUMAN = "human"
PART_KEYS = ["study", "block", "paradigm", "listener"]
_TITLES = {
    "repetition": "Repeated sounds",
    "rise_fall": "Rise or fall",
    "cvcv": "Word learning",
    "drt": "Diagnostic Rhyme Test",
    "bubbles": "Sentences in bubble noise",
    "huggins": "Huggins-pitch headphone check",
    "tone_screen": "Pure-tone screen",
    "antiphase": "Antiphase headphone check",
}
#: For a table without a `factors` column.
_USUAL_FACTORS = {
    "repetition": ["exposure", "repeats", "probe"],
    "rise_fall": ["change", "direction", "repeats"],
    "cvcv": ["exposure", "congruency", "processing", "repeats"],
    "drt": ["snr_db", "noise_db_spl", "part"],
}
_OPTIONAL = ["item", "expected", "response", "track", "track_value", "track_setting", "n_choices"]
_OPTIONAL += ["track_target", "track_threshold", "track_outcome", "factors", "model", "method", "material"]


def who(listener: str) -> str:
    return "people" if listener == HUMAN else f"simulated: {listener}"


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """A trial table with all the columns that the report reads, however few it came with."""
    frame = match_columns(frame, [PARTICIPANT, "correct"]).reset_index(drop=True)
    if frame.empty:
        raise EarbenchError("The table has no trials yet.")
    frame = frame.reindex(columns=list(dict.fromkeys([*frame, *PART_KEYS, *_OPTIONAL])))
    names = frame[[*PART_KEYS, PARTICIPANT]].astype("str")
    paradigm = names["paradigm"].fillna("trials")
    return frame.assign(
        study=names["study"].fillna(""),
        paradigm=paradigm,
        block=names["block"].fillna(paradigm),
        listener=names["listener"].fillna(HUMAN),
        participant=names[PARTICIPANT].fillna("(no ID)"),
        correct=as_outcome(frame["correct"]),
    )


@dataclass(frozen=True, eq=False)
class Part:
    study: str
    block: str
    paradigm: str
    listener: str
    label: str  # tells it from the table's other parts
    slug: str  # the same for file names
    rows: pd.DataFrame  # practice and all

    @cached_property
    def usable(self) -> pd.DataFrame:
        return usable_trials(self.rows)[0]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The usable trials that were answered."""
        answered = self.usable["correct"].notna()
        return self.usable if answered.all() else self.usable[answered]

    @cached_property
    def n_listeners(self) -> int:
        return self.trials[PARTICIPANT].nunique()

    def stated(self, column: str) -> list:
        """The distinct values of a column that describes the block, commonest first."""
        return self.rows[column].value_counts().index.tolist()

    def varies(self, column: str) -> bool:
        return column in self.trials and self.trials[column].nunique() > 1

    @cached_property
    def factors(self) -> list[str]:
        """Those that vary among the trials at hand."""
        names = " ".join(map(str, self.stated("factors"))).split()
        if not names and not self.stated("model"):
            moved = self.stated("track_setting") or ["snr_db"] * bool(self.stated("track"))
            names = [name for name in _USUAL_FACTORS.get(self.paradigm, []) if name not in moved]
        return [name for name in dict.fromkeys(names) if self.varies(name)]

    @cached_property
    def chance(self) -> float | None:
        """Nothing for typed answers, or where the number of choices is unknown or varies."""
        counts = as_numbers(self.trials["n_choices"]).dropna().unique()
        # A rating scale has more buttons, but its answers are still only right or wrong in two ways.
        if self.paradigm == "repetition" or (not len(counts) and self.paradigm in _USUAL_FACTORS):
            return 0.5
        return 1 / counts[0] if len(counts) == 1 and counts[0] > 1 else None

    def name(self, what: str) -> str:
        """For a table's or figure's file."""
        return f"{self.slug} {what}"


def split(frame: pd.DataFrame) -> list[Part]:
    """In the order of the table, with people first within each block."""
    several = {key: frame[key].nunique() > 1 for key in PART_KEYS}
    blocks_of = frame.groupby("paradigm")["block"].nunique()
    parts = []
    for (study, block, paradigm), rows in frame[PART_KEYS].groupby(PART_KEYS[:3], sort=False):
        for listener, keys in sorted(rows.groupby("listener", sort=False), key=lambda pair: pair[0] != HUMAN):
            own = frame if len(keys) == len(frame) else frame.loc[keys.index]
            title = _TITLES.get(paradigm, paradigm.replace("_", " ").capitalize())
            details = [study] * several["study"] + [block] * int(blocks_of[paradigm] > 1)
            if several["listener"] or listener != HUMAN:
                details.append(who(listener))
            label = f"{title} ({', '.join(filter(None, details))})" if any(details) else title
            slug = " ".join([study] * several["study"] + [block] + [listener] * several["listener"])
            parts.append(Part(study, block, paradigm, listener, label, slug, own))
    return parts


@contextmanager
def survived(page: Page, what: str) -> Iterator[None]:
    """If this piece fails, the report says so in its place and goes on."""
    try:
        yield
    except EarbenchError as error:
        page.notice(f"{what} is missing. {error}")
    except Exception as error:
        page.notice(f"{what} is missing, because of a fault in Earbench: {type(error).__name__}: {error}")
