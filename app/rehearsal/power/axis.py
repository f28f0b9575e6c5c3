"""The range of values over which a staircase moves."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.report.words import name_and_unit
from app.adaptive import Rule
from app.rehearsal.power.statements import Floats

_POINTS = 121


def tracked_values(rule: Rule) -> Floats:
    """The rising values at which functions are tabulated. In between, log-odds run straight."""
    low, high = sorted((rule.easiest, rule.hardest))
    values = (np.geomspace if rule.multiply else np.linspace)(low, high, _POINTS)
    return np.unique(values.round()) if rule.whole else values


def position(rule: Rule, value: ArrayLike) -> Floats:
    """On the scale of the steps. Where they multiply, a difference of 1 is one percent."""
    return 100 * np.log(value) if rule.multiply else np.asarray(value, float)


def unit_of(rule: Rule) -> str:
    """Of differences between positions."""
    return "%" if rule.multiply else name_and_unit(rule.setting)[1].removesuffix(" SPL") or rule.setting


def true_threshold(rule: Rule, values: Floats, accuracy: Floats) -> float:
    """Where a tabulated function meets the rule's target. It is missing if that lies beyond the bounds."""
    easier = slice(None, None, direction(rule))
    rising = np.maximum.accumulate(accuracy[easier])
    return float(np.interp(rule.target_accuracy, rising, values[easier], left=np.nan, right=np.nan))


def direction(rule: Rule) -> int:
    """1 if larger values are easier, and -1 if smaller ones are."""
    return 1 if rule.easiest > rule.hardest else -1
