import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from analysis import read_table
from analysis.mimic.report import write_report
from app.cli import main
from app.rehearsal import sweep
from app.rehearsal.cochlear import recall
from app.rehearsal.mimic import mimic
from app.rehearsal.probes import Probes
from app.studies.reading import load_study
from auditory.cochlea.matching import Mimic
from auditory.corpus import bundled
from auditory.errors import EarbenchError

WORDS = [name for name, word in bundled("rhyme").items() if word.labels["quadrant"] == "HF"]
FIXED = {"floor_db": 65, "window_ms": 10, "normalise": False, "templates": "60/10"}


def people(items, count=6):
    rows = pd.MultiIndex.from_product([list("abcdefgh"[:count]), items, [0, 10]])
    trials = rows.to_frame(index=False, name=["participant", "item", "snr_db"])
    error = np.where(trials["snr_db"] == 0, 0.32, 0.16)
    return trials.assign(noise_db_spl=60, correct=(np.random.default_rng(0).random(len(trials)) > error) * 1)


def test_the_search_shares_work_and_yet_hears_as_each_model_does():
    (probes,) = Probes(load_study("drt"), people(["veal", "feel"])).by_pair()
    candidates = [
        *sweep.front_ends(Mimic(), fixed=[])[5::61],
        *sweep.back_ends(Mimic(noise_above_floor_db=(6, 6, 6)), fixed=[])[-2:],
    ]
    memory, probe = ("test",), probes[1]
    sound, choices, expected = probe.play(memory)
    frame, words = recall(probe.task, sound, choices)
    for model, margins_db in zip(candidates, sweep.margins_db(candidates, memory, probes), strict=True):
        span_s = frame.span_s(model)
        heard, distances_db = model.hear(sound, **span_s).level_db, {}
        for word in words:
            lessons = [model.hear(frame.lesson(word, at, memory), **span_s) for at in model.templates]
            squares = [np.square(lesson.level_db - heard).mean() for lesson in lessons]
            distances_db[word.text] = np.sqrt(min(squares) if model.combine == "least" else np.mean(squares))
        right_db = distances_db.pop(expected)
        assert margins_db[1] == pytest.approx(distances_db.popitem()[1] - right_db, abs=1e-4)


def test_the_thesis_settings_are_among_those_searched_and_fixed_ones_stay():
    assert {Mimic(), Mimic(noise_above_floor_db=(10, 10, 6))} <= set(sweep.front_ends(Mimic(), fixed=[]))
    assert {one.window_ms for one in sweep.front_ends(Mimic(window_ms=4), fixed=["window_ms"])} == {4}
    assert len(sweep.back_ends(Mimic(), fixed=[])) == 13


def test_a_match_errs_like_people_on_trials_that_it_never_saw():
    trials = people(WORDS, count=8).assign(number=lambda table: table.index)
    options = {"kind": "gammatone", "settings": FIXED, "workers": 1}
    matched = mimic(trials, runs=3, **options)
    assert matched.mimic.internal_noise_db > 0
    assert matched.mean_difference < 0.08
    assert len(matched.people) == len(trials) / 2

    held_out = trials["number"].isin(matched.people["number"])
    changed = mimic(trials.assign(correct=trials["correct"].mask(held_out, 0)), runs=1, **options)
    assert changed.mimic == matched.mimic

    best = mimic(trials, aim="score", runs=1, **options)
    assert (best.mimic.internal_noise_db, len(best.people)) == (0, len(trials))
    assert best.model["correct"].mean() > 0.9


def test_the_command_reads_a_labs_table_and_writes_a_report(tmp_path):
    table = people(["VEAL", "feel", "bean"]).query("snr_db == 0").rename(columns={"snr_db": "SNR dB"})
    table.assign(Part="Whole").to_csv(tmp_path / "lab.csv", sep=";", index=False)
    options = ["--search", "none", "--set", "stretch=no", "--word", "bean", "--workers", "1"]
    result = CliRunner().invoke(main, ["mimic", str(tmp_path / "lab.csv"), "-o", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    assert "--listener cochlea-closed --set stretch=false" in result.output
    assert f"people on {1 - table['correct'].mean():.1%}" in result.output
    cells = read_table(tmp_path / "tables" / "features-by-condition.csv")
    assert cells[["attribute", "people_trials", "model_trials"]].values.tolist() == [
        ["absent", 6, 4],
        ["present", 12, 8],
    ]
    assert "“bean”" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(list((tmp_path / "figures").iterdir())) == 5


def test_one_simulated_listener_is_marked_so_and_has_no_sd(tmp_path):
    trials = people(["veal"], count=1).assign(listener="psychometric")
    result = mimic(trials, kind="gammatone", aim=None, runs=1, workers=1)
    page = write_report(result, tmp_path).read_text(encoding="utf-8")
    assert "The table holds no people" in page and "needs two listeners" in page


def test_without_a_table_the_published_rates_stand_in():
    result = mimic(study="drt-excised", kind="gammatone", aim=None, runs=1, workers=1)
    errors = result.by_condition.set_index("part")
    assert errors["people_error"].to_dict() == {"whole": 0.2, "consonant": 0.237, "rest": 0.345}
    assert (errors["model_trials"] == 192).all()
    assert errors["model_error"].idxmin() == "whole"


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (people(["veal"]).drop(columns="noise_db_spl"), {}, "needs 'noise_db_spl'"),
        (people(["zebra"]), {}, "no word 'zebra'"),
        (people(["veal"]).assign(snr_db=400), {}, "snr_db cannot be 400"),
        (people(["veal"]).assign(masker="none"), {}, "there is no masker"),
        (people(["veal"]), {"study": "cvcv"}, "one block of the rhyme test"),
        (people(["veal"]), {"word": "bean"}, "no word 'bean' to display"),
        (people(["veal"], count=1), {"aim": "match-sd"}, "two people or more"),
        (None, {"aim": None, "floors_db": [60]}, "need a search"),
        (None, {"study": "drt-adaptive"}, "Give a table"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_work(trials, options, message):
    with pytest.raises(EarbenchError, match=message):
        mimic(trials, progress=lambda *arguments: pytest.fail("work began"), **options)
