import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.combine import combine_tables
from analysis.tables import (
    as_numbers,
    as_outcome,
    match_columns,
    parse_table,
    read_table,
    require_columns,
    usable_trials,
    write_csv,
)
from auditory.errors import EarbenchError

CLEAN = "participant,word,snr_db,correct\n007,none,-7.5,1\n7,NA,0,0\n1e3,Müller,2.5,\n7,null,5,1\n"


def parse(data, **options):
    return parse_table(data if isinstance(data, bytes) else data.encode(), "x.csv", **options)


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["The data are on the next sheet."])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_clean_table():
    frame = parse(CLEAN)
    assert frame["participant"].tolist() == ["007", "7", "1e3", "7"]
    assert frame["word"].tolist() == ["none", "NA", "Müller", "null"]
    assert frame["snr_db"].tolist() == [-7.5, 0, 2.5, 5]
    np.testing.assert_array_equal(frame["correct"], [1, 0, np.nan, 1])


SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("-7.5", '"-7,5"').replace("2.5", '"2,5"'),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Pilot, second run\n\n" + CLEAN,
    "padded title": "Pilot,,,\nExported,today,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("7,NA", "\n  \n7,NA") + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,,2\n",
    "true minus": CLEAN.replace("-", "−"),
    "full-width digits": CLEAN.replace("-7.5", "－７．５"),
    "units in cells": CLEAN.replace(".5,", ".5 dB,"),
    "units and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5dB"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "spreadsheet error": CLEAN.replace("2.5,", "2.5,#N/A"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook(
        [
            ["Pilot"],
            [],
            ["participant", "word", "snr_db", "correct"],
            ["007", "none", -7.5, 1],
            [7, "NA", 0, 0],
            ["1e3", "Müller", 2.5],
            [7, "null", 5, 1],
        ]
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(how):
    pd.testing.assert_frame_equal(parse(SAVED[how]), parse(CLEAN))


@pytest.mark.parametrize(
    "codes", [["007", "7"], ["1e3", "1000"], ["1.1", "1.10"], ["12345678901234567", "12345678901234568"]]
)
def test_codes_stay_distinct_whatever_their_column_is_called(codes):
    assert parse("who,y\n" + "".join(f"{code},1\n" for code in codes))["who"].tolist() == codes


def test_a_number_spelled_two_ways_is_still_a_number():
    frame = parse("level,rt_s\n5,0.5\n5.0,0.50\n10,1\n")
    assert frame.to_dict("list") == {"level": [5, 5, 10], "rt_s": [0.5, 0.5, 1]}


def test_a_unit_is_dropped_only_where_the_name_gives_it():
    frame = parse("gap (ms),rt_s,masker,n\n5 ms,500 ms,5 dB,1 250\n10,0.5,0 dB,900\n")
    expected = {"gap (ms)": [5, 10], "rt_s": ["500 ms", "0.5"], "masker": ["5 dB", "0 dB"], "n": [1250, 900]}
    assert frame.to_dict("list") == expected


def test_a_power_is_not_read_as_its_digits():
    frame = parse("gain,n\n10³,1\u202f250\n10²,2\u00a0500\n")
    assert frame.to_dict("list") == {"gain": ["10³", "10²"], "n": [1250, 2500]}


def test_a_workbook_with_a_stray_cell_in_its_far_corner_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "participant", 1
    book.save(file := io.BytesIO())
    with pytest.raises(EarbenchError, match="limit"):
        parse(file.getvalue())


def test_columns_can_be_kept_as_text():
    assert parse("Who,y\n1,1\n2,0\n", text=["who"])["Who"].tolist() == ["1", "2"]
    assert parse("id,hz\n1,\n2,NA\n", text=True).to_dict("list") == {"id": ["1", "2"], "hz": ["", "NA"]}
    assert parse("007\nSmith, J\n7\n", text=True, header=False)["1"].tolist() == ["007", "Smith, J", "7"]


@pytest.mark.parametrize("text", ['"","group","y"\n"1","a",1\n"2",NA,NA\n', "group,y\na,1\nNA,NA\n"])
def test_na_from_r_is_missing_text_too(text):
    assert parse(text)["group"].isna().tolist() == [False, True]


def test_a_trial_table_is_known_in_any_case():
    frame = parse("Participant,Paradigm,SNR dB,Block\n1,drt,5,1\n")
    assert frame.to_dict("records") == [{"participant": "1", "paradigm": "drt", "snr_db": 5, "block": "1"}]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (CLEAN.encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"a,a\n1,2\n", "2 columns are called 'a'"),
        (b'a,b\n1,"2\n3,4\n', "never closed"),
        (b"a,b\n" + b"1,2\n" * 70 + b"1,2,3\n", "line 72 has 3 cells"),
        (b"a,b\n1,2\n1,2,5\n3,4\n", "row 3 has more cells"),
        (b"id,rt\n,ms\na,1\nb,2\nc,3\n", "row of units"),
        (b'a,n\nx,"1,250"\ny,"2,500"\n', "1,250"),
        (b"n;rt\n1.250;0,5\n900;0,7\n", "'1.250' in column 'n' could be a decimal or"),
        (b"a,snr\nx,5\ny,(2.5)\n", "in column 'snr' could be a negative"),
        (b"a,snr_db\nx,5-\ny,2-\n", "'5-' in column 'snr_db' could be a negative"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
    ],
)
def test_what_cannot_be_read_names_its_cause(data, cause):
    with pytest.raises(EarbenchError, match=f"x.csv.*{cause}"):
        parse(data)


def test_a_file_that_unpacks_too_large_is_refused():
    with pytest.raises(EarbenchError, match="more than 1 MB"):
        parse(gzip.compress(b"1\n" * 2**20), max_bytes=2**20)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(EarbenchError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


@given(st.binary(max_size=40) | st.text('a1,;"\n\r\t. \0', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(data):
    try:
        assert len(parse(data).columns)
    except EarbenchError as error:
        assert "x.csv" in str(error)


@given(st.lists(st.from_regex(r'[=+@\t-]?[aθ妈][a1,;"\n ]{0,5}z', fullmatch=True), min_size=1, max_size=6))
def test_text_comes_back_as_it_was_written(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    frame = pd.DataFrame({"note": notes, "snr_db": -7.5})
    write_csv(frame, path)
    assert not any(cell[0] in "=+-@\t" for cell in pd.read_csv(path)["note"])
    pd.testing.assert_frame_equal(read_table(path), frame)


def test_outcomes():
    answers = pd.Series(["TRUE", "no", " Yes", "0", "1.0", None, "NA", False], dtype=object)
    np.testing.assert_array_equal(as_outcome(answers), [1, 0, 1, 0, 1, np.nan, np.nan, 0])
    for wrong in (["yes", "maybe"], [1, 2]):
        with pytest.raises(EarbenchError, match=f"'y'.*row 2 has '{wrong[1]}'"):
            as_outcome(pd.Series(wrong, name="y"))
    with pytest.raises(EarbenchError, match="row 2 has 'about 3'"):
        as_numbers(parse("x\n1\nabout 3\n")["x"])


def test_a_mistyped_column_gets_a_suggestion():
    with pytest.raises(EarbenchError, match="Did you mean 'participant'"):
        require_columns(parse(CLEAN), ["correct", "particpant"])
    assert "Correct" in match_columns(parse(CLEAN), ["Correct"])


def test_trials_left_out_are_counted_once():
    frame = parse("Practice,interrupted,excluded\n1,1,0\n0,1,0\n1,0,1\n0,0,\n")
    kept, counts = usable_trials(frame)
    assert (kept.index.tolist(), counts) == ([3], {"excluded": 1, "practice": 1, "interrupted": 1})
    assert usable_trials(frame, include=["practice"])[1] == {"excluded": 1, "interrupted": 2}


def test_two_exports_count_each_trial_once_and_namesakes_stay_apart():
    early = parse("participant,trial,correct\nA,1,1\nB,1,1\n")
    late = parse("participant,trial,correct\nA,1,1\nA,2,0\nB,1,0\n")
    combined = combine_tables({"early": early, "late": late})
    assert combined["participant"].value_counts().to_dict() == {"A": 2, "B": 1, "B (late)": 1}
