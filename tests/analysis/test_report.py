import json
import re
from html.parser import HTMLParser
from itertools import product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from analysis import glmer
from analysis.report import style, write_report
from analysis.report.page import Page
from analysis.report.words import column_text, number, p_clause
from analysis.tables import read_table, write_csv
from app.cli import main
from auditory.bubbles import bubble_gain_db, draw_centres
from auditory.corpus import bundled

FIXED_COLUMNS = (
    "study study_version participant session listener block paradigm trial practice item expected response "
    "correct rt_s track track_value reversal snr_db noise_db_spl calibrated interrupted audio_sha256 answered_at"
)


class Report(HTMLParser):
    """Writes a report, and reads it back."""

    def __init__(self, frame, folder, **options):
        super().__init__()
        self.folder, self.text, self.tags = folder, "", set()
        self.feed(write_report(frame, folder, **options).read_text(encoding="utf-8"))
        assert "fault in Earbench" not in self.text, re.findall(".*fault in Earbench.*", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data

    def table(self, name):
        return read_table(self.folder / "tables" / f"{name}.csv")

    def figure(self, name):
        return (self.folder / "figures" / f"{name}.svg").read_text(encoding="utf-8")


def design(paradigm, listeners, repeats_of_each, **factors):
    """A trial table with only the columns that every export is promised to have."""
    cells = list(product([f"P{n}" for n in range(listeners)], range(repeats_of_each), *factors.values()))
    frame = pd.DataFrame(cells, columns=["participant", "copy", *factors]).drop(columns="copy")
    frame = frame.assign(study="pilot", listener="human", block=paradigm, paradigm=paradigm, calibrated=1)
    frame["trial"] = frame.groupby("participant").cumcount() + 1
    return frame.reindex(columns=list(dict.fromkeys([*FIXED_COLUMNS.split(), *frame])))


def answered(frame, chance_of_right, seed=0):
    return frame.assign(correct=(np.random.default_rng(seed).random(len(frame)) < chance_of_right) * 1.0)


def word_learning(listeners=8):
    frame = design(
        "cvcv", listeners, 15, exposure=["quiet", "single"], congruency=["congruent", "incongruent"]
    )
    hurt = (frame["exposure"] == "quiet") & (frame["congruency"] == "incongruent")
    return answered(frame, np.where(hurt, 0.55, 0.9))


def repetition():
    frame = design("repetition", 6, 12, exposure=["single", "multiple"], probe=["present", "absent"])
    present = frame["probe"] == "present"
    evidence = np.random.default_rng(0).normal(3 * (present - 0.5) * (frame["exposure"] == "multiple"))
    rating = np.digitize(evidence, [-1, 0, 1]) + 1
    response = np.array(["sure_no", "maybe_no", "maybe_yes", "sure_yes"])[rating - 1]
    expected = np.where(present, "yes", "no")
    return frame.assign(expected=expected, response=response, correct=((rating > 2) == present) * 1.0)


def rhyme_test():
    words = {"feature": ["voicing", "nasality"], "attribute": ["present", "absent"], "quadrant": ["HF", "LB"]}
    frame = design("drt", 3, 4, snr_db=[0, 10], **words)
    frame = answered(frame, np.where(frame["feature"] == "voicing", 0.7, 0.95))
    word = frame["feature"] + frame["attribute"]
    return frame.assign(item=word, expected=word, response=word.where(frame["correct"] == 1, "other"))


def staircases():
    frame, rng, levels, answers = design("hum", 3, 40, track=["left"]), np.random.default_rng(0), [], []
    for trial in frame["trial"]:
        levels.append(6.0 if trial == 1 else levels[-1] + (-1 if answers[-1] else 3))
        answers.append(float(rng.random() < 0.5 + 0.5 * expit(levels[-1] + 5)))
    frame = frame.assign(track_value=levels, correct=answers, track_setting="snr_db", n_choices=2)
    ended = (frame["trial"] == 40) & (frame["participant"] != "P2")
    frame["track_threshold"] = frame["participant"].map({"P0": -4, "P1": -6}).where(ended)
    return frame.assign(track_outcome=pd.Series("converged", frame.index).where(ended), track_target=0.75)


def bubbles(listener, cue_s):
    rng, sentence = np.random.default_rng(0), bundled("bubbles")["RK6"].text
    centres = [draw_centres(rng, bubbles_per_s=15, duration_s=1.5, high_hz=8000) for _ in range(120)]
    heard = np.array([bubble_gain_db(bubble, [cue_s], [2000])[0, 0] < -30 for bubble in centres])
    return design("bubbles", 1, 120, item=["RK6"]).assign(
        listener=listener,
        bubble_centres=[json.dumps(bubble.tolist()) for bubble in centres],
        correct=heard * 1.0,
        expected=sentence,
        response=np.where(heard, sentence, bundled("bubbles")["RRZ"].text),
        speech_onset_s=0.15,
    )


def test_a_planted_interaction_is_drawn_tested_and_written_out(tmp_path):
    frame = word_learning()
    report = Report(frame, tmp_path)
    tests = glmer("correct ~ exposure * congruency + (1 | participant)", frame).anova()
    assert report.table("cvcv-model-tests")["chisq"].tolist() == pytest.approx(tests["chisq"].tolist())
    assert f"interaction of exposure × congruency, χ²(1) = {tests['chisq'].iloc[-1]:.2f}, p" in report.text
    cells = frame.groupby(["exposure", "congruency"])["correct"].mean()
    assert report.table("cvcv-accuracy")["accuracy"].tolist() == pytest.approx(cells.tolist())
    odds = cells["quiet"] / (1 - cells["quiet"])
    [ratio] = re.findall(r"exposure = quiet, the odds .*? = congruent were ([\d.]+) times", report.text)
    assert float(ratio) == pytest.approx(odds["congruent"] / odds["incongruent"], rel=0.05)
    assert "incongruent" in report.figure("cvcv-accuracy")
    assert len(report.table("model-data")) == len(frame)
    assert "tables/model-data.csv" in (tmp_path / "refit.R").read_text(encoding="utf-8")
    assert not re.search("imulated|nominal", report.text)


def test_what_is_left_out_is_counted_and_changes_nothing(tmp_path):
    frame = word_learning(3)
    wrong = frame.assign(correct=0.0)
    extras = [
        wrong[:5].assign(practice=1),
        wrong[:2].assign(interrupted=1),
        wrong[-1:].assign(correct=np.nan),
    ]
    extras += [wrong[:7].assign(excluded=1, participant="P9")]
    report = Report(pd.concat([frame[:-10], *extras]).assign(calibrated=0), tmp_path)
    counts = report.table("design").iloc[0]
    assert counts[["trials_analysed", "practice", "interrupted", "unanswered", "excluded"]].tolist() == [
        170,
        5,
        2,
        1,
        7,
    ]
    assert report.table("cvcv-accuracy-by-listener")["right"].sum() == frame[:-10]["correct"].sum()
    assert "Excluded by the experimenter: P9." in report.text
    assert "may not have finished: P2." in report.text
    assert "Sound levels are nominal" in report.text


def test_yes_no_tasks_get_roc_areas(tmp_path):
    report = Report(repetition(), tmp_path)
    areas = report.table("repetition-detection").set_index("exposure")
    assert areas["low"]["single"] < 0.5 < areas["high"]["single"] < 0.9 < areas["auc"]["multiple"]
    assert re.search(r"exposure = multiple, the ROC area was 0\.9\d .* above chance", report.text)
    assert "false alarms" in report.figure("repetition-hits-and-false-alarms")
    assert "Hit rate" in report.figure("repetition-roc-curves")


def test_the_rhyme_test_gets_its_tables(tmp_path):
    frame = rhyme_test()
    report = Report(frame, tmp_path)
    for column in ("feature", "quadrant", "snr_db"):
        scores = report.table(f"drt-scores-by-{column.replace('_', '-')}").set_index(column)["score"]
        assert scores.to_dict() == pytest.approx(
            (200 * frame.groupby(column)["correct"].mean() - 100).to_dict()
        )
    assert report.table("drt-confusions")["count"].sum() == (frame["correct"] == 0).sum()
    assert "most common for voicing" in report.text


def test_an_unknown_paradigm_gets_tracks_and_an_unfinished_one_no_threshold(tmp_path):
    report = Report(staircases(), tmp_path)
    assert "2 of 3 staircases gave a threshold" in report.text
    assert "The mean threshold was −5.0 dB" in report.text
    each = report.table("hum-thresholds-by-listener-snr-db")
    assert ((each["low"] < -5) & (each["high"] > -5)).all()
    assert "SNR (dB)" in report.figure("hum-tracks-snr-db")


def test_fixed_levels_get_psychometric_functions(tmp_path):
    frame = design("hum", 3, 200, snr_db=[-12, -8, -4, 0]).assign(factors="snr_db", n_choices=4)
    report = Report(answered(frame, 0.25 + 0.75 * expit((frame["snr_db"] + 6) / 2)), tmp_path)
    assert report.table("hum-thresholds-snr-db")["threshold"][0] == pytest.approx(-6, abs=0.8)


def test_people_and_machines_are_mapped_side_by_side_and_never_pooled(tmp_path):
    asked = []
    frame = pd.concat([bubbles("recogniser", 1.0), bubbles("human", 0.5)])
    report = Report(frame, tmp_path, find_corpus=asked.append, permutations=200)
    maps = report.table("importance-maps").query("outcome == 'sentence'")
    assert maps["listeners"].tolist() == ["people", "simulated: recogniser"]
    assert maps["peak_s"].tolist() == pytest.approx([0.5, 1.0], abs=0.05)
    assert maps["mixtures"].tolist() == [120, 120]
    assert all(name in report.figure("importance-rk6") for name in ("Letter (people)", "Letter (simulated"))
    assert "Some of these data are simulated" in report.text
    assert "on its spectrogram" in report.text
    assert asked == ["bubbles"]


def test_maps_need_no_recording(tmp_path):
    report = Report(bubbles("human", 0.5).assign(material="elsewhere"), tmp_path, correction="fdr")
    assert "the recording is not at hand" in report.text


def test_a_failed_model_leaves_the_rest_standing(tmp_path):
    frame = word_learning(2).assign(factors="exposure congruency")
    broken = frame.assign(block="first", model="correct ~ exposur + (1 | participant)")
    constant = frame.assign(
        block="second", repeats=5, model="correct ~ exposure * factor(repeats) + (1 | study)"
    )
    report = Report(pd.concat([broken, constant]), tmp_path)
    assert "Did you mean 'exposure'?" in report.text
    assert len(report.table("first-accuracy")) == 4
    assert report.table("second-model-tests")["term"].tolist() == ["exposure"]


def test_users_text_stays_text(tmp_path):
    hostile = ["<script>x</script>", "=1+1", r"$\frac$ 妈"]
    frame = answered(design("../<b>x", 1, 4, kind=hostile), 0.7).assign(factors="kind", participant="<i>P")
    report = Report(frame.assign(study="<u>s", method="<a href=x>How"), tmp_path / "out")
    assert not report.tags & {"script", "i", "u", "link"}
    assert all(text in report.text for text in [*hostile, "<a href=x>How", "<i>P"])
    assert set(report.table("b-x-accuracy")["kind"]) == set(hostile)
    assert "'=1+1" in (tmp_path / "out/tables/b-x-accuracy.csv").read_text(encoding="utf-8")
    assert r"$\frac$ 妈" in report.figure("b-x-accuracy")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@settings(max_examples=12)
@given(
    st.sampled_from([word_learning, repetition, rhyme_test, staircases, lambda: bubbles("human", 0.5)]),
    st.sampled_from([1, 2, 5, 35, 70]),
    st.sampled_from([{}, {"correct": 1.0}, {"correct": np.nan, "response": None}, {"practice": 1}]),
)
def test_any_half_finished_table_gets_a_report(tmp_path_factory, make, n_rows, changes):
    folder = tmp_path_factory.mktemp("half")
    write_csv(make()[:n_rows].assign(**changes), folder / "trials.csv")
    report = Report(read_table(folder / "trials.csv"), folder)
    assert f"The table holds {n_rows} trial" in report.text
    assert not re.search(r"\bnan\b|is missing\.", report.text)


def test_the_command_takes_several_tables_and_clears_what_an_earlier_report_left(tmp_path):
    tables = {"people": word_learning(1)[:20], "model": word_learning(1)[:20].assign(listener="gammatone")}
    for name, frame in tables.items():
        write_csv(frame, tmp_path / f"{name}.csv")

    def analyze(*names):
        paths = [str(tmp_path / f"{name}.csv") for name in names]
        return CliRunner().invoke(main, ["analyze", *paths, "-o", str(tmp_path / "out")])

    assert analyze("people", "model").stdout.strip() == str(tmp_path / "out" / "report.html")
    assert read_table(tmp_path / "out/tables/design.csv")["trials_analysed"].tolist() == [20, 20]
    (tmp_path / "out/figures/mine.svg").touch()
    assert analyze("people").exit_code == 0
    assert {path.name for path in (tmp_path / "out/figures").iterdir()} == {"cvcv-accuracy.svg", "mine.svg"}
    write_csv(tables["people"][:0], tmp_path / "empty.csv")
    assert "no trials yet" in analyze("empty").output
    write_csv(tables["people"].rename(columns={"correct": "corect"}), tmp_path / "typo.csv")
    assert "typo.csv: The table has no column 'correct'. Did you mean 'corect'?" in analyze("typo").output


def test_a_page_is_the_same_each_time_and_names_its_files_apart():
    def build():
        page = Page("Twice")
        for _ in range(2):
            figure, [panel] = style.panels()
            panel.plot([1, 2], **style.series(0))
            page.figure(figure, name="Line", caption="A line.")
        return page.html()

    assert "figures/line-2.svg" in build()
    assert build() == build()


def test_numbers_are_written_as_in_a_paper():
    assert [number(value) for value in (-7.5, -0.001, np.nan)] == ["−7.50", "0.00", "–"]
    assert [p_clause(p) for p in (0.0004, 0.0321, 1)] == ["p < .001", "p = .032", "p > .999"]
    assert column_text(pd.Series([1200.0, np.nan])) == ["1,200", "–"]
