"""The results of rehearsals, and the tables that sum them up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.summaries import Z_95, flat, grouped, wilson_interval


@dataclass(frozen=True, eq=False)
class Assumptions:
    effects: str  # where they come from, in words
    cards: pd.DataFrame  # every condition and item, with its true `percent_correct` or `threshold` last
    named: list[str]  # columns that matter although the model may not hold them
    spreads: list[tuple[float, str]]  # between listeners and between items: the SD, and where it comes from
    unit: str  # of those SDs
    notes: list[str]

    @property
    def sentences(self) -> list[str]:
        unit = self.unit if self.unit == "%" else f" {self.unit}"
        spreads = [
            f"{sd:.1f}{unit} between {who} ({source})"
            for who, (sd, source) in zip(("listeners", "items"), self.spreads, strict=True)
            if source
        ]
        what = "thresholds" if "threshold" in self.cards else "scores"
        return [self.effects, f"True {what} have a standard deviation of {' and '.join(spreads)}."]


@dataclass(frozen=True, eq=False)
class Tracking:
    setting: str
    target: float
    multiply: bool
    #: A row for each staircase: length, track, true, threshold, error, outcome, trials and hit_bound.
    tracks: pd.DataFrame

    def summary(self, by: Sequence[str] = ("length",)) -> pd.DataFrame:
        """The errors' mean (`bias`, with its 95% interval) and SD, and the shares of staircases that failed."""
        tracks = self.tracks.assign(none=self.tracks["threshold"].isna(), beyond=self.tracks["true"].isna())
        groups = grouped(tracks, by)
        table = groups.agg(
            staircases=("trials", "size"),
            mean_trials=("trials", "mean"),
            bias=("error", "mean"),
            sd=("error", "std"),
            hit_a_bound=("hit_bound", "mean"),
            no_threshold=("none", "mean"),
            beyond_bounds=("beyond", "mean"),
        )
        half = Z_95 * groups["error"].sem()
        table.insert(3, "low", table["bias"] - half)
        table.insert(4, "high", table["bias"] + half)
        return flat(table, by).rename(columns={"length": "trials"})


@dataclass(frozen=True, eq=False)
class BlockResult:
    name: str
    model: str
    factors: list[str]
    assumptions: Assumptions
    rehearsals: int
    listeners: list[int]
    written: int  # trials per condition or staircase in the study as it stands
    lengths: pd.DataFrame  # trials, settings, trials_per_listener and minutes_per_listener
    power: pd.DataFrame  # see `power_table`
    tracking: Tracking | None

    @property
    def per(self) -> str:
        return "staircase" if self.tracking else "condition"

    @property
    def assumed(self) -> pd.DataFrame:
        """The true percent correct or threshold of each condition."""
        cards, by = self.assumptions.cards, list(dict.fromkeys([*self.factors, *self.assumptions.named]))
        return flat(grouped(cards, by)[[cards.columns[-1]]].mean(), by)

    @property
    def booth_time(self) -> pd.DataFrame:
        table = self.lengths.merge(pd.DataFrame({"listeners": self.listeners}), how="cross")
        return table.assign(hours=table["minutes_per_listener"] * table["listeners"] / 60)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    study: str
    alpha: float
    seed: int
    blocks: list[BlockResult]


def power_table(
    p: NDArray[np.float64],
    trials: Sequence[int],
    listeners: Sequence[int],
    real_effects: Mapping[str, bool],
    *,
    alpha: float,
) -> pd.DataFrame:
    """From p values (lengths × rehearsals × numbers of listeners × terms) to power with Wilson's 95% interval.

    A rehearsal whose data allowed no test counts as one that found nothing.
    """
    index = pd.MultiIndex.from_product(
        [trials, listeners, list(real_effects)], names=["trials", "listeners", "term"]
    )
    rehearsals, significant = p.shape[1], (p < alpha).sum(axis=1).ravel()
    low, high = wilson_interval(significant, rehearsals)
    table = index.to_frame(index=False)
    return table.assign(
        real_effect=table["term"].map(real_effects).astype(bool),
        rehearsals=rehearsals,
        untested=np.isnan(p).sum(axis=1).ravel(),
        power=significant / rehearsals,
        low=low,
        high=high,
    )
