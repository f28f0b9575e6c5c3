import numpy as np
import pytest
from scipy.special import expit, logit

from analysis.psychometric import fit_psychometric
from auditory.errors import EarbenchError

LEVELS = np.arange(-18.0, 3, 4)


def listen(rng, levels, midpoint=-8, slope=0.6, lapse=0.02):
    return rng.random(np.shape(levels)) < 0.5 + (0.5 - lapse) * expit(slope * (levels - midpoint))


@pytest.mark.parametrize("slope", [0.6, -0.6])
def test_a_planted_function_is_recovered_whichever_way_it_runs(slope):
    rng = np.random.default_rng(0)
    levels = rng.uniform(-20, 4, 30_000)
    fit = fit_psychometric(levels, listen(rng, levels, slope=slope, lapse=0.04), guess=0.5, target=0.73)
    assert fit.low < -8 < fit.high < fit.low + 0.6
    assert (fit.slope, fit.lapse) == pytest.approx((slope, 0.04), rel=0.15)
    assert fit.predict(fit.threshold) == pytest.approx(0.73)


def test_without_guesses_or_lapses_it_agrees_with_logistic_regression():
    from statsmodels.discrete.discrete_model import Logit

    rng = np.random.default_rng(0)
    levels = rng.choice(LEVELS, 3000)
    correct = rng.random(3000) < expit(0.5 * (levels + 7))
    intercept, slope = Logit(correct, np.column_stack([np.ones(3000), levels])).fit(disp=0).params
    fit = fit_psychometric(levels, correct, guess=0, lapse=0)
    assert (fit.threshold, fit.slope) == pytest.approx((-intercept / slope, slope), rel=0.005)


def test_intervals_cover_the_thresholds_of_staircases():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        levels, answers, level, run = [], [], 4.0, 0
        for _ in range(60):
            levels.append(level)
            answers.append(listen(rng, level))
            run = (run + 1) % 2 if answers[-1] else 0
            level += 0 if run else -2 if answers[-1] else 2
        fit = fit_psychometric(levels, answers, guess=0.5, target=0.707)
        covered.append(fit.low < -8 + logit(0.207 / 0.48) / 0.6 < fit.high)
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize(
    ("levels", "correct", "reason"),
    [
        (LEVELS, LEVELS > -8, "fewer than"),
        (np.zeros(20), np.arange(20) % 2, "one level"),
        (np.arange(20), np.ones(20), "was right"),
        (np.repeat(LEVELS, 100), np.arange(600) % 2, "outside the levels"),
        (np.repeat(LEVELS, 100), np.arange(600) % 4 > 0, "changed too little"),
    ],
)
def test_data_without_a_threshold_say_why(levels, correct, reason):
    fit = fit_psychometric(levels, correct, guess=0.5)
    assert np.isnan(fit.threshold)
    assert reason in fit.reason


def test_an_unreachable_target_is_refused():
    with pytest.raises(EarbenchError, match="above the guess rate"):
        fit_psychometric(LEVELS, LEVELS > 0, guess=0.5, target=0.4)
