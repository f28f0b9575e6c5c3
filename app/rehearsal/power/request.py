"""What the experimenter asks of a rehearsal. Messages name the options of `earbench power`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from auditory.errors import EarbenchError

MAX_LISTENERS = 2000
MAX_TRIALS = 10_000
MAX_REHEARSALS = 100_000
MAX_SIZES = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """Whatever is left out gets a default that suits the study."""

    listeners: Sequence[int] = ()  # in all groups together
    trials: Sequence[int] = ()  # per condition, or per staircase
    rehearsals: int | None = None
    block: str | None = None
    correct: str | None = None  # such as "80, vocoded = 70"
    threshold: str | None = None  # the same for staircases, in the units of the tracked setting
    slope: float | None = None  # percentage points per unit, or per doubling where steps multiply
    listener_sd: float | None = None  # in percentage points, or in the units of a threshold
    item_sd: float | None = None
    no_effect: bool = False
    pilot: pd.DataFrame | None = None
    alpha: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        _require_counts("--listeners", self.listeners, 2, MAX_LISTENERS)
        _require_counts("--trials", self.trials, 1, MAX_TRIALS)
        _require_counts(
            "--rehearsals", [] if self.rehearsals is None else [self.rehearsals], 1, MAX_REHEARSALS
        )
        for option, sd in (("--listener-sd", self.listener_sd), ("--item-sd", self.item_sd)):
            if sd is not None and not 0 <= sd < math.inf:
                raise EarbenchError(f"{option} is a standard deviation of 0 or more, not {sd:g}.")
        if not 0 < self.alpha < 0.5:
            raise EarbenchError(f"--alpha lies between 0 and 0.5, such as 0.05, not {self.alpha:g}.")
        if self.seed < 0:
            raise EarbenchError("--seed is a whole number from 0.")
        if self.slope is not None and not (self.threshold and 0 < self.slope < math.inf):
            raise EarbenchError("--slope is a number above 0, and goes with --threshold.")

    @property
    def is_for_one_block(self) -> bool:
        """Whether it states numbers whose meaning depends on the block."""
        spreads = self.listener_sd is not None or self.item_sd is not None
        return bool(self.correct or self.threshold or spreads)


def _require_counts(option: str, counts: Sequence[int], least: int, most: int) -> None:
    if len(counts) > MAX_SIZES:
        raise EarbenchError(f"{option} takes up to {MAX_SIZES} numbers.")
    for count in counts:
        if not least <= count <= most:
            raise EarbenchError(f"{option} takes numbers from {least} to {most:,}, not {count}.")
