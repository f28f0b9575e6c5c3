"""Rehearsals give the right numbers, on the real design."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy import special, stats

from analysis import glmer
from analysis.power.wording import cautions
from app.rehearsal.power.batch import run_batch
from app.rehearsal.power.request import Request
from app.rehearsal.power.run import prepare, rehearse
from app.running.course import Course, Design
from app.running.steps import Answer, Equipment, Progress
from app.studies.reading import load_study, parse_study
from app.studies.survey import survey

WITHIN = '[[blocks]]\nparadigm = "rise_fall"\ntrials_per_cell = 10\n'
BETWEEN = (
    'between = { repeats = [3, 5] }\n[[blocks]]\nparadigm = "rise_fall"\ntrials_per_cell = 40\n'
    'settings = { direction = "rise" }\n'
)
WORDS = (
    'between = { repeats = [1, 2] }\n[[blocks]]\nparadigm = "cvcv"\ntrials_per_cell = 12\n'
    'within = { exposure = ["quiet", "single"] }\n'
)
TRACKED = """
[[blocks]]
paradigm = "rise_fall"
[blocks.track]
setting = "depth_db"
easiest = 12
hardest = 0
"""
UP_DOWN = TRACKED + 'rule = "transformed"\nstart = 12\nsteps = [2, 0.5]\nreversals = 16\naverage_last = 10\n'
ON_LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None, "processes": False}


def result(study, **request):
    return rehearse(parse_study(study), Request(**request), workers=1).blocks[0]


def experiment(study, **request):
    [block] = prepare(study, Request(**request))
    return block.experiment(block.cards.length)


def assert_agrees(power, expected):
    """Within the 99.9% range of that many rehearsals."""
    low, high = stats.binom.interval(0.999, power["rehearsals"], expected)
    assert (power["power"] * power["rehearsals"]).round().between(low, high).all(), (power, expected)


def test_with_no_effect_power_is_five_percent():
    block = result(WORDS, no_effect=True, listeners=[40], rehearsals=400)
    assert len(block.power) == 3 and not block.power["real_effect"].any()
    assert_agrees(block.power, 0.05)
    assert block.power["power"].mean() == pytest.approx(0.05, abs=0.017)
    assert not list(cautions(block, 0.05))


def test_with_no_effect_on_staircases_power_is_five_percent():
    block = result(UP_DOWN + 'per = ["direction"]\n', no_effect=True, listeners=[8], rehearsals=150)
    null = block.power.query("not real_effect")
    assert null["term"].tolist() == ["direction", "direction:depth_db"]
    assert_agrees(null, 0.05)


def test_power_within_identical_listeners_is_that_of_comparing_two_proportions():
    power = result(
        WITHIN,
        correct="rise = 80, fall = 70",
        listener_sd=0,
        listeners=[12, 30],
        trials=[5, 10],
        rehearsals=200,
    ).power
    # Cohen's arcsine formula.
    z = 2 * (np.arcsin(0.8**0.5) - np.arcsin(0.7**0.5)) * np.sqrt(power["listeners"] * power["trials"] / 2)
    expected = stats.norm.cdf(z - 1.96) + stats.norm.cdf(-z - 1.96)
    assert expected.min() < 0.3 and expected.max() > 0.8
    assert_agrees(power, expected)


def test_power_between_groups_is_that_of_a_t_test_on_listeners_scores():
    power = result(BETWEEN, correct="3 = 66, 5 = 73", listener_sd=9, listeners=[60], rehearsals=500).power
    sd = np.sqrt(0.09**2 + (0.695 * 0.305 - 0.09**2) / 40)
    assert_agrees(power, stats.nct.sf(stats.t.isf(0.025, 58), 58, 0.07 / sd * np.sqrt(15)))


def test_listeners_have_the_stated_means_and_spreads():
    stated = {"correct": "quiet = 90, single = 65", "listener_sd": 8, "item_sd": 5}
    rehearsal = experiment(parse_study(WORDS.replace("= 12", "= 160")), listeners=[40], **stated)
    tables = [rehearsal.table(rehearsal.draw(number)[0]) for number in range(60)]
    means = pd.concat(tables).groupby("exposure")["correct"].mean()
    assert means.to_dict() == pytest.approx({"quiet": 0.9, "single": 0.65}, abs=0.007)
    for grouping, sd, trials in [("participant", 0.08, 320), ("item", 0.05, 800)]:
        variance = np.mean([table.groupby(grouping)["correct"].mean().var() for table in tables])
        assert np.sqrt(variance - 0.15 / trials) == pytest.approx(sd, rel=0.08)


def test_only_the_terms_that_were_stated_are_real():
    def real(correct):
        power = result(WORDS, correct=correct, listeners=[4], rehearsals=1).power
        return list(power.loc[power["real_effect"], "term"])

    assert real("80, quiet = 95") == ["exposure"]
    assert real("80, quiet = 95, repeats 2 = 60") == ["exposure", "factor(repeats)"]
    assert len(real("80, quiet repeats 2 = 95")) == 3


@pytest.mark.parametrize(("study", "guess"), [(WORDS, 0), (UP_DOWN, 0.5)], ids=["fixed", "staircase"])
def test_a_rehearsals_tests_are_those_of_glmer(study, guess):
    rehearsal = experiment(parse_study(study), listeners=[8, 20])
    p, trials = run_batch((rehearsal, range(3))).p[2], rehearsal.table(rehearsal.draw(2)[0])
    for own, count in zip(p, (8, 20), strict=True):
        fit = glmer(rehearsal.formula, trials[trials["participant"] < count], guess=guess)
        assert own == pytest.approx(fit.anova()["p"].to_numpy(), abs=1e-4)


def take_course(study, seat, is_right):
    """The trials of the real course, with their outcomes."""
    course = Course(Design(study), participant=f"P{seat + 1:03d}", seat=seat, equipment=Equipment())
    progress, rows = Progress(), []
    while (step := course.step(progress)).kind != "done":
        choices, trial = [choice["id"] for choice in step.view["choices"]], step.trial
        counts = trial and not trial.practice
        if counts:
            right = is_right(trial)
            choices = [choice for choice in choices if (choice == trial.expected) == right]
        outcome = course.answer(progress, step, Answer(choices[0]))
        if counts:
            rows.append({"item": trial.item, "track": trial.track, **trial.columns, **outcome.columns})
    return pd.DataFrame(rows)


def test_groups_conditions_and_items_are_those_of_the_real_course():
    study = load_study("cvcv")
    rehearsal = experiment(study, listeners=[8])
    columns = ["item", "exposure", "congruency", "processing", "repeats"]
    for seat, trials in rehearsal.table(rehearsal.draw(0)[0]).groupby("participant"):
        real = take_course(study, seat, lambda _: True)
        assert trials[columns].to_numpy().tolist() == real[columns].to_numpy().tolist()


def test_the_same_answers_take_the_real_course_down_the_same_staircases():
    study = load_study("drt-adaptive")
    rehearsal = experiment(study, listeners=[2])
    columns, tracks = rehearsal.draw(0)
    trials = rehearsal.table(columns).query("participant == 1")
    answers = {feature: iter(rows["correct"]) for feature, rows in trials.groupby("feature")}
    real = take_course(study, 1, lambda trial: next(answers[trial.track]))
    for feature, track in zip(trials["feature"].unique(), tracks[6:], strict=True):
        own, theirs = (rows[rows["feature"] == feature] for rows in (trials, real))
        assert own[["item", "snr_db"]].to_numpy().tolist() == theirs[["item", "snr_db"]].to_numpy().tolist()
        assert track[2] == theirs["track_threshold"].iloc[-1]


@pytest.mark.parametrize("rule", [UP_DOWN, TRACKED + 'rule = "quest_plus"\n'], ids=["up-down", "QUEST+"])
def test_staircases_find_the_stated_thresholds(rule):
    block = result(
        rule, threshold="6", slope=12, listener_sd=1, listeners=[40], trials=[16, 64], rehearsals=3
    )
    tracks = block.tracking.tracks
    assert tracks["true"].mean() == pytest.approx(6, abs=0.2)
    assert tracks["true"].std() == pytest.approx(1, abs=0.15)
    short, long = block.tracking.summary().itertuples()
    assert abs(long.bias) < 0.35 and long.sd < 0.8 * short.sd and long.no_threshold < 0.03


def test_simulated_listeners_follow_the_stated_function():
    rehearsal = experiment(parse_study(UP_DOWN), threshold="6", slope=12, listener_sd=0, listeners=[400])
    trials = rehearsal.table(rehearsal.draw(0)[0])
    accuracy = trials.groupby("depth_db")["correct"].mean()
    assert accuracy[[5.5, 6, 6.5]].tolist() == pytest.approx([0.651, 0.707, 0.768], abs=0.025)


def test_staircases_that_hit_a_bound_or_give_no_threshold_are_counted():
    def shares(threshold):
        block = result(UP_DOWN, threshold=threshold, slope=20, listener_sd=1, listeners=[100], rehearsals=2)
        return block.tracking.summary().iloc[0]

    # Each starts at the easy bound, which doesn't count as hitting it.
    # A lapse just below it can still send one back there.
    middle = shares("6")
    assert middle["hit_a_bound"] < 0.06 and middle[["no_threshold", "beyond_bounds"]].max() < 0.01
    edge = shares("0")
    assert edge["beyond_bounds"] == pytest.approx(0.5, abs=0.12)
    assert edge["hit_a_bound"] > edge["no_threshold"] > 0.5


def test_booth_time_is_that_of_the_study_at_that_length():
    block = result(WITHIN, listeners=[6], trials=[10, 300], rehearsals=1)
    minutes = [survey(parse_study(WITHIN.replace("10", count))).minutes for count in ("10", "300")]
    assert block.booth_time["hours"].tolist() == pytest.approx(np.multiply(minutes, 6 / 60), rel=0.01)
    assert block.lengths["settings"].tolist() == ["as written", "trials_per_cell = 300"]


def test_a_pilot_gives_back_its_effects_and_spreads():
    rng = np.random.default_rng(0)
    pilot = pd.DataFrame({"Participant": np.arange(300).repeat(80), "Direction": ["Rise", "FALL"] * 12_000})
    truth = special.expit(
        np.where(pilot["Direction"] == "Rise", 1.5, 0.5) + rng.normal(0, 0.6, 300).repeat(80)
    )
    pilot["Correct"] = rng.random(len(truth)) < truth
    pilot["practice"] = 0
    practice = pilot.head(2000).assign(practice=1, Correct=False)
    block = result(WITHIN, pilot=pd.concat([practice, pilot]), listeners=[4], rehearsals=1)
    assumed = block.assumed.set_index("direction")["percent_correct"]
    assert assumed[["rise", "fall"]].tolist() == pytest.approx(100 * truth.reshape(-1, 2).mean(axis=0), abs=1)
    assert block.assumptions.spreads[0] == (
        pytest.approx(100 * truth.reshape(300, -1).mean(axis=1).std(), rel=0.08),
        "from the pilot",
    )


def test_a_small_pilot_whose_listeners_happen_to_agree_does_not_flatter_the_design():
    answers = {"direction": ["rise", "fall"] * 50, "correct": [1, 1, 1, 0] * 25}
    pilot = pd.DataFrame({"participant": np.arange(5).repeat(20), **answers})
    [block] = prepare(parse_study(WITHIN), Request(pilot=pilot, correct="75"))
    points, source = block.population.assumptions.spreads[0]
    assert points > 5 and source.startswith("assumed")


def test_a_pilot_of_staircases_gives_back_its_thresholds():
    study = parse_study(UP_DOWN + 'per = ["direction"]\n')
    first = experiment(study, threshold="rise = 5, fall = 7", slope=10, listener_sd=1, listeners=[100])
    [block] = prepare(study, Request(pilot=first.table(first.draw(0)[0])))
    assumptions = block.population.assumptions
    assert assumptions.cards["threshold"].tolist() == pytest.approx([5, 7], abs=0.35)
    assert assumptions.spreads[0][0] == pytest.approx(1, abs=0.25)


def test_the_same_seed_gives_the_same_result_however_the_work_is_split():
    study = parse_study(WITHIN + UP_DOWN.replace("[[blocks]]", '[[blocks]]\nname = "tracked"'))
    request = Request(listeners=[4, 6], rehearsals=12, seed=5)

    def tables(request, **where):
        fixed, tracked = rehearse(study, request, **where).blocks
        return pd.concat([fixed.power, tracked.power, tracked.tracking.tracks])

    alone = tables(request, workers=1)
    pd.testing.assert_frame_equal(tables(request, workers=2), alone, check_exact=True)
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        pd.testing.assert_frame_equal(
            tables(request, scheduler=cluster.scheduler_address), alone, check_exact=True
        )
    assert not tables(replace(request, seed=6), workers=1).equals(alone)


@pytest.mark.parametrize("study", [WORDS, UP_DOWN], ids=["fixed", "staircase"])
def test_a_rehearsal_depends_neither_on_its_batch_nor_on_the_other_sizes(study):
    among = run_batch((experiment(parse_study(study), listeners=[6, 10]), range(4))).p[3, 0]
    alone = run_batch((experiment(parse_study(study), listeners=[6]), range(3, 4))).p[0, 0]
    assert among.tolist() == alone.tolist()
