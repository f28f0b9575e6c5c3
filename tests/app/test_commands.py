import socket
import subprocess
import sys

import pandas as pd
import pytest

from analysis import read_table
from app.export.trial_table import COLUMNS
from tests.app.harness import earbench, read_rows
from tests.app.studies import rhymes


def simulated(tmp_path, study, listeners):
    earbench("simulate", study, "-o", tmp_path / "sim.csv", "--listeners", listeners)
    return pd.read_csv(tmp_path / "sim.csv").query("practice == 0")


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from app.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "enrol" in loaded
    assert not {"numpy", "flask", "pandas", "pydantic", "sqlalchemy"} & set(loaded)


def test_enrol_adds_a_preset_and_prints_a_line_each():
    lines = [line.split() for line in earbench("enrol", "rise-fall", "--count", 2).splitlines()]
    assert [code for code, _ in lines] == ["P001", "P002"]
    assert all(link.startswith("http://127.0.0.1:8000/booth/") for _, link in lines)
    assert "already has a participant 'p001'" in earbench(
        "enrol", "rise-fall", "--participant", "p001", fails=True
    )
    assert "Added: rise-fall" in earbench("study", "list")


def test_a_file_is_added_under_its_name_and_shown_again(tmp_path):
    (tmp_path / "mine.toml").write_text(rhymes())
    assert earbench("study", "add", tmp_path / "mine.toml").startswith("mine, version 1: about 3 trials")
    assert earbench("study", "show", "mine") == rhymes()
    assert len(simulated(tmp_path, "mine", 2)) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("study", "add", "nothing.toml"), "is not a study, a file or a preset"),
        (("export", "nothing", "-o", "x.csv"), "No study named 'nothing'"),
        (("serve", "--public-url", "lab.example.org"), "must start with https://"),
        (("enrol", "rise-fall", "--participant", "a\nb"), "An ID is one line"),
    ],
)
def test_mistakes_get_a_plain_message(arguments, message):
    assert message in earbench(*arguments, fails=True)


def test_ids_stay_distinct_text_through_export_and_reading(lab):
    codes = ["007", "7", "1e3", "1000", "=1+1", "<b>x", 'Müller, "θ" 妈']
    lab.add(rhymes(1, settings="snr_db = -7.5"))
    for code in codes:
        lab.enrol(code=code).finish()
    rows = lab.export()
    assert (rows[4]["participant"], rows[4]["snr_db"]) == ("'=1+1", "-7.5")
    assert list(read_table(lab.folder / "export.csv").participant) == codes


def test_a_negative_number_survives_a_spreadsheet_with_decimal_commas(lab, tmp_path):
    lab.start(rhymes(2, settings="snr_db = -7.5")).finish()
    lab.export()
    opened = pd.read_csv(lab.folder / "export.csv")
    opened.to_csv(tmp_path / "saved.csv", sep=";", decimal=",", lineterminator="\r\n", index=False)
    assert b";-7,5;" in (tmp_path / "saved.csv").read_bytes()
    assert read_table(tmp_path / "saved.csv").snr_db.tolist() == [-7.5] * 2
    earbench("export", "study", "-o", tmp_path / "all.xlsx")
    assert pd.read_excel(tmp_path / "all.xlsx", dtype=object, engine="openpyxl").snr_db.tolist() == [-7.5] * 2


def test_simulated_listeners_leave_the_same_columns_and_never_enter_the_database(lab, tmp_path):
    lab.start(rhymes()).finish()
    earbench("simulate", "study", "-o", tmp_path / "sim.csv")
    rows, exported = read_rows(tmp_path / "sim.csv"), lab.export()
    assert list(rows[0]) == list(exported[0])
    assert set(COLUMNS) <= set(rows[0])
    assert ({row["listener"] for row in rows}, [row["listener"] for row in exported]) == (
        {"psychometric"},
        ["human"] * 3,
    )


def test_the_seed_decides_a_simulation(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        earbench("simulate", "tour", "-o", tmp_path / name, "--seed", seed)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_simulated_repetition_needs_several_distractors(tmp_path):
    accuracy = simulated(tmp_path, "repetition", 40).groupby(["exposure", "repeats"]).correct.mean()
    assert accuracy.pop(("multiple", 3)) == pytest.approx(0.72, abs=0.06)
    assert accuracy.to_numpy() == pytest.approx(0.51, abs=0.06)


def test_simulated_rise_fall_is_at_chance_for_the_distractor(tmp_path):
    trials = simulated(tmp_path, "rise-fall", 30)
    assert trials.query("change == 'distractor'").correct.mean() == pytest.approx(0.5, abs=0.04)
    by_repeats = trials.query("change != 'distractor'").groupby("repeats").correct.mean()
    assert 0.65 < by_repeats[3] < by_repeats[5]


def test_simulated_cvcv_is_hurt_by_a_new_masker_except_after_several(tmp_path):
    trials = simulated(tmp_path, "cvcv", 60)
    cells = trials.pivot_table("correct", "exposure", "congruency")
    cost = cells.congruent - cells.incongruent
    assert min(cost["quiet"], cost["single"]) > 0.1 > 0.05 > abs(cost["multiple"])
    assert trials.groupby(["processing", "repeats"]).participant.nunique().tolist() == [15] * 4


def test_simulated_rhyme_errors_follow_snr_and_listeners_differ(tmp_path):
    trials = simulated(tmp_path, "drt", 8)
    assert (1 - trials.groupby("snr_db").correct.mean()).tolist() == pytest.approx(
        [0.175, 0.115, 0.09], abs=0.04
    )
    assert trials.groupby("participant").correct.mean().std() > 0.015


def test_simulated_bubble_tracks_hold_56_percent(tmp_path):
    trials = simulated(tmp_path, "bubbles", 1)
    assert trials.groupby("track").size().tolist() == [400] * 8
    assert trials.query("trial > 1000").correct.mean() == pytest.approx(0.5625, abs=0.02)


def test_serve_listens_on_loopback_alone_and_refuses_a_port_in_use(server):
    assert server.tour_link.startswith(f"{server.url}/booth/")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))
    assert "Cannot listen" in earbench("serve", "--port", server.port, fails=True)
    assert earbench("enrol", "tour").split()[1].startswith(server.url)
