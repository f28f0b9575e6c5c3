"""How many listeners, trials and rehearsals to try."""

import math
from typing import NamedTuple

from app.rehearsal.power.cards import Cards
from app.rehearsal.power.request import Request
from auditory.errors import EarbenchError

#: In one rehearsal, for all its listeners together.
MAX_TRIALS = 2_000_000
USUAL_REHEARSALS, FEWEST_REHEARSALS = 200, 50
# The default work, in trials times fitted models: about a minute of one core, unless that leaves too few rehearsals.
_USUAL_WORK = 64_000_000
_LEAST_FITS = 6  # drawing the trials and laying out the model cost a few fits, too
# A block of more trials than this is for a few listeners who come back, and is more likely cut than doubled.
_LONG_BLOCK = 1000
_LEAST_PER_GROUP = 5


class Sizes(NamedTuple):
    listeners: list[int]
    lengths: list[int]  # trials per condition, or per staircase
    rehearsals: int


def choose_sizes(cards: Cards, request: Request, *, n_terms: int) -> Sizes:
    groups, is_long = cards.n_groups, cards.deck.trial_count > _LONG_BLOCK
    step = groups * max(math.ceil((4 if is_long else 12) / groups), _LEAST_PER_GROUP * (groups > 1))
    listeners = sorted(set(request.listeners)) or [step, 2 * step, 3 * step]
    if listeners[0] < 2 * groups:
        raise EarbenchError(
            f"The study has {groups} groups, so it needs at least {2 * groups} listeners, not {listeners[0]}."
        )
    ratios = [1] if request.listeners else [0.25, 0.5, 1] if is_long else [0.5, 1, 2]
    lengths = sorted(set(request.trials) or {math.ceil(cards.length * ratio) for ratio in ratios})

    rule = cards.resized(lengths[-1]).track
    most = listeners[-1] * cards.n_runs * (rule.max_trials if rule else lengths[-1])
    if most > MAX_TRIALS:
        raise EarbenchError(
            f"One rehearsal could have {most:,} trials, and the limit is {MAX_TRIALS:,}. "
            "Ask for fewer listeners or trials."
        )
    work = sum(listeners) * sum(lengths) * cards.n_runs * max(n_terms + 1, _LEAST_FITS)
    affordable = _USUAL_WORK // work // 10 * 10
    return Sizes(
        listeners, lengths, request.rehearsals or min(max(affordable, FEWEST_REHEARSALS), USUAL_REHEARSALS)
    )
