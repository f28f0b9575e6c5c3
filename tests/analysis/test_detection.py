import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import detection
from analysis.roc import analyse_roc
from analysis.summaries import accuracy_by_listener, mean_accuracy
from analysis.tables import read_table
from app.cli import main
from auditory.errors import EarbenchError

PROC = Path(__file__).parent / "proc"
EXPECTED = json.loads((PROC / "roc.json").read_text(encoding="utf-8"))


def roc_command(*arguments):
    return CliRunner().invoke(main, ["roc", str(PROC / "roc.csv"), *arguments])


@pytest.mark.parametrize("score", ["yes", "rating_a", "rating_b"])
def test_areas_and_curves_match_proc(score):
    frame, expected = read_table(PROC / "roc.csv"), EXPECTED["roc"][score]
    result = analyse_roc(frame, truth="signal", score=score)
    assert result.pooled.loc[0, ["auc", "low", "high"]].tolist() == pytest.approx(
        [expected["auc"], *expected["delong_ci95"]]
    )
    for rate in ("hit_rate", "false_alarm_rate"):
        assert result.curves[rate].tolist() == pytest.approx(expected[rate])
    areas = expected["auc_by_participant"]
    assert result.listeners.set_index("participant")["auc"].to_dict() == pytest.approx(areas)
    test = stats.ttest_1samp(list(areas.values()), 0.5)
    assert result.group.loc[0, ["t", "p", "low", "high"]].tolist() == pytest.approx(
        [test.statistic, test.pvalue, *test.confidence_interval()]
    )


def test_the_command_matches_proc_on_the_paired_test_and_d_prime():
    printed = json.loads(
        roc_command("--truth=signal", "--score=rating_a", "--compare=rating_b", "--json").stdout
    )
    for name in ("z", "p"):
        assert printed["comparison"][0][name] == pytest.approx(EXPECTED["paired_delong"][name])
    assert {name: printed["pooled"][0][name] for name in EXPECTED["yes_no"]} == pytest.approx(
        EXPECTED["yes_no"]
    )


def test_the_command_prints_tables_and_names_its_problems():
    assert "0.760" in roc_command("--truth=Signal", "--score=yes").output
    assert "Did you mean 'signal'" in roc_command("--truth=signl", "--score=yes").output
    assert "--signal" in roc_command("--truth=rating_a", "--score=yes").output
    assert "--truth" in roc_command().output


def answers(hits, misses, false_alarms, rejections):
    counts = [hits, misses, false_alarms, rejections]
    return pd.DataFrame({"signal": np.repeat([1, 1, 0, 0], counts), "score": np.repeat([1, 0, 1, 0], counts)})


def test_montazeris_worked_example():
    assert detection.detection_table(answers(132, 18, 50, 100))["auc"][0] == pytest.approx(0.77, abs=0.005)


def test_perfect_rates_give_a_finite_d_prime_and_no_interval_of_zero_width():
    row = detection.detection_table(answers(10, 0, 0, 10)).iloc[0]
    assert (row["hit_rate"], row["auc"]) == (1, 1)
    assert row["d_prime"] == pytest.approx(2 * stats.norm.ppf(0.95))
    assert np.isnan(row["low"])


def test_a_planted_sensitivity_and_criterion_are_recovered():
    rng = np.random.default_rng(0)
    signal = rng.integers(2, size=40_000)
    evidence = rng.normal(1.5 * (signal - 0.5))
    row = detection.detection_table(pd.DataFrame({"signal": signal, "score": evidence}), yes_from=0.3).iloc[0]
    assert row[["d_prime", "criterion"]].tolist() == pytest.approx([1.5, 0.3], abs=0.04)
    assert row["low"] < stats.norm.cdf(1.5 / 2**0.5) < row["high"]


@given(*[st.lists(st.integers(1, 6), min_size=1, max_size=20)] * 2)
def test_the_area_is_the_chance_of_ranking_a_pair_rightly(present, absent):
    signal, score = [1] * len(present) + [0] * len(absent), present + absent
    curve = detection.roc_curve(signal, score)
    area = detection.roc_area(signal, score).auc
    assert area == pytest.approx((np.sign(np.subtract.outer(present, absent)).mean() + 1) / 2)
    assert area == pytest.approx(-np.trapezoid(curve["hit_rate"], curve["false_alarm_rate"]))


def test_a_trial_table_needs_no_options_and_its_kinds_of_listener_stay_apart():
    trials = pd.DataFrame(
        {"listener": ["human"] * 3 + ["gammatone"] * 2, "expected": ["yes", "no", "no", "yes", "no"]}
    ).assign(response=["yes", "no", "yes", "no", "yes"], practice=[0, 0, 1, 0, 0])
    result = analyse_roc(trials.assign(participant="P1", paradigm="repetition"))
    assert result.pooled.set_index("listener")["auc"].to_dict() == {"human": 1, "gammatone": 0}
    assert "1 practice" in result.notes[0]


def test_another_labs_words_for_the_signal():
    frame = pd.DataFrame({"stimulus": ["Old", "new", "old", "new"], "said": ["yes", "no", "no", "no"]})
    assert analyse_roc(frame, truth="stimulus", score="said", signal="old").pooled["auc"][0] == 0.75
    with pytest.raises(EarbenchError, match="never holds 'odl'"):
        analyse_roc(frame, truth="stimulus", score="said", signal="odl")


@pytest.mark.parametrize(("listeners", "logit"), [(1, 1), (15, 1), (15, 4)])
def test_intervals_for_accuracy_cover_the_truth_at_the_ceiling_too(listeners, logit):
    rng = np.random.default_rng(0)
    spread = 0.5 * (listeners > 1)
    truth = stats.logistic.cdf(rng.normal(logit, spread, 100_000)).mean()
    chances = stats.logistic.cdf(rng.normal(logit, spread, (400, listeners, 1)))
    correct = rng.random((400, listeners, 20)) < chances
    study, participant, _ = np.indices(correct.shape).reshape(3, -1)
    trials = pd.DataFrame({"study": study, "participant": participant, "correct": correct.ravel()})
    means = mean_accuracy(accuracy_by_listener(trials, ["study"]), ["study"])
    assert 0.93 < ((means["low"] <= truth) & (truth <= means["high"])).mean() < 0.995
