"""Each table and format, read back by another program."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sysconfig
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from analysis.tables import read_table
from app.export import TABLES, excel_file
from app.export.csv_file import CsvCells, write_csv
from app.export.dataset import labels
from app.export.tables import UNDESCRIBED
from app.running import catalogue
from app.store import sessions
from app.store.connection import transaction
from app.store.models import EventRow, ParticipantRow
from app.store.studies import new_token
from tests.app.harness import earbench, read_rows
from tests.app.postgresql import on_both_databases
from tests.app.studies import rhymes

STUDY = """
[between]
noise_db_spl = [50, 60]

[[blocks]]
consent = "May we?"

[[blocks]]
questions = [{ name = "age", ask = "Age?", choices = ["over 18"] }, { name = "ear", ask = "Better ear?" }]

[[blocks]]
paradigm = "antiphase"
trials_per_cell = 1
pass_mark = 1

[[blocks]]
name = "in-noise"
paradigm = "closed_set"
[blocks.track]
rule = "transformed"
setting = "snr_db"
start = -7.5
easiest = -7.5
hardest = -20
steps = [2]
right_for_harder = 1
reversals = 2
average_last = 2
max_at_bound = 2
"""
NOTE = '=1+1, "Müller"\nθ\t妈'
CODES = ["007", "=0+07", "<r>x</r>", "unseen", "declines"]


@pytest.fixture
def people(lab):
    """One who converges, one who is always wrong, one who stops, one who never comes and one who declines."""
    lab.add(STUDY)
    people = [
        lab.enrol(code=code, **({"transducer": "cable", "ear": "left"} if code == CODES[2] else {}))
        for code in CODES
    ]
    for person, answers in zip(people, ([True, True, False, True], [False] * 3, [True]), strict=False):
        for choice, more in (("agree", {}), ("over 18", {}), ("continue", {"text": NOTE})):
            person.post(person.step(), choice, **more)
        for right in answers:
            person.answer(right)
    people[4].post(people[4].step(), "decline")
    with lab.app.app_context(), transaction():
        row = sessions.participant_by_token(people[1].token)
        row.excluded_because = "Slept"
        for text in (NOTE, f"Was sent http://lab/booth/{people[0].token} and not {row.token}"):
            sessions.add(EventRow(participant_id=row.id, kind="note", text=text))
    return people


@pytest.fixture
def export(lab, tmp_path):
    def run(name, *options, study="study"):
        earbench("export", study, "-o", tmp_path / name, *options)
        return tmp_path / name

    return run


def picked(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@on_both_databases
def test_sessions_and_thresholds_tell_each_story(people, export):
    rows = read_rows(export("s.csv", "--table", "sessions"))
    assert picked(
        rows, "participant", "status", "consent", "trials", "check_antiphase", "excluded_because"
    ) == [
        ("007", "finished", "agree", "4", "passed", ""),
        ("'=0+07", "finished", "agree", "3", "failed", "Slept"),
        ("<r>x</r>", "started", "agree", "1", "skipped", ""),
        ("unseen", "waiting", "", "0", "", ""),
        ("declines", "ended_early", "decline", "0", "", ""),
    ]
    assert picked(rows[2:3], "transducer", "ear", "reply_ear", "age") == [
        ("cable", "left", f"'{NOTE}", "over 18")
    ]
    assert "profile says cable" in rows[2]["check_antiphase_detail"]
    assert rows[1]["check_antiphase_detail"] == "0 of 1"
    assert NOTE in rows[1]["notes"]
    heard = {(row["participant"], row["noise_db_spl"]) for row in read_rows(export("t.csv")) if row["track"]}
    assert heard == set(picked(rows[:3], "participant", "noise_db_spl"))

    rows = read_rows(export("h.csv", "--table", "thresholds"))
    assert picked(rows, "threshold", "outcome", "track_trials", "excluded", "calibrated") == [
        ("-8.5", "converged", "3", "0", "0"),
        ("", "stuck at the easiest value", "2", "1", "0"),
        ("", "not finished", "1", "0", "0"),
    ]


def test_excel_keeps_text_as_text_and_reads_like_the_csv(people, export):
    workbook = openpyxl.load_workbook(path := export("all.xlsx"))
    assert workbook.sheetnames == list(TABLES)
    assert not [cell for sheet in workbook for row in sheet for cell in row if cell.data_type not in "sn"]
    columns = {name: values for name, *values in zip(*workbook["sessions"].values, strict=True)}
    assert columns["participant"] == CODES
    assert columns["reply_ear"][0] == NOTE
    assert read_table(path).equals(read_table(export("t.csv")))


def test_excel_holds_text_that_xml_cannot(lab, export):
    note = " a\x07b\r\n_x0041_ <&]]> {0} \uffff "
    lab.start(rhymes(1))
    lab.change(ParticipantRow, excluded_because=note)
    sheet = openpyxl.load_workbook(export("all.xlsx"))["sessions"]
    assert unescape(dict(zip(*sheet.values, strict=True))["excluded_because"]) == note


def test_more_trials_than_a_sheet_holds_are_refused_and_the_old_file_stays(people, tmp_path, monkeypatch):
    monkeypatch.setattr(excel_file, "MAX_ROWS", 7)
    (path := tmp_path / "old.xlsx").write_text("old")
    assert "Export it as CSV" in earbench("export", "study", "-o", path, fails=True)
    assert path.read_text() == "old"


def test_no_token_leaves_in_any_format_wherever_it_was_pasted(lab, people, export):
    with lab.app.app_context(), transaction():
        open_token = catalogue.existing("study").open_token = new_token()
    lab.add('[[blocks]]\nparadigm = "transcription"')
    people.append(paster := lab.enrol(code=f"http://lab/join/{open_token}"))
    assert paster.post(paster.to_trial(), "submit", text=paster.token).status_code == 200
    contents = [export(f"{table}.csv", "--table", table).read_bytes() for table in TABLES]
    for name, kind in (("a.xlsx", "excel"), ("b.zip", "bids"), ("c.zip", "psych-ds")):
        with zipfile.ZipFile(export(name, "--format", kind)) as archive:
            contents += map(archive.read, archive.namelist())
    everything = b"".join(contents)
    assert everything.count(b"Was sent http") == 4
    for token in [*(person.token for person in people), open_token]:
        assert token.encode() not in everything


def test_the_dictionary_describes_every_column_of_every_paradigm(lab, export):
    for name in ("tour", "screening", "transcription"):
        earbench("study", "add", name)
        entries = read_rows(export("d.csv", "--table", "dictionary", study=name))
        for table in TABLES[:3]:
            header = export("t.csv", "--table", table, study=name).read_text("utf-8-sig").strip().split(",")
            assert [entry["column"] for entry in entries if entry["table"] == table] == header
        assert not [entry for entry in entries if entry["description"] in ("", UNDESCRIBED)]
    assert ("rt_s", "s") in picked(entries, "column", "unit")


def test_versions_keep_their_own_questions_and_try_outs_stay_out(lab, export):
    lab.start(rhymes(1)).finish()
    later = lab.start(rhymes(1, top='[[blocks]]\nconsent = "May we?"'))
    later.finish()
    (try_out := lab.enrol()).finish()
    with lab.app.app_context(), transaction():
        sessions.participant_by_token(try_out.token).seat = None
    rows = read_rows(export("s.csv", "--table", "sessions"))
    assert picked(rows, "study_version", "consent") == [("1", ""), ("2", "agree")]
    assert len(lab.export()) == 2


def test_bids_holds_every_trial_under_distinct_labels(people, export):
    folder = export("bids", "--format", "bids")
    assert picked(read_tsv(folder / "participants.tsv"), "participant_id", "participant", "age_reply") == [
        ("sub-007", "007", "over 18"),
        ("sub-007x2", "'=0+07", "over 18"),
        ("sub-rxr", "<r>x</r>", "over 18"),
    ]
    trials = [row for path in sorted(folder.glob("sub-*/ses-1/beh/*_beh.tsv")) for row in read_tsv(path)]
    assert trials == [{key: cell or "n/a" for key, cell in row.items()} for row in read_rows(export("t.csv"))]
    assert set(trials[0]) < set(json.loads((folder / "task-innoise_beh.json").read_text()))
    assert len(read_tsv(folder / "derivatives/earbench/thresholds.tsv")) == 3


def test_bids_passes_its_validator(people, export):
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    if not validator:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "bids-validator-deno is not installed"
        )
    command = [validator, "--json", export("bids", "--format", "bids")]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"})
    report = json.loads(done.stdout)
    assert report["summary"]["subjects"]
    # What is left is for the lab to add: authors, a licence, an address.
    wanted = {"JSON_KEY_RECOMMENDED", "SIDECAR_KEY_RECOMMENDED", "NO_AUTHORS", "TOO_FEW_AUTHORS"}
    assert [issue for issue in report["issues"]["issues"] if issue["code"] not in wanted] == []
    assert done.returncode == 0


def test_psych_ds_keeps_the_rules_of_its_specification(people, export):
    folder = export("psych", "--format", "psych-ds")
    description = json.loads((folder / "dataset_description.json").read_text())
    assert (description["@context"], description["@type"]) == ("https://schema.org/", "Dataset")
    assert description["name"] and description["description"]
    columns, lengths = set(), []
    for path in sorted(folder.glob("data/*.csv")):
        assert re.fullmatch(r"study-[a-zA-Z0-9]+_description-[a-zA-Z0-9]+_data\.csv", path.name)
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file, strict=True)
        assert {len(row) for row in rows} == {len(set(header))}
        variables = json.loads(path.with_suffix(".json").read_text())["variableMeasured"]
        assert picked(variables, "@type", "name") == [("PropertyValue", name) for name in header]
        columns.update(header)
        lengths.append(len(rows))
    assert columns == {variable["name"] for variable in description["variableMeasured"]}
    assert lengths == [5, 3, 8]


def test_a_folder_in_use_or_a_misleading_name_is_refused(people, tmp_path):
    (kept := tmp_path / "thesis" / "chapter.txt").parent.mkdir()
    kept.write_text("mine")
    assert "already in use" in earbench("export", "study", "-o", kept.parent, "--format", "bids", fails=True)
    assert "is a folder" in earbench("export", "study", "-o", kept.parent, fails=True)
    assert "does not suit" in earbench(
        "export", "study", "-o", tmp_path / "a.csv", "--format", "excel", fails=True
    )
    assert list(kept.parent.iterdir()) == [kept]


def test_a_failure_midway_leaves_the_old_file(tmp_path):
    (path := tmp_path / "old.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_csv(path, ["a"], ({"a": 1 / n} for n in (1, 0)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


TEXT = st.text() | st.text('a=,"\n', min_size=24, max_size=24)  # as long as a time, which takes a short cut


@given(st.lists(st.none() | st.booleans() | TEXT | st.floats(allow_nan=False) | st.integers(), min_size=2))
def test_any_values_come_back_from_csv(values):
    CsvCells().write(file := io.StringIO(newline=""), [values])
    (cells,) = csv.reader(io.StringIO(file.getvalue(), newline=""), strict=True)
    for value, cell in zip(values, cells, strict=True):
        if isinstance(value, str):
            assert cell == ("'" + value if value[:1] in tuple("=+-@\t\r") else value)
        else:
            assert cell == "" if value is None else float(cell) == float(value)


@given(st.lists(st.text("aAx2-é妈", max_size=4)))
def test_labels_are_distinct_and_do_not_change_as_people_are_added(names):
    found = labels(names)
    assert len({label.lower() for label in found.values()}) == len(set(names))
    assert all(label.isascii() and label.isalnum() for label in found.values())
    assert labels(names[:-1]).items() <= found.items()
