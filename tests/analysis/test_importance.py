import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.importance import audibility, importance_maps, word_outcomes
from auditory.bubbles import bubble_gain_db, draw_centres
from auditory.erb import erb_number
from auditory.errors import EarbenchError

CUE_S, CUE_HZ = 0.4, 1500


def session(rng, chance_of_right, *, n=400, step=1.02, duration_s=1.0, high_hz=8000, participant="P1"):
    """Trials whose bubble rate follows a weighted staircase."""
    rate, rows = 15.0, []
    for _ in range(n):
        centres = draw_centres(rng, bubbles_per_s=rate, duration_s=duration_s, high_hz=high_hz)
        correct = rng.random() < chance_of_right(centres)
        rate = np.clip(rate * (1 / step if correct else step ** (0.5625 / 0.4375)), 0.5, 200)
        rows.append({"bubble_centres": json.dumps(centres.tolist()), "correct": int(correct)})
    return pd.DataFrame(rows).assign(participant=participant, duration_s=duration_s, bubble_high_hz=high_hz)


def needs_the_cue(centres):
    return 0.95 if bubble_gain_db(centres, [CUE_S], [CUE_HZ])[0, 0] < -40 else 0.125


@pytest.mark.parametrize("correction", ["max", "fdr"])
def test_a_listener_who_needs_one_region_yields_that_region(correction):
    rng = np.random.default_rng(0)
    found = importance_maps(session(rng, needs_the_cue), rng, correction=correction)["sentence"]
    time_s, frequency_hz, r = found.peak
    assert abs(time_s - CUE_S) < 0.04
    assert abs(erb_number(frequency_hz) - erb_number(CUE_HZ)) < 0.8
    assert r > 0.6
    near = bubble_gain_db([[CUE_S, float(erb_number(CUE_HZ))]], found.times_s, found.frequencies_hz)
    assert found.significant[near < -60].all()
    assert found.significant[near == 0].mean() < 0.04
    assert found.predicted_auc > 0.8
    assert found.predicted_balanced_accuracy > 0.7


def test_a_listener_who_only_counts_bubbles_seldom_yields_a_map():
    rng, maps = np.random.default_rng(0), []
    small = {"n": 60, "step": 1.25, "duration_s": 0.6, "high_hz": 1000}
    for _ in range(100):
        # Two listeners who need different numbers, and large steps, tie the count closely to the answers.
        trials = pd.concat(
            session(
                rng, lambda centres, half=half: 1 - 0.875 / (1 + (len(centres) / half) ** 4), **small
            ).assign(participant=half)
            for half in (4, 9)
        )
        maps.append(importance_maps(trials.reset_index(), rng, permutations=199)["sentence"])
    assert 1 <= sum(found.significant.any() for found in maps) <= 10
    assert np.mean([found.predicted_auc for found in maps]) == pytest.approx(0.5, abs=0.03)


def test_with_a_fixed_count_a_cells_p_is_the_posters_anova():
    rng = np.random.default_rng(0)
    trials = session(rng, needs_the_cue, n=80, step=1)
    found = importance_maps(trials, rng, correction="fdr")["sentence"]
    heard = audibility(trials["bubble_centres"].map(json.loads).tolist(), found.times_s, found.frequencies_hz)
    right = trials["correct"].to_numpy() == 1
    expected = stats.f_oneway(heard[right].astype(float), heard[~right].astype(float)).pvalue
    np.testing.assert_allclose(found.p, expected, rtol=1e-3)


def test_words_are_scored_one_by_one():
    trials = pd.DataFrame(
        {"response": ["bin red in K six again", "bin red in R six again", "bin blue in K zero again", None]}
    ).assign(expected="bin red in K six again", correct=[1, 0, 0, np.nan])
    outcomes = word_outcomes(trials)
    assert outcomes[:3].to_dict("list") == {
        "sentence": [1, 0, 0],
        "colour": [1, 1, 0],
        "letter": [1, 0, 1],
        "number": [1, 1, 0],
    }
    assert outcomes.iloc[3].isna().all()


def test_too_few_errors_give_no_map():
    rng = np.random.default_rng(0)
    assert importance_maps(session(rng, lambda _: 0.98, n=50), rng) == {}


@pytest.mark.parametrize("centres", ["[[0.1, 2", "[1, 2, 3]", "[[500, 20]]", "[[0.5, 1500]]"])
def test_centres_that_make_no_sense_are_refused(centres):
    rng = np.random.default_rng(0)
    trials = session(rng, lambda _: 0.5, n=50)
    trials.loc[3, "bubble_centres"] = centres
    with pytest.raises(EarbenchError, match="seconds, ERB number"):
        importance_maps(trials, rng)
