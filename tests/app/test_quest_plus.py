"""QUEST+ against its definition, and against listeners whose thresholds are known."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.adaptive import QuestPlus, TrackState
from auditory.errors import EarbenchError
from tests.app.harness import earbench, read_rows
from tests.app.studies import rhymes

RANGE = {"setting": "snr_db", "easiest": 10, "hardest": -30}


def tracks(rule, p_right, count=100):
    rng, ends = np.random.default_rng(0), []
    for _ in range(count):
        state = rule.begin()
        while not state.outcome:
            state = rule.advance(state, bool(rng.random() < p_right(rule.presented(state))))
        ends.append(state)
    return ends


def listener(threshold, width, chance=0.5):
    return lambda value: chance + (1 - chance) * 0.98 / (1 + np.exp(-4.394 * (value - threshold) / width))


@pytest.mark.parametrize(
    ("chance", "threshold", "width", "most_sd"),
    [(0.5, -10, 12, 2), (0.5, -17, 4, 1), (1 / 6, 0, 12, 1.4), (0, -20, 12, 1.2)],
)
def test_thresholds_are_unbiased_and_no_more_spread_than_they_claim(chance, threshold, width, most_sd):
    ends = tracks(QuestPlus(**RANGE, chance=chance), listener(threshold, width, chance))
    errors = np.array([end.threshold - threshold for end in ends])
    assert abs(errors.mean()) < 0.5
    assert errors.std() < min(most_sd, 1.2 * np.mean([end.memory["threshold_sd"] for end in ends]))


def test_another_target_a_falling_scale_and_ratios():
    rule = QuestPlus(
        setting="bubbles_per_s", easiest=1, hardest=200, multiply=True, target=0.9, max_trials=100
    )

    def p_right(value):
        return listener(-np.log(20), 1.5)(-np.log(value))

    assert np.mean([p_right(end.threshold) for end in tracks(rule, p_right, 50)]) == pytest.approx(
        0.9, abs=0.02
    )


@pytest.mark.parametrize(
    ("p_right", "bound"),
    [
        (lambda _: 0, "easiest"),
        (lambda _: 1, "hardest"),
        (lambda _: 0.5, "easiest"),
        (listener(16, 12), "easiest"),
    ],
)
def test_a_threshold_out_of_range_is_not_reported(p_right, bound):
    ends = tracks(QuestPlus(**RANGE), p_right, 30)
    assert {(end.threshold, end.outcome) for end in ends} == {(None, f"may lie at or past the {bound} value")}


def test_it_stops_early_once_sure_enough():
    ends = tracks(QuestPlus(**RANGE, max_trials=500, stop_at_sd=2), listener(-10, 8), 20)
    assert all(end.trials < 200 and 1 < end.memory["threshold_sd"] < 2 for end in ends)
    assert tracks(QuestPlus(**RANGE, max_trials=1), listener(-10, 8), 1)[0].threshold is None


def test_each_value_leaves_the_least_expected_entropy():
    rule = QuestPlus(**RANGE)
    grid, state = rule._grid(), rule.begin()
    posterior = np.ones(grid.p_right.shape[1])
    for correct in (True, True, False, True, False, False, True):
        joint = np.array([grid.p_right, 1 - grid.p_right]) * posterior / posterior.sum()
        expected_entropy = -(joint * np.log(joint / joint.sum(axis=2, keepdims=True))).sum(axis=(0, 2))
        assert state.value == grid.values[expected_entropy.argmin()]
        posterior, state = joint[int(not correct), expected_entropy.argmin()], rule.advance(state, correct)


@given(st.lists(st.booleans(), max_size=80), st.booleans(), st.booleans(), st.none() | st.floats(1, 30))
def test_the_state_is_small_plain_json_and_stays_in_bounds(answers, whole, multiply, start):
    rule = QuestPlus(setting="repeats", easiest=30, hardest=1, whole=whole, multiply=multiply, start=start)
    state = rule.begin()
    for correct in answers:
        text = json.dumps(asdict(state), allow_nan=False)
        assert len(text) < 500
        assert 1 <= rule.presented(state) <= 30
        state = rule.advance(TrackState(**json.loads(text)), correct)
        if state.outcome:
            assert state.threshold is None or 1 < state.threshold < 30
            break


def test_it_runs_from_a_study_file_to_the_table_of_thresholds(lab, tmp_path):
    track = 'track = { rule = "quest_plus", setting = "snr_db", easiest = 10, hardest = -30, max_trials = 40'
    with pytest.raises(EarbenchError, match="between chance"):
        lab.add(rhymes(0, block=track + ", target = 0.4 }"))
    participant = lab.start(rhymes(0, block=track + ", start = 5 }"))
    while (step := participant.to_trial())["kind"] == "trial":
        participant.answer(participant.stored(step).track_value > -12.5)
    earbench("export", "study", "-o", tmp_path / "t.csv", "--table", "thresholds")
    (row,), trials = read_rows(tmp_path / "t.csv"), lab.export()
    assert (trials[0]["snr_db"], trials[-1]["track_threshold"]) == ("5", row["threshold"])
    assert float(row["threshold"]) == pytest.approx(-12, abs=1.5)
    assert 0 < float(row["threshold_sd"]) < 2
