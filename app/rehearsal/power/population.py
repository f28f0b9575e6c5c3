"""What simulated listeners have in common, with or without a staircase."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.power.results import Assumptions
from app.rehearsal.power.request import Request
from app.rehearsal.power.statements import Floats, Statement
from app.rehearsal.psychometric import ITEM_SD, LISTENER_SD
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from app.rehearsal.power.pilot import Pilot

#: Gauss-Hermite quadrature: `f(sd * NODES) @ WEIGHTS` is the mean of f over a normal distribution.
NODES, _RAW_WEIGHTS = np.polynomial.hermite_e.hermegauss(31)
WEIGHTS = _RAW_WEIGHTS / _RAW_WEIGHTS.sum()
#: Log-odds that cover every accuracy worth telling apart, for inverting a rising function by interpolation.
LOGITS = np.linspace(-25, 25, 2001)
STATED, ASSUMED, FROM_PILOT = "stated", "assumed", "from the pilot"


class Spread(NamedTuple):
    sd: float  # in log-odds; where it is stated, only a first guess
    stated: float | None  # in the experimenter's units
    source: str


@dataclass(frozen=True, eq=False)
class Population:
    logits: Floats  # cards × tracked values, for the average listener and item
    items: NDArray[np.intp]  # each card's item
    listener_sd: float
    item_sd: float
    assumptions: Assumptions

    def draw_shifts(self, listeners: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """New log-odds for each listener and for each card's item. More listeners leave the first as they were."""
        of_listeners, of_items = rng.spawn(2)
        items = of_items.normal(0, self.item_sd, self.items.max() + 1)
        return of_listeners.normal(0, self.listener_sd, listeners), items[self.items]


def choose_spreads(
    request: Request, pilot: "Pilot | None", *, has_items: bool, scale: float = 1
) -> list[Spread]:
    """Between listeners and between items: as stated, or else as in the pilot, or else `scale` times the usual."""
    if request.item_sd and not has_items:
        raise EarbenchError("Every sound of this task is new, so it has no items. Leave out --item-sd.")

    def choose(stated: float | None, grouping: str, usual: float) -> Spread:
        if stated is not None:
            return Spread(usual if stated else 0.0, stated, STATED)
        found = pilot.sd(grouping) if pilot else None
        if pilot is None or found is None:
            return Spread(scale * usual, None, ASSUMED)
        # Small pilots tend to show too little spread, and often none, which would flatter every design.
        if found == 0 or (pilot.is_small and found < scale * usual):
            return Spread(scale * usual, None, f"{ASSUMED}: the pilot shows less, but cannot tell")
        return Spread(found, None, FROM_PILOT)

    items = choose(request.item_sd, "item", ITEM_SD) if has_items else Spread(0.0, None, "")
    return [choose(request.listener_sd, "participant", LISTENER_SD), items]


def describe_effects(request: Request, statement: Statement | None, pilot: "Pilot | None") -> str:
    if statement and statement.factors and request.no_effect:
        raise EarbenchError("With --no-effect, state one number for all conditions, or none.")
    if statement and statement.factors:
        return f"Effects are as stated: {request.correct or request.threshold}. Other factors have none."
    if statement or request.no_effect:
        level = "as stated" if statement else f"that of {pilot.source}" if pilot else "assumed"
        return f"No factor has an effect. The overall level is {level}."
    if pilot:
        return f"Effects are those of {pilot.source}."
    return "Effects are assumed: they are a rough, typical pattern for the task. State your own, or give a pilot."
