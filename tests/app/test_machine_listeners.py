import hashlib
import os
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from distributed import LocalCluster

from analysis import read_table
from analysis.importance import importance_maps
from app.cli import main
from app.folders import recordings_folder
from app.paradigms import paradigm
from app.paradigms._task import Turn
from app.rehearsal.hearing import without_answer
from app.rehearsal.psychometric import PsychometricListener
from app.rehearsal.recognising import RecogniserModel
from app.rehearsal.simulate import simulate
from app.running.delivery import Route, deliver
from app.studies.conditions import condition_of
from app.studies.reading import parse_study
from auditory.corpus import bundled
from auditory.errors import EarbenchError
from auditory.sound import Sound, concatenate

WORDS = '[[blocks]]\nparadigm = "drt"\ntrials_per_cell = {count}\nsettings = {{ {settings} }}\n'
LOUDER_SECOND_HALF = """
def listen(sound, choices):
    half_s = sound.duration_s / 2
    return sorted(choices)[sound.cut(0, half_s).peak < 0.9 * sound.cut(half_s, 60).peak]
"""


def words(count=12, settings=""):
    return parse_study(WORDS.format(count=count, settings=settings))


def errors_by_level(kind):
    trials = simulate("drt", kind, workers=1).query("practice == 0")
    assert len(trials) == 1728
    return 100 - 100 * trials.groupby("noise_db_spl")["correct"].mean()


def earbench(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def test_only_the_closed_loop_is_steady_across_noise_levels():
    closed_loop, open_loop = errors_by_level("cochlea-closed"), errors_by_level("cochlea-open")
    assert closed_loop.max() < 5
    assert open_loop.max() - open_loop.min() > max(2 * (closed_loop.max() - closed_loop.min()), 5)


@pytest.mark.parametrize("kind", ["gammatone", "cochlea-closed", "recogniser"])
def test_a_model_is_right_on_clear_words_and_guesses_on_buried_ones(kind):
    clear, buried = (simulate(words(24, f"snr_db = {snr_db}"), kind) for snr_db in (15, -60))
    assert clear["correct"].mean() > 0.75
    assert 0.2 < buried["correct"].mean() < 0.8
    assert set(clear["listener"]) == {kind}


def test_a_cochlea_chooses_among_six_words_too():
    source = WORDS.format(count=12, settings="material = 'rhyme', choices = 6").replace("drt", "closed_set")
    assert simulate(parse_study(source), "gammatone")["correct"].mean() > 0.75


def test_a_cochlea_hears_to_the_end_of_words_that_begin_alike(tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_DATA", str(tmp_path))
    folder, rows = recordings_folder() / "endings", ["name,text,file,boundary_s,pair"]
    folder.mkdir(parents=True)
    for end in ("bee", "saw"):
        sound = concatenate([bundled("rhyme")[name].sound for name in ("moon", end)])
        sound = sound.placed(at_s=0, duration_s=1.2)
        soundfile.write(folder / f"{end}.flac", sound.samples, sound.rate_hz)
        rows.append(f"{end},moon{end},{end}.flac,0.1,1")
    (folder / "manifest.csv").write_text("\n".join(rows))
    assert simulate(words(24, "material = 'endings'"), "cochlea-closed")["correct"].all()


def test_a_typed_answer_is_any_text():
    source = WORDS.format(count=3, settings="scoring = 'spelling'").replace("drt", "transcription")
    trials = simulate(parse_study(source), lambda sound, choices: f"{len(choices)} choices")
    assert trials[["response", "correct"]].values.tolist() == [["0 choices", 0]] * 3


def test_the_default_listener_needs_bubbles_where_the_speech_is_strong():
    source = '[[blocks]]\nparadigm = "bubbles"\ntrials_per_cell = 3200\nsettings = { bubbles_per_s = 12 }'
    trials = simulate(parse_study(source)).query("item == 'RK6'")
    found = importance_maps(trials, np.random.default_rng(0), permutations=200)["sentence"]
    time_s, frequency_hz, r = found.peak
    assert found.significant.any() and r > 0
    speech, at_s = bundled("bubbles")["RK6"].sound, time_s - trials["speech_onset_s"].iloc[0]
    assert speech.cut(at_s - 0.1, at_s + 0.1).level_db_spl > speech.active_level_db_spl - 3
    assert 100 < frequency_hz < 1000


@pytest.mark.parametrize("bubbles_per_s", [0, 3, 40])
def test_where_bubbles_fall_leaves_the_mean_accuracy_that_power_assumes(bubbles_per_s):
    study = parse_study(f'[[blocks]]\nparadigm = "bubbles"\nsettings = {{ bubbles_per_s = {bubbles_per_s} }}')
    condition, rng = condition_of(study, study.tasks[0], {}), np.random.default_rng(0)
    listener = PsychometricListener(rng)
    trials = [condition.task.draw(Turn("RK6", 0, rng, {})) for _ in range(1500)]
    accuracies = [listener.accuracy(condition, "RK6", {}, trial.drawn) for trial in trials]
    usual = listener.accuracy(condition, "RK6", {}, {"centres": []})
    assert np.mean(accuracies) == pytest.approx(usual, abs=0.02)
    assert (np.std(accuracies) > 0.05) == (bubbles_per_s > 0)


def test_the_recogniser_needs_bubbles():
    source = '[[blocks]]\nparadigm = "bubbles"\nwithin = { bubbles_per_s = [0, 150] }'
    accuracy = simulate(parse_study(source), "recogniser").groupby("bubbles_per_s")["correct"].mean()
    assert accuracy[0] < 0.5 and accuracy[150] > 0.85


def test_the_recognisers_answer_does_not_depend_on_the_trials_before():
    heard = []
    simulate(words(16, "snr_db = -8"), lambda *trial: heard.append(trial))
    hear = RecogniserModel().ear(paradigm("drt")(), memory=(), rng=None)
    assert [hear(*trial) for trial in heard] == [hear(*trial) for trial in heard[::-1]][::-1]


def test_a_function_gets_only_the_sound_that_is_hashed_and_the_choices():
    calls = []

    def first(*arguments, **keywords):
        calls.append((arguments, keywords))
        return arguments[1][0]

    trials = simulate(words(), first)
    for ((sound, choices), keywords), trial in zip(calls, trials.itertuples(), strict=True):
        assert (type(sound), keywords, sorted(choices)) == (Sound, {}, sorted(trial.pair.split("/")))
        sent = deliver(sound, Route(trial.rate_hz), limit_db_spl=85)
        assert (trial.audio_sha256, trial.response) == (hashlib.sha256(sent).hexdigest(), choices[0])
    assert trials["correct"].mean() == 0.5
    assert set(trials["listener"]) == {"python:first"}
    assert simulate(words())["audio_sha256"].isna().all()


def test_settings_that_decide_the_answer_are_kept_from_a_model():
    task = paradigm("rise_fall")
    assert without_answer(task(direction="rise")) == without_answer(task(direction="fall"))


def test_a_machine_hears_what_would_be_too_loud_for_people():
    trials = simulate(words(4, "noise_db_spl = 105"), "cochlea-open")
    assert trials["audio_sha256"].nunique() == 4


def test_no_answer_is_a_guess():
    assert 0.3 < simulate(words(60), lambda sound, choices: None)["correct"].mean() < 0.7


@pytest.mark.parametrize(
    ("study", "listener", "message"),
    [
        ("tour", "gammatone", "gammatone cannot take the block 'cvcv'"),
        ("cvcv", lambda sound, choices: 1 / 0, "depend on pictures"),
        ("bubbles", "cochlea-closed", "only chooses among recorded words"),
        ("transcription", "cochlea-open", "only chooses among recorded words"),
        ("repetition", "recogniser", "only chooses among spoken words"),
        (words(settings="lead_s = 0.1"), "cochlea-closed", "lead_s is 0.1"),
        (words(settings="masker = 'none'"), "cochlea-closed", "there is no masker"),
        ("drt", "cochlea", "Choose from psychometric"),
        ("drt", "absent.py:listen", "no file absent.py"),
        ("drt", "no_such_module:listen", "No module named 'no_such_module'"),
        ("drt", "math:listen", "no function 'listen'"),
        ("drt", lambda sound, choices: 0, "answered 0. It must return one of"),
        ("drt", lambda sound, choices: 1 / 0, r"(?s)failed.*test_machine_listeners.*ZeroDivisionError"),
    ],
)
def test_what_cannot_be_done_is_said_clearly(study, listener, message):
    with pytest.raises(EarbenchError, match=message):
        simulate(study, listener)


def test_the_command_takes_a_file_or_a_module_and_python_gives_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "halves_listener.py").write_text(LOUDER_SECOND_HALF)
    (tmp_path / "study.toml").write_text(WORDS.format(count=12, settings=""))
    for number, address in enumerate(["halves_listener:listen", "halves_listener.py:listen"]):
        result = earbench("simulate", "study.toml", "--listener", address, "-o", f"{number}.csv")
        assert result.exit_code == 0, result.output
    assert (tmp_path / "0.csv").read_bytes() == (tmp_path / "1.csv").read_bytes()
    columns = ["listener", "item", "response", "correct", "practice", "audio_sha256"]
    from_python = simulate("study.toml", "halves_listener.py:listen")
    pd.testing.assert_frame_equal(read_table("0.csv")[columns], from_python[columns], check_dtype=False)


def test_an_edited_file_is_loaded_again(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    path, responses = tmp_path / "side.py", []
    for side in (0, 1):
        path.write_text(f"listen = lambda sound, choices: choices[{side}]")
        os.utime(path, (side, side))
        responses.append(simulate(words(4), f"{path}:listen")["response"])
    assert (responses[0] != responses[1]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "stretch=false"], "Only these listeners have settings"),
        (["--listener", "gammatone", "--set", "stretch"], "NAME=VALUE"),
        (["--listener", "gammatone", "--set", "window_ms=ten"], "window_ms cannot be 'ten'"),
    ],
)
def test_a_bad_option_writes_nothing(tmp_path, options, message):
    result = earbench("simulate", "drt", *options, "-o", tmp_path / "trials.csv")
    assert result.exit_code and message in result.output
    assert not (tmp_path / "trials.csv").exists()


def test_the_same_seed_gives_the_same_table_however_it_is_split():
    noisy = {"listener": "cochlea-closed", "settings": {"internal_noise_db": 5}, "seed": 3}
    jobs = [(words(9), noisy), (words(5), noisy | {"listeners": 3}), (words(150), {"listeners": 15})]
    on_loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as cluster:
        for study, options in jobs:
            alone = simulate(study, workers=1, **options)
            pd.testing.assert_frame_equal(simulate(study, workers=2, **options), alone)
            far = simulate(study, workers=3, scheduler=cluster.scheduler_address, **options)
            pd.testing.assert_frame_equal(far, alone)
    assert not simulate(words(150), listeners=15, seed=1)["correct"].equals(alone["correct"])
