"""The tone screen and the headphone checks, judged by their sounds."""

import numpy as np
import pytest
from pydantic import ValidationError

from app.paradigms import paradigm
from app.paradigms._task import Equipment, Turn
from app.running.course import Course, Design
from app.running.delivery import Route, deliver
from app.running.steps import Answer, Progress
from app.studies.reading import load_study
from auditory.errors import EarbenchError
from auditory.processors import Intact
from auditory.sound import Sound

BOOTH = Equipment(calibrated=True)


def trial_of(name, seed=0, **settings):
    task = paradigm(name)(**settings)
    trial = task.draw(Turn("", 0, np.random.default_rng(seed), task.text))
    return trial, task.render(trial.drawn, Intact())


def intervals(trial, sound):
    return {cue["text"].lower(): sound.cut(cue["at_s"], cue["until_s"]) for cue in trial.view["cues"]}


def verdicts(equipment, respond):
    """What the preset records of a listener who answers each trial so."""
    course = Course(Design(load_study("screening")), participant="p", seat=0, equipment=equipment)
    progress, found = Progress(), {}
    while (step := course.step(progress)).kind != "done":
        choice = respond(step.trial) if step.trial else step.view["choices"][0]["id"]
        answer = Answer(choice, "text" if step.view.get("typed") else None)
        found |= {text.partition(":")[0]: kind for kind, text in course.answer(progress, step, answer).events}
    return list(found.values())


@pytest.mark.parametrize("name", ["huggins", "antiphase", "tone_screen"])
def test_the_page_gets_the_same_whatever_the_answer(name):
    trials = [trial_of(name, n, **({"beeps": n % 4} if name == "tone_screen" else {})) for n in range(8)]
    assert {trial.expected for trial, _ in trials} == {
        choice["id"] for choice in trials[0][0].view["choices"]
    }
    assert (
        len({(str(trial.view), len(deliver(sound, Route(), limit_db_spl=85))) for trial, sound in trials})
        == 1
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_the_right_noise_differs_between_the_ears_and_only_in_phase(seed):
    trial, sound = trial_of("huggins", seed)
    for number, noise in intervals(trial, sound).items():
        left, right = np.fft.rfft(noise.samples.T)
        inverted_hz = np.flatnonzero((left * right.conj()).real < 0)
        if number == trial.expected:
            assert np.percentile(inverted_hz, [5, 95]) == pytest.approx([568, 632], abs=5)
        else:
            assert np.array_equal(left, right)
        assert [Sound(ear, 48_000).level_db_spl for ear in noise.samples.T] == pytest.approx(
            [60, 60], abs=0.1
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_softest_tone_is_another_one_over_loudspeakers(seed):
    trial, sound = trial_of("antiphase", seed)
    tones = intervals(trial, sound)
    steady = {number: tone.cut(0.1, 0.9).level_db_spl for number, tone in tones.items()}
    assert steady == pytest.approx({number: 56 if number == trial.expected else 62 for number in tones})
    assert min(tones, key=lambda number: tones[number].samples.sum(axis=1).std()) != trial.expected


@pytest.mark.parametrize(("ear", "channel", "hz", "beeps"), [("left", 0, 250, 3), ("right", 1, 4000, 1)])
def test_beeps_have_their_ear_pitch_level_and_number_and_no_click(ear, channel, hz, beeps):
    trial, sound = trial_of("tone_screen", test_ear=ear, frequency_hz=hz, beeps=beeps)
    heard = Sound(sound.samples[:, channel], sound.rate_hz)
    assert not sound.samples[:, 1 - channel].any()
    starts_s = trial.drawn["onset_s"] + 0.5 * np.arange(3)
    levels = [heard.cut(start_s + 0.05, start_s + 0.21).level_db_spl for start_s in starts_s]
    assert levels == pytest.approx([45] * beeps + [-np.inf] * (3 - beeps), abs=0.01)
    power = np.abs(np.fft.rfft(heard.samples)) ** 2
    assert power[abs(np.fft.rfftfreq(len(heard), 1 / heard.rate_hz) - hz) > 100].sum() < 1e-5 * power.sum()


def test_hearing_level_comes_only_from_the_labs_references():
    references = {"level_unit": "HL", "level_db": 20, "reference_db_spl": {"1000": 7.5}}
    trial, sound = trial_of("tone_screen", **references)
    assert 100 + 20 * np.log10(sound.peak) == pytest.approx(27.5) == trial.columns["tone_db_spl"]
    with pytest.raises(ValidationError, match="only with"):
        trial_of("tone_screen", **references | {"level_unit": "SPL"})


def test_a_study_needs_a_reference_for_just_the_frequencies_that_it_plays(lab):
    block = """[[blocks]]
        paradigm = "tone_screen"
        settings = { level_unit = "HL", level_db = 20, reference_db_spl = { 250 = 20, 500 = 10.5 } }
        """
    with pytest.raises(EarbenchError, match="reference threshold at 4000 Hz"):
        lab.add(block + "within = { frequency_hz = [250, 4000] }")
    version = lab.add(block + "within = { frequency_hz = [250, 500] }")
    assert version.survey["peak_db_spl"] == pytest.approx(40, abs=0.5)


@pytest.mark.parametrize(
    ("equipment", "skipped"),
    [
        (BOOTH, "...."),
        (Equipment(), "..xx"),
        (Equipment(ear="left", calibrated=True), "xxx."),
        (Equipment("loudspeaker", calibrated=True), "xxxx"),
        (Equipment("bluetooth", calibrated=True), "xxxx"),
    ],
)
def test_the_profile_decides_which_checks_apply(equipment, skipped):
    wanted = ["skipped" if sign == "x" else "passed" for sign in skipped]
    assert verdicts(equipment, lambda trial: trial.expected) == wanted


def test_one_button_fails_every_check_and_one_unheard_frequency_fails_its_ear():
    assert verdicts(BOOTH, lambda trial: "one" if "beeps" in trial.columns else "first") == ["failed"] * 4

    def deaf_at_4_khz_on_the_left(trial):
        unheard = (trial.columns.get("test_ear"), trial.columns.get("frequency_hz")) == ("left", 4000)
        return "none" if unheard else trial.expected

    assert verdicts(BOOTH, deaf_at_4_khz_on_the_left) == ["passed"] * 3 + ["failed"]
