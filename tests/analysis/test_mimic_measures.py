import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from analysis.mimic.fitting import error_chances, fit_noise, loss_of
from analysis.mimic.measures import answer_sd, beyond_one_sd, compare, pool, signed_chi_squared
from analysis.mimic.people import halves, rhyme_trials
from auditory.cochlea.matching import Mimic
from auditory.errors import EarbenchError


def answers(right, wrong, **columns):
    return pd.DataFrame({"correct": [1] * right + [0] * wrong, **columns})


def test_the_worked_examples_of_the_thesis():
    assert signed_chi_squared(50 / 80, 80, 32 / 100, 100) == pytest.approx(-16.6695, abs=1e-4)
    assert answer_sd(0.32, 100) == pytest.approx(0.4688, abs=1e-4)
    assert np.sqrt(beyond_one_sd(0.625, 0.2, 0.32, 0.4688)) == pytest.approx(0.1533, abs=1e-4)
    assert beyond_one_sd(0.4, 0.2, 0.32, 0.4688) == 0


@given(*[st.integers(1, 500)] * 4)
def test_chi_squared_is_pearsons_and_positive_where_people_did_better(a, b, c, d):
    signed = signed_chi_squared(b / (a + b), a + b, d / (c + d), c + d)
    assert abs(signed) == pytest.approx(
        chi2_contingency([[a, b], [c, d]], correction=False).statistic, abs=1e-9
    )
    assert np.sign(signed) == np.sign(d * (a + b) - b * (c + d))


def test_a_cell_without_errors_stays_finite():
    assert signed_chi_squared(0, 16, 0, 64) == 0
    assert np.isfinite(beyond_one_sd(0.3, 0.1, 0, answer_sd(0, 64)))


def test_cells_pool_trials_and_take_the_sd_across_people():
    people = pd.concat(
        [answers(9, 1, participant="a", feature="f"), answers(10, 10, participant="b", feature="f")]
    )
    (cell,) = compare(people, answers(1, 9, feature="f"), ["feature"]).itertuples()
    assert (cell.people_trials, cell.model_trials) == (30, 10)
    assert [cell.people_error, cell.people_sd] == pytest.approx([11 / 30, np.std([0.1, 0.5], ddof=1)])
    assert cell.beyond_one_sd == pytest.approx((0.9 - 11 / 30 - cell.people_sd) ** 2 / np.sqrt(0.1))


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([0, 5])), min_size=2, max_size=60))
def test_halves_share_no_trial_and_are_even_in_every_cell(rows):
    trials = pd.DataFrame(rows, columns=["participant", "snr_db"])
    one, other = halves(trials, ["snr_db"], np.random.default_rng(0))
    assert sorted([*one.index, *other.index]) == list(trials.index)
    assert one.value_counts().sub(other.value_counts(), fill_value=0).abs().max() <= 1


def test_the_chance_of_an_error_is_that_of_the_noisy_listener():
    mimic, rng = Mimic(internal_noise_db=2), np.random.default_rng(0)
    templates = np.reshape([3.0, 5.0], (2, 1, 1, 1))
    errors = np.mean([mimic.choose(np.zeros((1, 1)), templates, rng) for _ in range(3000)])
    assert errors == pytest.approx(error_chances(np.array(2.0), 2), abs=0.025)


@pytest.mark.parametrize(
    ("aim", "columns"), [("match", {}), ("match", {"people_trials": 400}), ("match-sd", {"people_sd": 0.0})]
)
def test_a_known_internal_noise_is_recovered(aim, columns):
    trials = pd.DataFrame({"snr_db": np.tile([0, 5, 10], 100)})
    margins_db = np.random.default_rng(0).normal(1 + trials["snr_db"] / 5)
    truth = trials.assign(people_error=error_chances(margins_db, 1.3)).groupby("snr_db").mean().reset_index()
    loss = loss_of(aim, trials, truth.assign(**columns)[::-1], ["snr_db"])
    assert fit_noise(margins_db, loss, fixed_db=None) == pytest.approx((1.3, 0), abs=0.005)
    assert fit_noise(margins_db, loss, fixed_db=0.5)[1] > 0.05


def test_only_peoples_answered_rhyme_trials_count():
    table = answers(6, 0, participant="a", Item="veal", snr_db=5, noise_db_spl=60).assign(
        paradigm=["cvcv", *["drt"] * 5],
        practice=[0, 1, 0, 0, 0, 0],
        listener=["human", "human", "gammatone", "human", "human", "human"],
        correct=[1, 1, 1, None, 0, 1],
    )
    assert rhyme_trials(table)["correct"].tolist() == [0, 1]
    with pytest.raises(EarbenchError, match="needs 'snr_db'"):
        rhyme_trials(table.drop(columns="snr_db"))
    with pytest.raises(EarbenchError, match="no answered trials"):
        rhyme_trials(table[:4].drop(index=2))
    with pytest.raises(EarbenchError, match="several kinds"):
        rhyme_trials(table.replace("human", "recogniser"))


def test_a_model_that_matches_in_every_condition_matches_over_all_however_people_met_them():
    def trials(easy, hard):
        answers = {10: [1] * easy, -10: [1, 0] * (hard // 2)}
        rows = [(snr_db, correct) for snr_db, own in answers.items() for correct in own]
        return pd.DataFrame(rows, columns=["snr_db", "correct"]).assign(participant="a", feature="voicing")

    people, model = trials(easy=90, hard=10), trials(easy=10, hard=10)
    (pooled,) = pool(people, compare(people, model, ["snr_db", "feature"]), ["feature"]).itertuples()
    assert (pooled.people_error, pooled.model_error, pooled.chi_squared) == pytest.approx((0.05, 0.05, 0))
