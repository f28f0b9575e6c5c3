"""What a fit offers, and what it does with awkward data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import chdtrc, expit

from analysis import glmer
from analysis.mixed import optimise
from app.cli import main
from auditory.errors import EarbenchError

FORMULA = "correct ~ noise * ear + snr + (1 | participant)"


def study(seed=0, *, quiet_logit=1.0, listeners=16, guess=0.0):
    rng = np.random.default_rng(seed)
    levels = {"who": range(listeners), "noise": ["babble", "pink", "quiet"], "ear": ["left", "right"]}
    levels |= {"snr": [-1, 0, 1], "again": range(4)}
    trials = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    eta = trials["noise"].map({"babble": 0.0, "pink": 0.5, "quiet": quiet_logit}) + 0.5 * trials["snr"]
    chance = guess + (1 - guess) * expit(eta + rng.normal(0, 0.7, listeners)[trials["who"]])
    return trials.assign(participant=trials["who"].map("P{}".format), correct=rng.binomial(1, chance))


@pytest.fixture(scope="module")
def fit():
    return glmer(FORMULA, study())


def test_counts_give_the_same_fit_as_trials(fit):
    counts = study().groupby(["participant", "noise", "ear", "snr"], as_index=False)["correct"].sum()
    counted = glmer("cbind(correct, 4 - correct) ~ noise * ear + snr + (1 | participant)", counts)
    assert_allclose(counted.fixed, fit.fixed, atol=1e-4)
    assert_allclose(counted.anova(), fit.anova(), atol=1e-5)
    assert counted.n_used == len(counts)


@pytest.mark.parametrize("quiet_logit", [1.0, 50.0])
def test_contrast_coding_changes_no_test_or_mean(quiet_logit):
    fits = [
        glmer(FORMULA, study(quiet_logit=quiet_logit), contrasts=coding) for coding in ("treatment", "sum")
    ]
    assert list(fits[1].fixed.index[:4]) == ["(Intercept)", "noise1", "noise2", "ear1"]
    assert_allclose(*(fit.anova() for fit in fits), atol=1e-5)
    assert_allclose(*(fit.marginal_means("noise") for fit in fits), atol=2e-3)


def test_units_and_row_order_change_nothing():
    trials = study()
    plain = glmer("correct ~ snr + (snr | participant)", trials)
    odd = trials.assign(snr=2e6 + 1e4 * trials["snr"]).sample(frac=1, random_state=0)
    scaled = glmer("correct ~ snr + (snr | who)", odd)
    assert scaled.loglik == pytest.approx(plain.loglik, abs=1e-6)
    assert_allclose(scaled.fixed.loc["snr", ["estimate", "se"]] * 1e4, plain.fixed.iloc[1, :2], rtol=1e-3)


@pytest.mark.parametrize("words", [("no", "yes"), ("FALSE", "True"), (False, True)])
def test_outcomes_may_be_words(fit, words):
    trials = study()
    assert glmer(FORMULA, trials.assign(correct=np.array(words)[trials["correct"]])).loglik == fit.loglik


def test_flagged_and_incomplete_rows_stay_out_and_are_counted(fit):
    trials = study().assign(practice=0, interrupted=0, excluded=0)
    changes = [{"practice": 1}, {"interrupted": 1}, {"excluded": 1}, {"correct": np.nan}, {"ear": None}]
    extra = [trials.head(count).assign(**change) for count, change in enumerate(changes, start=1)]
    table = pd.concat([trials, *extra], ignore_index=True)
    messy = glmer(FORMULA, table)
    assert messy.loglik == pytest.approx(fit.loglik)
    assert messy.left_out == {"practice": 1, "interrupted": 2, "excluded": 3, "missing": 9}
    assert "Left out 4 rows with no answer in correct." in messy.notes
    assert glmer(FORMULA, table, include=["excluded"]).n_used == fit.n_used + 3
    with pytest.raises(EarbenchError, match=r"no trials to fit\. Left out 1 practice row\."):
        glmer(FORMULA, extra[0])


def test_one_participant_gets_a_plain_logistic_fit():
    trials = study(listeners=1).assign(group="trained")
    alone = glmer("correct ~ group * noise + (noise | participant)", trials)
    assert alone.groups == {"participant": 1}
    assert alone.random.empty
    assert_allclose(
        alone.marginal_means("noise")["probability"], trials.groupby("noise")["correct"].mean(), 1e-4
    )
    assert "group is always trained" in alone.notes[0]
    assert "only one participant (P0)" in alone.notes[1]


def test_a_missing_cell_drops_a_column_and_the_means_that_need_it():
    gappy = glmer(FORMULA, study().query("noise != 'quiet' or ear != 'right'"))
    assert "Dropped noisequiet:earright" in gappy.notes[0]
    assert gappy.anova().loc["noise:ear", "df"] == 1
    assert list(gappy.marginal_means("noise")["estimate"].isna()) == [False, False, True]
    assert list(gappy.contrasts("ear", by="noise")["p"].isna()) == [False, False, True]
    assert gappy.predict(study()).isna().sum() == len(study()) / 6


def test_a_stray_word_among_numbers_is_pointed_out():
    trials = study().astype({"snr": str})
    trials.loc[0, "snr"] = "1 dB"
    assert "as it holds the text '1 dB'" in glmer(FORMULA, trials).notes[0]
    labelled = study().assign(snr=lambda t: t["snr"].map("{} dB".format))
    assert "snr is treated as a factor with 3 levels" in glmer(FORMULA, labelled).notes[0]


@pytest.mark.parametrize(
    ("column", "typed"), [("noise", "Babble"), ("noise", "babble."), ("participant", "p0")]
)
def test_a_level_typed_in_two_ways_is_pointed_out(column, typed):
    trials = study()
    trials.loc[:5, column] = typed
    [note] = [note for note in glmer(FORMULA, trials).notes if "count as different" in note]
    assert f"'{typed}'" in note


@pytest.mark.parametrize(("quiet_logit", "finding"), [(50, "right (100%)"), (-50, "wrong (0%)")])
def test_a_ceiling_or_floor_leaves_the_other_cells_alone(quiet_logit, finding):
    trials = study(quiet_logit=quiet_logit)
    whole, rest = glmer(FORMULA, trials), glmer(FORMULA, trials.query("noise != 'quiet'"))
    assert f"{finding} where noise is quiet." in whole.notes[0]
    assert whole.loglik == pytest.approx(rest.loglik, abs=1e-6)
    assert_allclose(whole.fixed.loc[rest.fixed.index, ["estimate", "se"]], rest.fixed.iloc[:, :2], atol=0.01)
    assert_allclose(whole.anova().loc["noise:ear"], rest.anova().loc["noise:ear"], atol=1e-5)
    assert "1 df, not 2" in whole.anova().attrs["notes"][0]
    assert whole.fixed["se"].max() < 3


def test_a_cell_below_chance_gets_a_finite_estimate():
    trials = study(guess=0.5)
    trials["correct"] = trials["correct"].mask(trials["noise"] == "quiet", (trials["again"] == 0).astype(int))
    floored = glmer("correct ~ noise + snr + (1 | participant)", trials, guess=0.5)
    assert "at or below chance where noise is quiet" in floored.notes[-1]
    assert floored.converged
    assert floored.fixed["se"].max() < 3
    assert 0.5 < floored.marginal_means("noise").loc["quiet", "probability"] < 0.52


def test_a_covariate_that_separates_and_a_perfect_score_both_fit():
    trials = study().assign(
        level=lambda t: np.arange(len(t)), correct=lambda t: (t["level"] > 500).astype(int)
    )
    separated = glmer("correct ~ level + (1 | noise)", trials)
    assert separated.loglik == pytest.approx(0, abs=1e-9)
    assert "which level can single out" in separated.notes[-1]
    assert separated.fixed.loc["level", "estimate"] > 0
    perfect = glmer(FORMULA, trials.assign(correct=1))
    assert np.isfinite(perfect.fixed.to_numpy()).all()
    assert (perfect.anova()["p"] == 1).all()


def test_failure_to_converge_is_named(monkeypatch):
    monkeypatch.setattr(optimise, "MAX_STEPS", 0)
    stopped = glmer(FORMULA, study())
    assert not stopped.converged
    assert "did not converge" in stopped.notes[-1]
    assert "did not converge" in stopped.anova().attrs["notes"][0]


@pytest.mark.parametrize("quiet_logit", [1.0, 6.0, 50.0])
def test_tests_and_intervals_keep_their_error_rates(quiet_logit):
    design, rejected, covered = glmer(FORMULA, study()), [], []
    for seed in range(120):
        refit = design.refit(study(seed, quiet_logit=quiet_logit)["correct"])
        rejected += list(refit.anova(terms=["ear", "ear:noise"])["p"] < 0.05)
        intervals = refit.intervals().loc[["noisepink", "earright", "snr"]]
        covered += list((intervals["lower"] < [0.5, 0, 0.5]) & (intervals["upper"] > [0.5, 0, 0.5]))
    assert 0.015 < np.mean(rejected) < 0.09
    assert 0.915 < np.mean(covered) < 0.985


def test_a_term_on_cells_with_one_or_two_errors_keeps_its_error_rate():
    cells = pd.MultiIndex.from_product([list("abc"), list("ab"), list("ab"), list("abc")], names=list("ghij"))
    cells = cells.to_frame(index=False).assign(right=100)
    design, rng = glmer("cbind(right, 150 - right) ~ g * h * i * j", cells), np.random.default_rng(0)
    accuracy = np.where(cells["g"] == "a", 0.99, 0.75)
    tests = [design.refit(rng.binomial(150, accuracy)).anova(terms="g:h:i:j") for _ in range(800)]
    chisq, df, p = np.concatenate(tests).T
    assert np.mean(chdtrc(df, chisq) < 0.05) > 0.08
    assert 0.035 < np.mean(p < 0.05) < 0.065


def test_the_correction_for_sparse_cells_follows_williams_and_is_named():
    counts = pd.DataFrame({"ear": ["left", "right"], "wrong": [0, 5]})
    tests = glmer("cbind(100000 - wrong, wrong) ~ ear", counts).anova()
    # Williams's q for two rare counts is 1 + 1/(2 total). Smoothing adds half an error to the total.
    assert tests.attrs["corrections"] == {"ear": pytest.approx(1 + 1.5 / (2 * 5.5), abs=0.05)}
    chisq, _, p = tests.loc["ear"]
    assert chisq == pytest.approx(10 * np.log(2), abs=1e-3)
    assert p == pytest.approx(chdtrc(1, chisq / tests.attrs["corrections"]["ear"]))
    assert "uncorrected, it is 0.0085" in tests.attrs["notes"][0]


@given(
    wrong=st.lists(st.sampled_from([0, 0, 0, 1, 2, 5, 19, 20]), min_size=6, max_size=6),
    terms=st.sampled_from(["a * b", "0 + a", "a + x", "0 + x", "a + offset(x)"]),
    options=st.sampled_from([{}, {"link": "probit"}, {"guess": 0.5}]),
)
def test_the_correction_only_ever_raises_p_and_stays_moderate(wrong, terms, options):
    counts = pd.DataFrame({"a": list("ppqqrr"), "b": list("uvuvuv"), "x": range(6), "wrong": wrong})
    tests = glmer(f"cbind(20 - wrong, wrong) ~ {terms}", counts, **options).anova().query("df > 0")
    assert (tests["p"] >= chdtrc(tests["df"], tests["chisq"])).all()
    assert all(1 < factor < 1.4 for factor in tests.attrs["corrections"].values())


def test_a_refit_equals_a_fresh_fit(fit):
    trials = study(7)
    refit, fresh = pickle.loads(pickle.dumps(fit)).refit(trials["correct"]), glmer(FORMULA, trials)
    assert_allclose(refit.anova(), fresh.anova(), atol=1e-6)
    assert refit.fixed.equals(fresh.fixed)
    for wrong in (trials["correct"][1:], trials["correct"] * 2, trials["correct"] * np.nan):
        with pytest.raises(EarbenchError, match="number of successes"):
            fit.refit(wrong)


def test_simple_effects_and_odds_ratios_follow_the_coefficients(fit):
    simple, ratios = fit.contrasts("ear", by="noise").loc[("babble", "left - right")], fit.odds_ratios()
    assert_allclose(
        simple[["estimate", "se", "p"]], fit.fixed.loc["earright", ["estimate", "se", "p"]] * [-1, 1, 1]
    )
    assert_allclose(
        1 / simple[["odds_ratio", "odds_ratio_upper", "odds_ratio_lower"]], ratios.loc["earright"]
    )
    step = fit.contrasts("snr", at={"snr": [3, 1]})
    assert step.loc["3 - 1", "estimate"] == pytest.approx(2 * fit.fixed.loc["snr", "estimate"])
    with pytest.raises(EarbenchError, match="It has noise, ear, snr"):
        fit.marginal_means("participant")


def test_predictions_for_new_rows_use_the_fitted_constants():
    trials = study()
    fit = glmer("correct ~ poly(snr, 2) + factor(again) + scale(who) + (ear | noise:participant)", trials)
    some = trials.iloc[[5, 400, 900]]
    assert_allclose(fit.predict(some), fit.predict()[some.index])
    assert_allclose(fit.predict(some.assign(participant="new")), fit.predict(random=False)[some.index])
    assert_allclose(expit(fit.predict(scale="link")), fit.predict())
    assert fit.predict(some.assign(snr=np.nan)).isna().all()
    assert list(fit.marginal_means("factor(again)").index) == [0, 1, 2, 3]
    with pytest.raises(EarbenchError, match="no level '9'"):
        fit.predict(some.assign(again=9))


def test_the_bootstrap_agrees_with_wald_however_it_is_split(fit):
    one, two = (fit.bootstrap(200, np.random.default_rng(1), workers=workers) for workers in (1, 2))
    assert one.draws.equals(two.draws)
    intervals = one.intervals()
    assert_allclose(intervals["se"].iloc[:-1], fit.fixed["se"], rtol=0.2)
    lower, upper = intervals.loc["sd((Intercept) | participant)", ["lower", "upper"]]
    assert lower < fit.random["sd"][0] < upper


def test_the_summary_keeps_a_tables_text_as_text():
    marked = glmer(FORMULA, study().replace({"pink": "z<b>\x1b[2J"}))
    assert "Number of obs: 1152, groups: participant, 16" in repr(marked)
    assert "\x1b" not in marked.summary()
    assert "noisez&lt;b&gt;" in marked._repr_html_()
    assert "<b>" not in marked._repr_html_()


def test_the_command_prints_any_letter_under_a_windows_code_page(tmp_path):
    study().replace({"pink": "θ"}).to_csv(tmp_path / "trials.csv", index=False)
    printed = CliRunner(charset="cp1252").invoke(main, ["fit", str(tmp_path / "trials.csv"), FORMULA])
    assert "noiseθ" in printed.stdout_bytes.decode()


def test_the_command_prints_tables_or_json(fit, tmp_path):
    path = tmp_path / "trials.csv"
    study().to_csv(path, index=False, sep=";")

    def run(*arguments):
        return CliRunner().invoke(main, ["fit", str(path), *arguments])

    text = run(FORMULA, "--means", "ear | noise", "--odds-ratios", "--bootstrap", "10").stdout
    for part in ("Random effects:", "likelihood-ratio", "babble left - right", "Odds ratios", "10 refits"):
        assert part in text
    printed = json.loads(run(FORMULA, "--json", "--test", "wald").stdout)
    assert (printed["n_used"], printed["groups"]) == (1152, {"participant": 16})
    assert printed["loglik"] == pytest.approx(fit.loglik)
    assert_allclose(pd.DataFrame(printed["fixed"]).set_index("name"), fit.fixed)
    assert_allclose(pd.DataFrame(printed["anova"]).set_index("term"), fit.anova(test="wald"))
    for arguments, message in (
        (["correct ~ nosie"], "mean 'noise'"),
        ([FORMULA, "--guess", "50"], "such as 0.5"),
    ):
        refused = run(*arguments)
        assert refused.exit_code == 1
        assert message in refused.stderr
