"""A lab's own recordings, from the upload to the booth."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from app.recordings import import_recordings, recording_sets, upload
from app.recordings.trimming import trimmed
from app.recordings.word_list import read_entries
from auditory.corpus import SPEECH_RATE_HZ, bundled
from auditory.errors import EarbenchError
from auditory.sound import Sound, concatenate
from tests.app.harness import earbench

PAIRS = b"feature,quadrant,present,absent\nvoicing,HF,veal,feel\nvowel-likeness,HF,bean,peen\n"
WORDS = ("veal", "feel", "bean", "peen")


def encoded(samples, rate_hz=16_000, format="WAV", subtype=None):
    soundfile.write(file := io.BytesIO(), samples, rate_hz, format=format, subtype=subtype)
    return file.getvalue()


def tone(duration_s=0.3, *, rate_hz=16_000, hz=440, silence_s=0.0):
    return np.pad(Sound.tone(hz, duration_s, rate_hz, level_db_spl=93.98).samples, round(silence_s * rate_hz))


def spoken(word, rate_hz=44_100, **options):
    return encoded(
        np.pad(bundled("rhyme")[word].sound.resampled(rate_hz).samples, rate_hz // 2), rate_hz, **options
    )


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def add(files, table=None, name="own"):
    uploads = [(file_name, io.BytesIO(data)) for file_name, data in files.items()]
    return import_recordings(name, uploads, table and ("words.csv", table))


def beeps(*words):
    return {f"{word}.wav": encoded(tone()) for word in words}


@pytest.fixture
def refused(data_folder):
    """The message, once it is sure that nothing was left behind."""

    def message(*arguments, **options):
        with pytest.raises(EarbenchError) as caught:
            add(*arguments, **options)
        assert not list(data_folder.glob("recordings/*"))
        return str(caught.value)

    return message


def test_any_rate_depth_and_channel_count_keeps_its_length_and_level():
    six = np.tile(tone(1, rate_hz=48_000)[:, None], 6)
    corpus = add(
        {
            "plain.wav": encoded(tone(1)),
            "stereo.WAV": encoded(np.tile(tone(1, rate_hz=96_000)[:, None], 2), 96_000, "WAVEX", "PCM_24"),
            "float.wav": encoded(six, 48_000, subtype="FLOAT"),
            "phone.flac": encoded(tone(1, rate_hz=8000), 8000, "FLAC"),
            "lossy.mp3": encoded(tone(1, rate_hz=44_100), 44_100, "MP3"),
        }
    )
    assert list(corpus) == ["float", "lossy", "phone", "plain", "stereo"]
    for word in corpus.values():
        header = soundfile.info(word.path)
        assert (header.format, header.channels, header.samplerate) == ("FLAC", 1, SPEECH_RATE_HZ)
        assert word.sound.duration_s == pytest.approx(1, abs=0.001)
        assert word.sound.samples.std() == pytest.approx(0.3536, rel=0.01)
        assert word.sound.samples[0] == word.sound.samples[-1] == 0


def test_a_recording_above_full_scale_is_scaled_and_not_clipped():
    sound = add({"hot.wav": encoded(6 * tone(), subtype="FLOAT")})["hot"].sound
    assert sound.peak < 1
    assert sound.peak / sound.samples.std() == pytest.approx(2**0.5, rel=0.03)


@given(
    silence_s=st.sampled_from([0, 0.05, 0.5, 2]),
    consonant_db=st.floats(20, 45),
    room_db=st.sampled_from([10, 25, 200]),
    gap_s=st.sampled_from([0, 0.08]),
    seed=st.integers(0, 99),
)
@settings(max_examples=100)
def test_trimming_takes_the_silence_and_leaves_a_weak_consonant(
    silence_s, consonant_db, room_db, gap_s, seed
):
    rng, rate_hz = np.random.default_rng(seed), SPEECH_RATE_HZ
    hiss = Sound(np.diff(rng.standard_normal(rate_hz // 8)), rate_hz).at_level(80 - consonant_db)
    word = concatenate([hiss, Sound.silence(gap_s, rate_hz), Sound.tone(300, 0.3, rate_hz, level_db_spl=80)])
    take = word.placed(at_s=silence_s, duration_s=word.duration_s + 2 * silence_s)
    take += Sound(rng.standard_normal(len(take)), rate_hz).at_level(80 - consonant_db - room_db)
    sound, start_s = trimmed(take)
    assert silence_s - 0.06 <= start_s <= max(silence_s - 0.01, 0)
    assert word.duration_s - 0.001 <= sound.duration_s <= word.duration_s + 0.12


def test_words_that_come_without_silence_lose_nothing():
    for word in bundled("rhyme").values():
        (sound, start_s), (first_s, last_s) = trimmed(word.sound), word.sound.active_span_s
        assert start_s <= first_s and start_s + sound.duration_s >= last_s - 1e-6, word.text


def test_a_pair_has_one_length_and_its_boundaries_follow_the_trimming():
    def word(silence_s, consonant_s, vowel_s):
        return encoded(
            np.pad(np.r_[0.05 * tone(consonant_s, hz=3000), tone(vowel_s)], round(silence_s * 16_000))
        )

    table = b"Word;Pair;Boundary (ms)\nsip;1;650\ntip;1;1030\n"
    sip, tip = add({"sip.wav": word(0.5, 0.15, 0.2), "tip.wav": word(1, 0.03, 0.4)}, table).values()
    assert len(sip.sound) == len(tip.sound) < 0.65 * SPEECH_RATE_HZ
    for stored in (sip, tip):
        vowel_s = np.argmax(np.abs(stored.sound.samples) > 0.2) / SPEECH_RATE_HZ
        assert stored.boundary_s == pytest.approx(vowel_s, abs=0.002)


def test_a_mac_zip_with_folders_litter_and_its_table():
    files = {f"My words/takes/{name}": data for name, data in beeps("Veal", "FEEL", "bean", "peen").items()}
    litter = [
        "__MACOSX/My words/._Veal.wav",
        "My words/.DS_Store",
        "My words/README.txt",
        "My words/~$list.xlsx",
    ]
    corpus = add({"words.zip": zipped(files | dict.fromkeys(litter, b"x") | {"My words/list.csv": PAIRS})})
    assert list(corpus) == list(WORDS)
    assert corpus["peen"].labels == {
        "feature": "vowel-likeness",
        "quadrant": "HF",
        "pair": "bean/peen",
        "attribute": "absent",
    }


def test_names_in_any_script_and_unicode_form_stay_text():
    unflagged = zipped(beeps("Mu##ller")).replace(b"##", "\u0308".encode())
    corpus = add({"mac.zip": unflagged} | beeps("妈", "007", "NA"), "word\nMüller\n妈\n007\nNA\n".encode())
    assert [word.text for word in corpus.values()] == ["Müller", "妈", "007", "NA"]


@pytest.mark.parametrize(
    "table",
    [
        "My list\n\nFeature;Quadrant;Present;Absent\r\nvoicing; HF ;veal;feel\r\n;;;\r\n",
        "word,pair,feature,quadrant,attribute\nveal,veal/feel,voicing,HF,Present\nfeel,veal/feel,Voicing,hf,ABSENT",
        "Present word\tAbsent word\tFeature\tQuadrant\nveal\tfeel\tvoicing\tHF\n",
    ],
)
def test_tables_as_people_type_them(table):
    assert read_entries("t", table.encode()) == read_entries("t", PAIRS)[:2]


def test_a_set_on_each_row_and_a_word_in_two_sets():
    corpus = add(
        beeps("bat", "cat", "hat", "bad", "ban"), b"Word 1,Word 2,Word 3\nbat,cat,hat\nbat,bad,ban\n"
    )
    assert [(name, word.text, word.labels["set"]) for name, word in corpus.items()][2:4] == [
        ("hat", "hat", "bat/cat/hat"),
        ("bat-2", "bat", "bat/bad/ban"),
    ]


def test_a_file_column_tells_two_voices_apart():
    files = {"anna/01.wav": encoded(tone(0.2)), "ben/01.wav": encoded(tone(0.4))}
    corpus = add({"all.zip": zipped(files)}, b"File name,Text\nBen\\01,bat\nanna/01.wav,bat\n")
    assert [round(word.sound.duration_s, 1) for word in corpus.values()] == [0.4, 0.2]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("bad.wav", b"", "cannot be read"),
        ("bad.wav", b"<html>Sign in</html>", "cannot be read"),
        ("bad.m4a", b"\0\0\0 ftypM4A ", "cannot be read"),
        ("bad.wav", encoded(tone())[:5000], "cut short"),
        ("bad.wav", encoded(np.zeros(8000)), "silent"),
        ("bad.wav", encoded(np.full(8000, 0.3)), "silent"),
        ("bad.wav", encoded(tone(0.01)), "too short"),
        ("bad.wav", encoded(np.full(8000, np.nan), subtype="FLOAT"), "not numbers"),
        ("bad.zip", zipped(beeps("a"))[:-30], "damaged"),
        ("good.flac", encoded(tone(), format="FLAC"), "one name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_file_refuses_the_set(refused, name, data, cause):
    message = refused(beeps("good") | {name: data})
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("bat\ncat", "first row must name the columns"),
        ("word\nbat\ncatt", "“catt”, but no recording has that name. Is cat.wav meant?"),
        ("word\nbat", "cat.wav is not in the table"),
        ("word\nbat\ncat\nbat", "lists bat.wav twice"),
        ("word,pair\nbat,1\ncat,2", "pair “1” needs two different words"),
        ("word,set\nbat,1\ncat,", "“cat” has no set"),
        ("present,absent\nbat,cat\nbat,", "needs at least two words"),
        ("word,pair,attribute\nbat,1,present\ncat,1,present", "one that is absent"),
        ("word,boundary\nbat,120\ncat,90", "boundary of bat.wav is at 120 s"),
        ("word,boundary\nbat,soon\ncat,0.1", "must be a number, not “soon”"),
        ("word,text\nbat,a\ncat,b", "mean the same"),
    ],
)
def test_a_bad_table_refuses_the_set(refused, table, cause):
    assert cause in refused(beeps("bat", "cat"), table.encode())


def test_two_tables_or_no_sound_are_refused(refused):
    assert "Both a.csv and b.csv" in refused(beeps("bat") | {"a.csv": PAIRS, "b.csv": PAIRS})
    assert "no recordings" in refused({"a.csv": PAIRS})


def test_each_limit_is_enforced_before_any_sound_is_decoded(refused, monkeypatch, tmp_path):
    monkeypatch.setattr(upload, "read_mono", lambda path: pytest.fail("decoded"))
    with (tmp_path / "huge.wav").open("w+b") as huge, pytest.raises(EarbenchError, match="limit is 1,024 MB"):
        huge.truncate(upload.MAX_UPLOAD_BYTES + 1)
        import_recordings("own", [("huge.wav", huge)], None)

    with zipfile.ZipFile(swollen := io.BytesIO(), "w") as archive:
        archive.writestr("a.wav", b"x")
        archive.filelist[0].file_size = upload.MAX_UNPACKED_BYTES + 1
    assert "limit is 2,048 MB" in refused({"a.zip": swollen.getvalue()})
    assert "may hold 5,000" in refused({f"{n}.wav": b"" for n in range(upload.MAX_FILES + 1)})
    assert "more than 10 MB" in refused(beeps("a"), b"word\n" + b"a\n" * 6_000_000)

    def lasting(duration_s, rate_hz=4000):
        """A FLAC file whose header says so."""
        data = encoded(tone(), rate_hz, "FLAC")
        return data[:22] + (duration_s * rate_hz).to_bytes(4) + data[26:]

    assert "long.flac lasts 301 s" in refused({"long.flac": lasting(301)})
    assert "60,000,000 samples" in refused({"dense.flac": lasting(200, 384_000)})
    assert "185 minutes in all" in refused({f"{n}.flac": lasting(300) for n in range(37)})


def test_names_in_an_archive_never_become_paths(tmp_path, data_folder):
    names = ["../../../up", f"{tmp_path}/absolute", "..\\..\\back", "C:/drive"]
    corpus = add({"a.zip": zipped(beeps(*names))} | beeps("../../loose"))
    assert sorted(corpus) == ["absolute", "back", "drive", "loose", "up"]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {data_folder / "recordings" / "own"}


@pytest.mark.parametrize("name", ["rhyme", "Rhyme", "../own", ".own", "", "own\n", "x" * 61])
def test_a_name_cannot_shadow_a_bundled_set_or_leave_the_folder(refused, name):
    assert "name" in refused(beeps("bat"), name=name)


def test_of_two_imports_under_one_name_the_first_to_finish_stays():
    def overtaken(groups):
        with ThreadPoolExecutor() as pool:
            pool.submit(add, beeps("first")).result()
        return groups

    with pytest.raises(EarbenchError, match="already recordings named"):
        import_recordings("own", [("second.wav", io.BytesIO(encoded(tone())))], None, progress=overtaken)
    with pytest.raises(EarbenchError, match="already recordings named"):
        add(beeps("third"))
    assert [(found.name, found.recordings) for found in recording_sets() if not found.bundled] == [("own", 1)]


def test_the_command_takes_a_folder_and_lists_it(tmp_path):
    (folder := tmp_path / "takes").mkdir()
    for name, data in (beeps(*WORDS) | {"pairs.csv": PAIRS}).items():
        (folder / name).write_bytes(data)
    assert "Added 4 recordings" in earbench("recordings", "add", "own", folder)
    assert "own: 4 recordings, 2 pairs\n" in earbench("recordings", "list")
    assert "already" in earbench("recordings", "add", "own", folder, fails=True)


def test_own_recordings_serve_as_words_and_as_maskers(lab):
    add({f"{word}.wav": spoken(word) for word in WORDS}, PAIRS)
    add({"hum.wav": encoded(tone(2, hz=1500))}, name="hum")
    own = 'material = "own", masker_material = "hum"'
    blocks = {
        "drt": own + ', masker = "babble"',
        "cvcv": own + ", repeats = 1",
        "bubbles": own,
        "closed_set": own,
    }
    participant = lab.start(
        "".join(
            f'[[blocks]]\nparadigm = "{name}"\nsettings = {{ {given} }}\n' for name, given in blocks.items()
        )
    )
    while (step := participant.to_trial())["kind"] == "trial":
        samples, rate_hz = soundfile.read(io.BytesIO(participant.client.get(step["audio"]).data))
        power = np.abs(np.fft.rfft(samples)) ** 2
        near_hum = np.abs(np.fft.rfftfreq(len(samples), 1 / rate_hz) - 1500) < 50
        assert power[near_hum].mean() > 5 * power[~near_hum].mean()
        participant.answer()
    played = {(row["paradigm"], row["item"], row["correct"]) for row in lab.export()}
    assert played == {(name, word, "1") for name in blocks for word in WORDS}
