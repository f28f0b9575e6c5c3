"""A model's trials beside people's, and the figures that sum them up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.mimic.fitting import Aim
from analysis.mimic.measures import compare, model_cells, pool
from auditory.cochlea.matching import Mimic
from auditory.cochlea.model import Rates


@dataclass(frozen=True, eq=False)
class Comparison:
    """Errors are proportions. `people` holds trials, or else published rates in `people_error`."""

    mimic: Mimic
    study: str
    people: pd.DataFrame
    model: pd.DataFrame
    factors: list[str]  # the columns that make a condition
    labels: list[str]  # those that sort the words, such as feature and attribute
    aim: Aim | None
    searched: pd.DataFrame  # each setting tried, best first
    word: str
    display: dict[tuple[float, float], Rates]  # of that word, by noise level and SNR

    @property
    def is_published(self) -> bool:
        return "people_error" in self.people

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Both measures for each label in each condition. Published rates have neither."""
        return compare(self.people, self.model, [*self.factors, *self.labels])

    @cached_property
    def by_condition(self) -> pd.DataFrame:
        if self.is_published:
            table = self.people.merge(model_cells(self.model, self.factors), on=self.factors)
            return table.assign(difference=table["model_error"] - table["people_error"])
        cells = self.cells.assign(size=self.cells["chi_squared"].abs()).groupby(self.factors, dropna=False)
        measures = pd.DataFrame(
            {
                "mean_chi_squared": cells["size"].mean(),
                "within_one_sd": np.sqrt(cells["beyond_one_sd"].sum(min_count=1)),
            }
        )
        errors = compare(self.people, self.model, self.factors)
        shown = [*self.factors, "people_trials", "people_error", "model_trials", "model_error", "difference"]
        return errors[shown].merge(measures.reset_index(), on=self.factors)

    @cached_property
    def by_label(self) -> pd.DataFrame:
        return pool(self.people, self.cells, self.labels)

    @property
    def mean_difference(self) -> float:
        """The mean over conditions of the distance between the two error rates."""
        return float(self.by_condition["difference"].abs().mean())

    @property
    def mean_chi_squared(self) -> float:
        return float(self.cells["chi_squared"].abs().mean())

    @property
    def within_one_sd(self) -> float:
        """Missing where there was only one listener."""
        return float(
            np.sqrt((self.by_label if self.labels else self.cells)["beyond_one_sd"].sum(min_count=1))
        )
