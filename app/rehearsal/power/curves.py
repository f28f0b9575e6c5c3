"""Listeners for a block with a staircase: a logistic function for each card, over the staircase's range."""

import math

import numpy as np

from analysis.power.results import Assumptions
from app.adaptive import Rule
from app.rehearsal.power.axis import direction, position, tracked_values, true_threshold, unit_of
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
from app.rehearsal.psychometric import accuracy_at, logit_for, usual_accuracy
from auditory.errors import EarbenchError

_MAX_LOGIT = 15.0


def population_of_curves(cards: Cards, rule: Rule, request: Request, formula: str) -> Population:
    if request.correct:
        raise EarbenchError("A staircase holds percent correct at its target, so state --threshold instead.")
    values, chance = tracked_values(rule), cards.chance[:, None]
    at_target = logit_for(rule.target_accuracy, chance)
    if not np.isfinite(at_target).all():
        raise EarbenchError(
            f"Its staircase aims at {rule.target_accuracy:.1%} correct, which is not between chance "
            f"({chance.max():.1%}) and the best that a listener with rare lapses can do."
        )
    pilot = None if request.pilot is None else Pilot.of_block(request.pilot, cards, formula)
    statement = _read_thresholds(request.threshold, cards, rule) if request.threshold else None
    effects = describe_effects(request, statement, pilot)
    logits = _base_logits(cards, rule, pilot)

    # Slopes are stated in percentage points, and used in log-odds.
    points_per_logit = 100 * np.mean(accuracy_at(at_target + 1e-4, chance) - rule.target_accuracy) / 1e-4
    stride, per = (100 * math.log(2), "doubling") if rule.multiply else (1, unit_of(rule))
    slope = request.slope / stride / points_per_logit if request.slope else _slope(rule, logits - at_target)
    if not slope > 0:
        source = "The pilot's listeners" if pilot else f"Earbench's listeners for {cards.block.paradigm}"
        raise EarbenchError(
            f"{source} do no better as {rule.setting} goes from {rule.hardest:g} to {rule.easiest:g}. "
            "Check the staircase's bounds, or state --threshold and --slope."
        )
    spreads = choose_spreads(request, pilot, has_items=cards.has_items)
    listener_sd, item_sd = (
        spread.sd if spread.stated is None else spread.stated * slope for spread in spreads
    )
    if statement:
        over_items = accuracy_at(LOGITS[:, None] + item_sd * NODES, 0) @ WEIGHTS
        at_threshold = np.interp(accuracy_at(at_target, 0), over_items, LOGITS)
        thresholds = statement.for_cards(lambda value: position(rule, value))
    else:
        at_threshold = at_target
        thresholds = position(
            rule, [true_threshold(rule, values, row) for row in accuracy_at(logits, chance)]
        )
    # A condition whose threshold lies beyond the bounds keeps its function, and a pilot's are logistic already.
    found = ~np.isnan(thresholds)
    if statement or not pilot:
        logistic = at_threshold + direction(rule) * slope * (position(rule, values) - thresholds[:, None])
        logits[found] = logistic[found]
    if request.no_effect:
        logits[:] = (logits[found] if found.any() else logits).mean(axis=0)

    curves = np.zeros_like(logits)
    for shift, weight in zip(item_sd * NODES, WEIGHTS, strict=True):
        curves += weight * accuracy_at(logits + shift, chance)
    assumptions = Assumptions(
        effects=f"{effects} At threshold, accuracy rises by "
        f"{slope * stride * points_per_logit:.1f} percentage points per {per}.",
        cards=cards.table.assign(threshold=[true_threshold(rule, values, curve) for curve in curves]),
        named=[*rule.per, *(statement.factors if statement else [])],
        spreads=[
            (sd / slope, spread.source) for sd, spread in zip((listener_sd, item_sd), spreads, strict=True)
        ],
        unit=unit_of(rule),
        notes=pilot.notes if pilot and not (statement or request.no_effect) else [],
    )
    return Population(logits, cards.items, listener_sd, item_sd, assumptions)


def _read_thresholds(text: str, cards: Cards, rule: Rule) -> Statement:
    statement = read_statement(text, cards.table)
    low, high = sorted((rule.easiest, rule.hardest))
    for value in statement.numbers:
        if not low <= value <= high:
            raise EarbenchError(
                f"The staircase keeps {rule.setting} between {low:g} and {high:g}, "
                f"so it cannot find a threshold of {value:g}."
            )
    return statement


def _base_logits(cards: Cards, rule: Rule, pilot: Pilot | None) -> Floats:
    """The pilot's functions, or else those of the `psychometric` listener."""
    values = tracked_values(rule)
    if pilot:
        rows = cards.table.loc[cards.table.index.repeat(len(values))].reset_index(drop=True)
        return pilot.logits(rows.assign(**{rule.setting: np.tile(values, len(cards.table))})).reshape(
            -1, len(values)
        )
    accuracy = []
    for levels, items in cards.cells:
        conditions = [
            cards.condition(levels | {rule.setting: int(v) if rule.whole else v}) for v in values.tolist()
        ]
        accuracy += [[usual_accuracy(condition, labels) for condition in conditions] for _, labels in items]
    return logit_for(accuracy, cards.chance[:, None]).clip(-_MAX_LOGIT, _MAX_LOGIT)


def _slope(rule: Rule, above_target: Floats) -> float:
    """Log-odds per unit towards easier, where the functions that aren't flat come nearest to the target."""
    slopes = np.gradient(above_target, position(rule, tracked_values(rule)), axis=1)
    nearest = np.take_along_axis(slopes, np.abs(above_target).argmin(axis=1)[:, None], axis=1)
    nearest = nearest[np.abs(nearest) > 1e-9]
    return direction(rule) * float(np.median(nearest)) if len(nearest) else 0.0
