"""The tasks, judged by their sounds."""

import json
from collections import defaultdict

import numpy as np
import pytest

from app.paradigms import paradigm
from app.paradigms._speech import material
from app.paradigms._task import Turn
from auditory.processors import Intact, Vocoder


class Mixer:
    """Adds target and masker, and keeps them for measuring."""

    def __init__(self):
        self.targets, self.maskers = [], []

    def __call__(self, target, masker=None):
        self.targets.append(target)
        self.maskers.append(masker)
        return Intact()(target, masker)


def draw(name, seed=0, *, item=None, side=0, **settings):
    task = paradigm(name)(**settings)
    turn = Turn(item or next(iter(task.items())), side, np.random.default_rng(seed), task.text)
    return task, task.draw(turn)


def rendered(name, seed=0, **settings):
    task, trial = draw(name, seed, **settings)
    mixer = Mixer()
    return task.render(json.loads(json.dumps(trial.drawn)), mixer), mixer, trial


def distinct(sounds):
    return len({sound.samples.tobytes() for sound in sounds if sound})


@pytest.mark.parametrize("name", ["repetition", "rise_fall", "cvcv", "drt", "bubbles"])
def test_rendering_is_pure_and_starts_and_ends_in_silence(name):
    sound = rendered(name)[0]
    assert np.array_equal(sound.samples, rendered(name)[0].samples)
    assert not np.array_equal(sound.samples, rendered(name, 1)[0].samples)
    assert sound.samples[0] == sound.samples[-1] == 0


@pytest.mark.parametrize(("exposure", "distractors"), [("single", 1), ("multiple", 3), ("quiet", 0)])
def test_repetition_mixes_one_target_with_equally_loud_distractors(exposure, distractors):
    sound, mixer, _ = rendered("repetition", exposure=exposure, repeats=3)
    assert sound.duration_s == pytest.approx(3 * 0.3 + 0.5 + 0.3)
    assert sound.cut(0.9, 1.4).peak == 0
    assert (distinct(mixer.targets[:-1]), distinct(mixer.maskers)) == (1, distractors)
    for part in filter(None, mixer.targets[:-1] + mixer.maskers):
        assert part.level_db_spl == pytest.approx(62, abs=0.1)


def test_the_probe_is_the_target_only_when_present_and_as_loud_either_way():
    for seed in range(10):
        (_, present, _), (_, absent, _) = (
            rendered("repetition", seed, probe=p) for p in ("present", "absent")
        )
        assert np.corrcoef(present.targets[0].samples, present.targets[-1].samples)[0, 1] > 0.999
        assert abs(np.corrcoef(absent.targets[0].samples, absent.targets[-1].samples)[0, 1]) < 0.6
        assert absent.targets[-1].level_db_spl == pytest.approx(present.targets[-1].level_db_spl, abs=0.01)


def test_ratings_are_scored_by_their_side():
    task, trial = draw("repetition", scale="rating", probe="absent")
    scores = [task.score(trial.drawn, trial.expected, choice["id"]) for choice in trial.view["choices"]]
    assert scores == [(right, {"rating": n}) for n, right in enumerate([True, True, False, False], 1)]


@pytest.mark.parametrize(("change", "signs"), [("target", (1, 0)), ("distractor", (0, 1)), ("both", (1, -1))])
@pytest.mark.parametrize(("direction", "depth_db"), [("rise", 9), ("fall", -9)])
def test_rise_fall_changes_linearly_in_db_over_the_last_half_second(change, signs, direction, depth_db):
    sound, moving, _ = rendered("rise_fall", change=change, direction=direction, repeats=3)
    _, steady, _ = rendered("rise_fall", depth_db=0, repeats=3)
    assert sound.duration_s == pytest.approx(0.8)
    parts = zip(signs, moving.targets + moving.maskers, steady.targets + steady.maskers, strict=True)
    for sign, part, reference in parts:
        for time_s, share in ((0.25, 0), (0.55, 0.5), (0.75, 0.9)):
            frame = round(time_s * sound.rate_hz)
            gain_db = 20 * np.log10(part.samples[frame] / reference.samples[frame])
            assert gain_db == pytest.approx(sign * depth_db * share, abs=0.01)


@pytest.mark.parametrize(("exposure", "heard"), [("quiet", 0), ("single", 1), ("multiple", 5)])
@pytest.mark.parametrize("congruency", ["congruent", "incongruent"])
def test_both_words_meet_the_same_maskers(exposure, heard, congruency):
    _, mixer, _ = rendered("cvcv", exposure=exposure, congruency=congruency)
    *exposures, _ = mixer.maskers
    assert distinct(exposures[0::2]) == distinct(exposures[1::2]) == distinct(exposures) == heard
    assert distinct(mixer.maskers) == heard + (congruency == "incongruent")
    for word, masker in zip(mixer.targets, mixer.maskers, strict=True):
        assert not masker or word.active_level_db_spl - masker.level_db_spl == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_each_drawing_is_shown_while_its_word_sounds_and_is_the_right_answer(seed):
    sound, _, trial = rendered("cvcv", seed, item="gapo", side=seed % 2, exposure="quiet", repeats=9)
    right = next(choice for choice in trial.view["choices"] if choice["id"] == trial.expected)
    tested = sound.cut(trial.view["onset_s"], trial.view["answer_from_s"]).samples[:8000]
    assert len(trial.view["cues"]) == 18
    for cue in trial.view["cues"]:
        heard = sound.cut(cue["at_s"], cue["until_s"]).samples[:8000]
        assert np.array_equal(heard, tested) == (cue["picture"] == right["picture"])


def test_no_drawing_comes_twice():
    trials = [draw("cvcv", seed)[1] for seed in range(300)]
    assert len({str(choice["picture"]) for trial in trials for choice in trial.view["choices"]}) == 600


@pytest.mark.parametrize("masker", ["speech_shaped", "white", "babble"])
@pytest.mark.parametrize(("noise_db_spl", "snr_db"), [(50, 0), (70, 10)])
def test_the_rhyme_test_keeps_the_noise_level_and_scales_the_word(masker, noise_db_spl, snr_db):
    _, mixer, _ = rendered("drt", masker=masker, noise_db_spl=noise_db_spl, snr_db=snr_db)
    assert mixer.maskers[0].level_db_spl == pytest.approx(noise_db_spl, abs=0.01)
    assert mixer.targets[0].active_level_db_spl == pytest.approx(noise_db_spl + snr_db, abs=0.1)


def test_typical_rhyme_errors_lie_on_one_smooth_curve_through_messings():
    errors = np.array([1 - paradigm("drt")(snr_db=db).typical_accuracy({}) for db in range(-20, 11, 5)])
    assert errors[-3:] == pytest.approx([0.175, 0.116, 0.088], abs=0.01)
    assert (np.diff(np.log(0.5 / errors - 1), 2) < 0).all()
    assert errors[0] > 0.45


def test_excised_parts_keep_the_whole_words_gain_and_place():
    whole, consonant, rest = (
        rendered("drt", item="sheet", part=part)[1].targets[0] for part in ("whole", "consonant", "rest")
    )
    boundary_s = 0.35 + material("rhyme")["sheet"].boundary_s
    before, after = (0.36, boundary_s - 0.006), (boundary_s + 0.006, whole.duration_s - 0.12)
    assert np.array_equal(consonant.cut(*before).samples, whole.cut(*before).samples)
    assert np.array_equal(rest.cut(*after).samples, whole.cut(*after).samples)
    assert consonant.cut(*after).peak == rest.cut(*before).peak == 0


def test_bubbles_store_their_centres_and_score_each_word():
    sound, mixer, trial = rendered("bubbles", item="RK6", bubbles_per_s=20)
    assert len(json.loads(trial.columns["bubble_centres"])) == round(20 * sound.duration_s)
    assert mixer.targets[0].active_level_db_spl == pytest.approx(72 - 24, abs=0.1)
    assert rendered("bubbles", bubbles_per_s=0)[1].maskers[0].level_db_spl == pytest.approx(72, abs=0.1)
    scored = paradigm("bubbles")().score(trial.drawn, trial.expected, "bin white in R six again")
    assert scored == (False, {"colour_correct": 0, "letter_correct": 0, "number_correct": 1})


def level_observer_accuracy(name, answers, *, draws, processor=Intact(), **settings):  # noqa: B008
    """An observer who hears only how loud and how long the sound is, before and after the judged onset.

    `answers` are the settings that make each answer right. It learns their means from half of the trials,
    and takes the nearest on the other half. Its resolution, 0.25 dB and 2.5 ms, is finer than any person's.
    """
    heard = defaultdict(list)
    for seed in range(2 * draws):
        for number, answer in enumerate(answers):
            task, trial = draw(name, [seed, number, *json.dumps(answers).encode()], **answer, **settings)
            sound = task.render(trial.drawn, processor)
            judged = sound.cut(trial.view["onset_s"], sound.duration_s)
            levels = [part.level_db_spl for part in (sound, judged)]
            heard[number].append([*levels, 100 * sound.duration_s, 100 * np.ptp(judged.active_span_s)])
    features = np.array(list(heard.values()))
    features += np.random.default_rng(list(json.dumps(answers).encode())).normal(0, 0.25, features.shape)
    features /= features.std(axis=1).mean(axis=0)
    means = features[:, :draws].mean(axis=1)
    nearest = np.linalg.norm(features[:, draws:, None] - means, axis=-1).argmin(axis=-1)
    return (nearest == np.arange(len(answers))[:, None]).mean()


@pytest.mark.parametrize("probe_in", ["quiet", "distractor"])
def test_level_and_duration_do_not_pass_repetition(probe_in):
    answers = [{"probe": "present"}, {"probe": "absent"}]
    assert level_observer_accuracy("repetition", answers, draws=150, probe_in=probe_in) < 0.58


def pairs_of(name):
    return [
        [{"item": word} for word in pair.split("/")]
        for pair in sorted({u.labels["pair"] for u in material(name).values()})
    ]


def test_level_and_duration_do_not_pass_the_rhyme_test():
    assert (
        np.mean([level_observer_accuracy("drt", pair, draws=6, snr_db=10) for pair in pairs_of("rhyme")])
        < 0.58
    )


@pytest.mark.parametrize("processor", [Intact(), Vocoder()], ids=["intact", "vocoded"])
def test_level_and_duration_do_not_pass_cvcv(processor):
    settings = {"repeats": 1, "congruency": "incongruent", "processor": processor}
    assert (
        np.mean([level_observer_accuracy("cvcv", pair, draws=15, **settings) for pair in pairs_of("cvcv")])
        < 0.58
    )


def test_level_and_duration_do_not_pass_bubbles():
    assert (
        level_observer_accuracy("bubbles", [{"item": item} for item in material("bubbles")], draws=20) < 0.2
    )


def test_the_level_observer_does_pass_rise_fall():
    assert (
        level_observer_accuracy("rise_fall", [{"direction": "rise"}, {"direction": "fall"}], draws=20) > 0.95
    )
