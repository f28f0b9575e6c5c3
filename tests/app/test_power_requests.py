"""What experimenters type into `earbench power`, and what they get back."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from analysis import read_table
from app.cli import main
from app.rehearsal.power.batch import run_batch
from app.rehearsal.power.request import Request
from app.rehearsal.power.run import prepare
from app.rehearsal.power.statements import read_statement
from app.studies.reading import load_study, preset_names
from auditory.errors import EarbenchError

CARDS = pd.DataFrame({"exposure": ["quiet", "quiet", "One masker", "One masker"], "snr_db": [-5.0, 2.5] * 2})


def values(text):
    return read_statement(text, CARDS).for_cards(np.asarray).tolist()


def power(*arguments):
    return CliRunner().invoke(main, ["power", *map(str, arguments)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("75", [75, 75, 75, 75]),
        ("quiet=90,one_masker=70", [90, 90, 70, 70]),
        ("70%; Exposure: QUIET = 90 %\r\n", [90, 90, 70, 70]),
        ("70,5, quiet = 90,25", [90.25, 90.25, 70.5, 70.5]),
        ("snr_db −5 = -3 dB,2.50=4", [-3, 4, -3, 4]),
        ("70, quiet = 80, snr_db -5 = 65", [75, 80, 65, 70]),
        ("70, quiet = 80, quiet -5 = 99", [99, 80, 70, 70]),
        ("quiet = 80, one_masker = 60, -5 = 65, 2.5 = 75", [75, 85, 55, 65]),
    ],
)
def test_effects_are_read_as_people_type_them(text, expected):
    assert values(text) == expected


@given(st.lists(st.sampled_from([*"=,;: \n%-.5é", "70", "quiet", "snr_db", "exposure", "2.5"])).map("".join))
def test_any_statement_gives_numbers_or_a_clear_error(text):
    try:
        assert np.isfinite(values(text)).all()
    except EarbenchError as error:
        assert len(str(error)) > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cvcv --listeners 6", "4 groups, so it needs at least 8 listeners"),
        ("cvcv --listeners many", "whole numbers"),
        ("cvcv --rehearsals 0", "--rehearsals takes numbers from 1"),
        ("cvcv --alpha 5", "such as 0.05"),
        ("cvcv --listener-sd nan", "standard deviation of 0 or more"),
        ("cvcv --correct 0.8", "percentages above 1"),
        ("cvcv --correct 100", "below 100"),
        ("cvcv --correct quiet=90", "no number for exposure = single"),
        ("cvcv --correct 80,vocoder=70", "processing (intact, vocoded)"),
        ("cvcv --correct 80,quiet=70,quiet=60", "second number"),
        ("cvcv --correct 80,quiet:single=70", "two levels of exposure"),
        ("cvcv --correct 80,quiet=70 --no-effect", "one number for all conditions"),
        ("cvcv --correct 98 --listener-sd 20", "cannot spread that widely"),
        ("cvcv --threshold 3", "state --correct"),
        ("repetition --item-sd 3", "has no items"),
        ("drt --listeners 2000", "the limit is 2,000,000"),
        ("drt-adaptive --correct 80", "state --threshold"),
        ("drt-adaptive --threshold 30", "between -36 and 16"),
        ("drt-adaptive --slope 5", "goes with --threshold"),
        ("tour --correct 80", "Say with --block"),
        ("tour --block words", "Its blocks are: drt, cvcv"),
        ("nothing", "The presets are"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(arguments, message, tmp_path):
    done = power(*arguments.split(), "-o", tmp_path / "out")
    assert done.exit_code and message in done.output, done.output
    assert not (tmp_path / "out").exists()


def test_a_staircase_on_a_setting_with_no_typical_effect_needs_a_stated_one(tmp_path):
    study = tmp_path / "gaps.toml"
    study.write_text(
        '[[blocks]]\nparadigm = "repetition"\n[blocks.track]\nrule = "weighted"\nsetting = "gap_s"\n'
        "start = 1\neasiest = 0.1\nhardest = 8\nsteps = [1.2]\nmultiply = true\n"
    )
    assert "state --threshold and --slope" in power(study, "-o", tmp_path).output
    done = power(study, "-o", tmp_path, "--threshold", 2, "--slope", 20, "--listeners", 20, "--rehearsals", 2)
    assert "20.0 percentage points per doubling" in done.output and "Of 40 staircases" in done.output
    assert read_table(tmp_path / "tables/repetition-assumed.csv")["threshold"].tolist() == pytest.approx(
        [2, 2], abs=0.01
    )
    assert (tmp_path / "figures/repetition-thresholds.svg").is_file()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"paradigm": "drt"}, "no answered trials of rise_fall"),
        ({"direction": ["rise", "fall"] * 4}, "no column 'change'"),
        ({"direction": "rise", "repeats": 3, "change": ["target", "both"] * 4}, "lacks some of the study's"),
        ({"study": ["a", "b"] * 4}, "several sets of trials"),
    ],
)
def test_a_pilot_that_does_not_suit_the_study_is_refused(rows, message):
    pilot = pd.DataFrame({"participant": list("aaaabbbb"), "correct": [1, 1, 0, 0, 1, 0, 1, 1], **rows})
    with pytest.raises(EarbenchError, match=message):
        prepare(load_study("rise-fall"), Request(pilot=pilot))


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_can_be_rehearsed_as_it_is(name):
    for block in prepare(load_study(name), Request()):
        assert "assumed" in block.population.assumptions.effects
        assert block.cards.length in block.sizes.lengths and block.sizes.rehearsals >= 50
        p = run_batch((block.experiment(block.sizes.lengths[0]), range(1))).p
        assert p.shape == (1, 3, len(block.formula.fixed.terms))
        assert name in ("tour", "screening") or np.isfinite(p).all()


def test_the_command_prints_a_table_and_writes_a_report_from_a_simulated_pilot(tmp_path):
    pilot, folder = tmp_path / "pilot.csv", tmp_path / "new" / "folder"
    CliRunner().invoke(main, ["simulate", "repetition", "-o", str(pilot), "--listeners", "5"])
    done = power("repetition", "-o", folder, "--pilot", pilot, "--listeners", "6, 12", "--rehearsals", 10)
    assert "a pilot of 5 simulated listeners (400 trials)" in done.output
    assert "exposure × repeats × probe" in done.output and "Booth time" in done.output
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "No person took part" in page and "power tends to be too high" in page
    table = read_table(folder / "tables/repetition-power.csv")
    assert len(table) == 14 and table["power"].between(table["low"], table["high"]).all()
    assert (folder / "figures/repetition-power.svg").is_file()
