import json
import math
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.adaptive import TrackState, Transformed, Weighted
from app.adaptive.rule import CONVERGED

WIDE = {"setting": "snr_db", "start": 10, "easiest": 50, "hardest": -50}


def run(rule, answers):
    state, levels, reversals = rule.begin(), [], []
    for answer in answers:
        assert state.outcome is None
        levels.append(rule.presented(state))
        before, state = state, rule.advance(state, answer == "C")
        if state.reversals > before.reversals:
            reversals.append(levels[-1])
    return state, levels, reversals


def until_the_end(rule, is_right):
    state, trials = rule.begin(), []
    while not state.outcome:
        trials.append((state.value, is_right(state.value)))
        state = rule.advance(state, trials[-1][1])
    return state, trials


@pytest.mark.parametrize(
    ("fast_start", "levels", "reversals", "threshold"),
    [
        (False, [10, 10, 6, 6, 2, 4, 4, 2, 4, 6, 6, 4, 4, 2, 4, 4], [2, 4, 2, 6, 2, 4], 3.5),
        (
            True,
            [10, 6, 2, -2, -6, -4, -4, -6, -4, -2, -2, -4, -4, -6, -4, -4],
            [-6, -4, -6, -2, -6, -4],
            -4.5,
        ),
    ],
)
def test_transformed_agrees_with_psychopy(fast_start, levels, reversals, threshold):
    rule = Transformed(**WIDE, steps=[4, 2], reversals=6, average_last=4, fast_start=fast_start)
    state, *course = run(rule, "CCCCWCCWWCCCCWCC")
    assert course == [levels, reversals]
    assert (state.outcome, state.threshold) == (CONVERGED, threshold)


def test_weighted_steps_on_every_answer():
    state, levels, _ = run(Weighted(**WIDE, steps=[1], target=0.75), "CCCWCW")
    assert [*levels, state.value] == [10, 9, 8, 7, 10, 9, 12]


def test_multiplied_steps_and_their_geometric_mean():
    bounds = {"setting": "bubbles_per_s", "start": 15, "easiest": 200, "hardest": 0.5}
    rule = Weighted(**bounds, multiply=True, steps=[1.02], chance=1 / 8, reversals=2, average_last=2)
    state, levels, reversals = run(rule, "CWC")
    assert rule.target_accuracy == 0.5625
    assert levels == pytest.approx([15, 15 / 1.02, 15 / 1.02 * 1.02 ** (0.5625 / 0.4375)])
    assert state.threshold == pytest.approx(math.sqrt(reversals[0] * reversals[1]))


def test_harder_may_be_upwards():
    rule = Transformed(
        setting="noise_db_spl", start=50, easiest=40, hardest=70, steps=[2], right_for_harder=1
    )
    assert run(rule, "CCWW")[1] == [50, 52, 54, 52]


def test_a_wrong_first_answer_is_no_reversal():
    assert run(Transformed(**WIDE, steps=[2]), "WWC")[2] == []
    assert run(Weighted(**WIDE, steps=[1], target=0.75), "WC")[2] == [13]


@pytest.mark.parametrize(("right", "side"), [(True, "hardest"), (False, "easiest")])
@pytest.mark.parametrize("kind", [Transformed, Weighted])
def test_all_right_or_all_wrong_ends_without_a_threshold(kind, right, side):
    state, trials = until_the_end(kind(**WIDE, steps=[10]), lambda _: right)
    assert (state.threshold, state.outcome) == (None, f"stuck at the {side} value")
    assert len(trials) < 30


def test_reversals_against_a_bound_give_no_threshold():
    rule = Transformed(**WIDE | {"easiest": 10}, steps=[2], reversals=4, average_last=4)
    state, *_ = run(rule, "CCWWCCWCC")
    assert (state.threshold, state.outcome) == (None, "held back by a bound")


def test_the_cap_on_trials_ends_a_track():
    state, *_ = run(Transformed(**WIDE, steps=[1], max_trials=5), "CCWCC")
    assert (state.threshold, state.outcome) == (None, "too few reversals")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": 60}, "start must lie between"),
        ({"multiply": True}, "stepped by adding"),
        ({"reversals": 4}, "average_last"),
        ({"hardest": 50}, "must differ"),
    ],
)
def test_impossible_rules_are_refused(changes, message):
    with pytest.raises(ValidationError, match=message):
        Transformed(**WIDE | changes, steps=[2])


@pytest.mark.parametrize(
    ("rule", "accuracy"),
    [
        (Transformed(**WIDE, steps=[4, 2, 1], right_for_harder=2), 0.707),
        (Transformed(**WIDE, steps=[4, 2, 1], right_for_harder=3), 0.794),
        (Transformed(**WIDE, steps=[4, 2, 1], right_for_harder=4), 0.841),
        (Weighted(**WIDE, steps=[2, 1, 0.5], target=0.75), 0.75),
    ],
)
def test_simulated_listeners_are_held_at_the_target(rule, accuracy):
    rule = rule.model_copy(update={"reversals": 40, "average_last": 30, "max_trials": 2000})
    rng = np.random.default_rng(1)
    runs = [
        until_the_end(rule, lambda db: rng.random() < 0.5 + 0.5 / (1 + math.exp(-db / 2))) for _ in range(150)
    ]
    true_db = 2 * math.log((accuracy - 0.5) / (1 - accuracy))
    thresholds = np.array([state.threshold for state, _ in runs])
    assert rule.target_accuracy == pytest.approx(accuracy, abs=0.001)
    assert np.mean([right for _, trials in runs for _, right in trials[30:]]) == pytest.approx(
        accuracy, abs=0.02
    )
    assert abs(thresholds.mean() - true_db) < 0.6
    assert thresholds.std() < 1.3


@given(
    answers=st.lists(st.booleans(), min_size=60, max_size=60),
    steps=st.lists(st.floats(0.1, 30), min_size=1, max_size=3),
    kind=st.sampled_from([Transformed, Weighted]),
    upwards=st.booleans(),
)
def test_any_answers_stay_in_bounds_end_and_survive_json(answers, steps, kind, upwards):
    bounds = {"easiest": -20, "hardest": 20} if upwards else {"easiest": 20, "hardest": -20}
    rule = kind(**WIDE | bounds, steps=steps, max_trials=60)
    state = stored = rule.begin()
    for answer in answers:
        state = rule.advance(state, answer)
        stored = TrackState(**json.loads(json.dumps(asdict(rule.advance(stored, answer)))))
        assert -20 <= state.value == stored.value <= 20
        if state.outcome:
            break
    assert state.outcome == stored.outcome is not None
    assert (state.threshold is not None) == (state.outcome == CONVERGED)
