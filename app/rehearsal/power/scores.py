"""Listeners for a block without a staircase. They answer as the block's logistic model supposes."""

import numpy as np
from scipy import special

from analysis.power.results import Assumptions
from app.rehearsal.power.cards import Cards
from app.rehearsal.power.pilot import Pilot
from app.rehearsal.power.population import (
    LOGITS,
    NODES,
    WEIGHTS,
    Population,
    choose_spreads,
    describe_effects,
)
from app.rehearsal.power.request import Request
from app.rehearsal.power.statements import Floats, Statement, read_statement
from app.rehearsal.psychometric import ITEM_SD, LISTENER_SD, usual_accuracy
from auditory.errors import EarbenchError

_MAX_SD = 4.0
_LEAST_SCALE = 0.3


def population_of_scores(cards: Cards, request: Request, formula: str) -> Population:
    """Percentages are means over listeners and items, and spreads are those of their true scores."""
    if request.threshold:
        raise EarbenchError("--threshold is for a block with a staircase. For this one, state --correct.")
    pilot = None if request.pilot is None else Pilot.of_block(request.pilot, cards, formula)
    statement = _read_percentages(request.correct, cards) if request.correct else None
    effects = describe_effects(request, statement, pilot)
    if statement:
        means = special.expit(statement.for_cards(lambda percent: special.logit(percent / 100)))
    elif pilot:
        sd = np.hypot(pilot.sd("participant") or 0, pilot.sd("item") or 0)
        means = _mean_accuracy(pilot.logits(cards.table), sd)
    else:
        means = _usual_means(cards)
    if request.no_effect:
        means = np.full_like(means, means.mean())

    def logits_with(sds: Floats) -> Floats:
        curve = _mean_accuracy(LOGITS, np.hypot(*sds))
        if statement:
            return statement.for_cards(lambda percent: np.interp(percent / 100, curve, LOGITS))
        return np.interp(means, curve, LOGITS)

    # The usual spreads are in log-odds of knowing the answer, of which guesses hide a part.
    chance = cards.chance.mean()
    scale = max((1 - chance / means.mean()) / (1 - chance), _LEAST_SCALE)
    spreads = choose_spreads(request, pilot, has_items=cards.has_items, scale=scale)
    sds = np.array([spread.sd for spread in spreads])
    stated = np.array([spread.stated or np.nan for spread in spreads])
    for _ in range(200):
        logits = logits_with(sds)
        points = _spreads_in_points(logits, sds)
        ratios = np.nan_to_num(stated / np.maximum(points, 1e-12), nan=1)
        if np.allclose(ratios, 1, atol=1e-4):
            break
        sds = np.minimum(sds * ratios, _MAX_SD)
    else:
        raise EarbenchError(
            f"Scores that average {means.mean():.0%} cannot spread that widely. Lower --listener-sd or --item-sd."
        )
    assumptions = Assumptions(
        effects=effects,
        cards=cards.table.assign(percent_correct=100 * _mean_accuracy(logits, np.hypot(*sds))),
        named=statement.factors if statement else [],
        spreads=[(sd, spread.source) for sd, spread in zip(points, spreads, strict=True)],
        unit="percentage points",
        notes=pilot.notes if pilot and not (statement or request.no_effect) else [],
    )
    return Population(logits[:, None], cards.items, sds[0], sds[1], assumptions)


def _read_percentages(text: str, cards: Cards) -> Statement:
    statement = read_statement(text, cards.table)
    for percent in statement.numbers:
        if not 1 < percent < 100:
            raise EarbenchError(
                f"--correct takes percentages above 1 and below 100, such as 75 or 99.5, not {percent:g}."
            )
    return statement


def _usual_means(cards: Cards) -> Floats:
    """Those of the `psychometric` listener."""
    shifts = np.hypot(LISTENER_SD, ITEM_SD * cards.has_items) * NODES
    cells = [(cards.condition(levels), items) for levels, items in cards.cells]
    return np.array(
        [usual_accuracy(c, labels, shifts) @ WEIGHTS for c, items in cells for _, labels in items]
    )


def _mean_accuracy(logits: Floats, sd: float) -> Floats:
    return special.expit(logits[..., None] + sd * NODES) @ WEIGHTS


def _spreads_in_points(logits: Floats, sds: Floats) -> Floats:
    """The SD of listeners' true scores over the whole block, and that of items'."""
    distinct, counts = np.unique(logits, return_counts=True)
    scores = [
        _mean_accuracy(own * NODES[:, None] + distinct, other) @ counts / counts.sum()
        for own, other in (sds, sds[::-1])
    ]
    return np.array([100 * np.sqrt((score - score @ WEIGHTS) ** 2 @ WEIGHTS) for score in scores])
