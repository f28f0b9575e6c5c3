import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditory.cochlea import stages
from auditory.cochlea.matching import Mimic, mean_squares
from auditory.cochlea.model import BAND, Cochlea
from auditory.cochlea.stages import CENTRES_HZ, RATE_HZ
from auditory.corpus import bundled
from auditory.erb import erb_width_hz
from auditory.errors import EarbenchError
from auditory.noise import speech_shaped_noise
from auditory.sound import Sound
from tests.auditory import cochlea_reference as reference

NEAR_3641_HZ = np.abs(CENTRES_HZ - 3641).argmin()


def word_in_noise(noise_db_spl=60):
    noise = speech_shaped_noise(0.7, 22_050, np.random.default_rng(1)).at_level(noise_db_spl)
    word = bundled("rhyme")["jab"].sound.at_active_level(noise_db_spl + 10)
    return (noise + word.placed(at_s=0.35, duration_s=0.7)).ramped()


def tone_gain_db(frequency_hz, level_db, bank, gain_db):
    phase = 2 * np.pi * frequency_hz * np.arange(2400) / RATE_HZ
    pressure = (np.sqrt(2) * 10 ** (level_db / 20) * np.sin(phase)).astype(np.float32)
    motion = stages.basilar_membrane(pressure, bank=bank, gain_db=gain_db)
    return 20 * np.log10(motion[1200:, NEAR_3641_HZ].std()) - level_db


@pytest.mark.parametrize(
    ("kind", "bank", "noise_db_spl", "window_ms"),
    [
        ("gammatone", "gammatone", 60, 8),
        ("cochlea-open", "mbpnl", 95, 10),
        ("cochlea-closed", "mbpnl", 50, 12),
    ],
)
def test_the_chain_matches_plain_filters(kind, bank, noise_db_spl, window_ms):
    sound = word_in_noise(noise_db_spl)
    rates = Cochlea(kind=kind, stretch=False, window_ms=window_ms).hear(sound)
    expected = reference.reference_rates_db(sound, bank, rates.gain_db, window_ms)
    assert np.ptp(expected) > 15
    np.testing.assert_allclose(rates.level_db, expected, atol=0.01)


@pytest.mark.parametrize(("frequency_hz", "gain_db"), [(1000, 0), (100, -17.1), (10, -37)])
def test_the_middle_ear_passes_1_khz_and_falls_20_db_a_decade(frequency_hz, gain_db):
    pressure = stages.middle_ear(Sound.tone(frequency_hz, 1, 44_100, level_db_spl=60))
    assert 20 * np.log10(pressure[3200:].std()) == pytest.approx(60 + gain_db, abs=0.1)


def test_the_bands_are_those_of_the_thesis():
    edges_hz = [CENTRES_HZ[band == BAND][[0, -1]] for band in range(3)]
    np.testing.assert_allclose(edges_hz, [[266, 844], [875, 2359], [2422, 5141]], rtol=0.025)


@pytest.mark.parametrize(
    ("gain_db", "expected_db"),
    [
        (40, [40, 40, 30.9, 20.9, 11, 2.2]),
        (30, [30, 30, 25.9, 15.9, 6.1, 0.4]),
        (20, [20, 20, 20, 11, 2.2, 0]),
    ],
)
def test_the_tip_is_linear_then_compresses_then_gives_way_to_the_tail(gain_db, expected_db):
    gains_db = [
        tone_gain_db(CENTRES_HZ[NEAR_3641_HZ], level, "mbpnl", gain_db) for level in range(20, 121, 20)
    ]
    np.testing.assert_allclose(gains_db, expected_db, atol=0.5)


def test_only_the_nonlinear_bank_broadens_with_level():
    def width_erb(bank, level_db):
        frequencies_hz = np.arange(1500, 6500, 50)
        power = 10 ** (np.array([tone_gain_db(hz, level_db, bank, 40) for hz in frequencies_hz]) / 10)
        return 50 * power.sum() / power.max() / erb_width_hz(CENTRES_HZ[NEAR_3641_HZ])

    assert [width_erb("gammatone", 20), width_erb("gammatone", 100)] == pytest.approx([1, 1], abs=0.03)
    assert width_erb("mbpnl", 20) == pytest.approx(1.05, abs=0.05)
    assert width_erb("mbpnl", 120) == pytest.approx(1.88, abs=0.05)


@settings(max_examples=15)
@given(st.floats(30, 75), st.tuples(*[st.floats(2, 10)] * 3))
def test_the_closed_loop_holds_the_noise_where_it_is_told(noise_db_spl, above_db):
    sound = word_in_noise(noise_db_spl)
    gain_db = Cochlea(noise_above_floor_db=above_db).hear(sound).gain_db
    output = stages.hair_cells(
        stages.basilar_membrane(stages.middle_ear(sound), bank="mbpnl", gain_db=gain_db)
    )
    excess_db = (
        10 * np.log10(np.square(output[:9600], dtype=float).mean(axis=0)) - 65 - np.array(above_db)[BAND]
    )
    # In loud noise the tail alone can be too much, and then the gain is at its least.
    assert ((np.abs(excess_db) < 0.06) | ((gain_db == -20) & (excess_db > 0))).all()


def test_the_closed_loop_and_normalising_undo_a_change_of_level():
    def change_db(**options):
        soft, loud = (
            Cochlea(stretch=False, **options).hear(word_in_noise(level)).level_db for level in (50, 60)
        )
        return np.abs(loud - soft).mean()

    assert change_db(kind="cochlea-open") > 3
    assert change_db(kind="cochlea-closed") < 0.2
    assert change_db(kind="gammatone", normalise=True) < 0.001


def test_a_part_is_heard_as_within_the_whole():
    cochlea, sound = Cochlea(stretch=False), word_in_noise()
    whole, part = cochlea.hear(sound), cochlea.hear(sound, start_s=0.3, stop_s=0.611)
    np.testing.assert_allclose(part.level_db, whole.level_db[30:61], atol=0.01)
    np.testing.assert_allclose(part.times_s, whole.times_s[30:61])


def test_stretching_fills_the_window_and_leaves_silence_at_the_floor():
    level_db = Cochlea().hear(word_in_noise()).level_db
    assert [level_db.min(), level_db.max()] == pytest.approx([65, 130], abs=0.001)
    np.testing.assert_allclose(Cochlea().hear(Sound.silence(0.4, 8000)).level_db, 65)


def test_any_rate_and_two_ears_are_heard_alike():
    sound, cochlea = word_in_noise(), Cochlea(stretch=False)
    both = Sound(np.column_stack([sound.resampled(48_000).samples] * 2), 48_000)
    np.testing.assert_allclose(cochlea.hear(both).level_db, cochlea.hear(sound).level_db, atol=0.05)


@pytest.mark.parametrize(
    ("kind", "samples", "message"),
    [
        ("cochlea-closed", np.zeros(3000), "0.3 s of noise"),
        ("cochlea-open", np.zeros(100), "more than 10 ms"),
        ("cochlea-open", np.zeros(0), "has nothing"),
        ("cochlea-open", np.full(1000, np.nan), "numbers"),
        ("gammatone", np.full(1000, 32767.0), "peak 1"),
    ],
)
def test_what_cannot_be_heard_is_refused(kind, samples, message):
    with pytest.raises(EarbenchError, match=message):
        Cochlea(kind=kind).hear(Sound(samples, RATE_HZ))


@given(st.integers(0, 1000))
def test_mean_squares_are_what_they_say(seed):
    rng = np.random.default_rng(seed)
    heard, templates = rng.uniform(65, 130, (3, 4, 5)), rng.uniform(65, 130, (2, 6, 4, 5))
    expected = np.square(heard[:, None, None] - templates).mean(axis=(-2, -1))
    np.testing.assert_allclose(mean_squares(heard, templates), expected)


def test_the_least_and_the_mean_distance_can_disagree():
    heard, rng = np.zeros((1, 1)), np.random.default_rng(0)
    templates = np.reshape([1.0, 9.0, 3.0, 3.0], (2, 2, 1, 1))
    assert Mimic(combine="least").choose(heard, templates, rng) == 0
    assert Mimic(combine="mean").choose(heard, templates, rng) == 1


def test_a_tie_goes_either_way():
    rng = np.random.default_rng(0)
    assert 70 < sum(Mimic().choose(np.zeros((1, 1)), np.ones((2, 1, 1, 1)), rng) for _ in range(200)) < 130


def test_settings_survive_being_written_as_text():
    mimic = Mimic(
        kind="gammatone", templates=((60, 10), (70, -5)), stretch=False, noise_above_floor_db=(2, 6, 2.5)
    )
    assert Mimic.of_settings("gammatone", mimic.setting_texts()) == mimic


@pytest.mark.parametrize(
    ("given_settings", "message"),
    [
        ({"strech": "no"}, "no setting 'strech'"),
        ({"templates": "60"}, "looks like 60/10"),
        ({"noise_above_floor_db": "10,6"}, "looks like 10,6,6"),
        ({"floor_db": "140"}, "below ceiling_db"),
        ({"internal_noise_db": "nan"}, "internal_noise_db cannot be"),
    ],
)
def test_a_bad_setting_is_named(given_settings, message):
    with pytest.raises(EarbenchError, match=message):
        Mimic.of_settings("cochlea-closed", given_settings)
