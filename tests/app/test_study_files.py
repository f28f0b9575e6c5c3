import re
from collections import Counter
from itertools import pairwise

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from app.studies.describe import describe
from app.studies.plan import Deck, blocks_in_order, group_of
from app.studies.reading import load_study, parse_study, preset_names, study_source
from app.studies.schema import Study
from app.studies.survey import survey
from auditory.errors import EarbenchError
from tests.app.studies import rhymes, tracked_rhymes


def slots(study, participant="P001"):
    deck = Deck.of_first_group(study, study.tasks[0])
    return [deck.slot(participant, turn) for turn in range(deck.trial_count)]


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_is_safe_and_survives_storage(name):
    study = load_study(name)
    assert survey(study).loudest_db_spl <= 85
    assert Study.model_validate(study.model_dump(mode="json")).model_dump() == study.model_dump()


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("repetition", 80),
        ("repetition-in-noise", 120),
        ("rise-fall", 120),
        ("cvcv", 90),
        ("cvcv-implant", 120),
        ("drt", 1728),
        ("drt-excised", 576),
        ("bubbles", 3200),
    ],
)
def test_presets_have_their_papers_trials_in_equal_cells(name, trials):
    plan = slots(load_study(name))
    cells = Counter((*slot.levels.values(), slot.track) for slot in plan)
    assert len(plan) == trials
    assert len(set(cells.values())) == 1


def test_a_rhyme_condition_plays_each_word_once_with_sides_balanced():
    plan = slots(load_study("drt"))
    for start in range(0, len(plan), 192):
        run = plan[start : start + 192]
        assert len({tuple(slot.levels.values()) for slot in run}) == 1
        assert len({slot.item for slot in run}) == 192
        assert sum(slot.side for slot in run) == 96


def test_items_are_used_equally_often_and_listeners_get_their_own_order():
    study = load_study("cvcv")
    assert set(Counter(slot.item for slot in slots(study)).values()) == {5, 6}
    assert slots(study) == slots(study) != slots(study, "P002")


def test_the_last_sentence_of_eight_cannot_be_told_by_elimination():
    items = [slot.item for slot in slots(load_study("bubbles"))]
    assert sum(len(set(items[n : n + 8])) == 8 for n in range(0, len(items), 8)) < 10


def test_groups_are_balanced_after_any_number_of_listeners():
    study = load_study("cvcv")
    for count in range(4, 61):
        groups = Counter(tuple(group_of(study, seat).values()) for seat in range(count))
        assert len(groups) == 4
        assert max(groups.values()) - min(groups.values()) <= 1


@pytest.mark.parametrize(("count", "seats"), [(2, 4), (3, 12), (4, 8)])
def test_block_orders_balance_place_and_carry_over_within_each_group(count, seats):
    blocks = "".join(f'[[blocks]]\nname = "b{n}"\nparadigm = "drt"\n' for n in range(count))
    study = parse_study(
        f'block_order = "balanced"\nbetween.snr_db = [0, 5]\n[[blocks]]\nconsent = "?"\n{blocks}'
    )
    for snr_db in (0, 5):
        own = [seat for seat in range(seats) if group_of(study, seat)["snr_db"] == snr_db]
        orders = [[block.name for block in blocks_in_order(study, seat)] for seat in own]
        assert {order[0] for order in orders} == {"consent"}
        places = Counter(place for order in orders for place in enumerate(order[1:]))
        follows = Counter(pair for order in orders for pair in pairwise(order[1:]))
        assert (len(places), len(set(places.values()))) == (count**2, 1)
        assert (len(follows), len(set(follows.values()))) == (count * (count - 1), 1)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("title = 'x'\n[[blocks]\n", "line 2"),
        ("title = 'x'", "blocks: this key is needed"),
        ("[[blocks]]\nparadigm = 'dtr'", "blocks[1].paradigm: there is no paradigm 'dtr'"),
        ("[[blocks]]\npractice = 2", "blocks[1].paradigm: this key is needed"),
        (
            rhymes(block="practise = 2"),
            "blocks[1].practise: there is no such key here. Did you mean 'practice'?",
        ),
        (
            rhymes(settings="snr = 2"),
            "blocks[1].settings.snr: there is no such key here. Did you mean 'snr_db'?",
        ),
        (rhymes(settings="snr_db = 'loud'"), "blocks[1].settings.snr_db: Input should be a valid number"),
        (rhymes(settings="snr_db = nan"), "blocks[1].settings.snr_db"),
        (rhymes(settings="material = '../x'"), "there are no recordings named '../x'"),
        (rhymes(settings="processing = 'fuzzy'"), "there is no processor 'fuzzy'"),
        (rhymes(block="within.part = ['whole', 'half']"), "blocks[1].within.part: Input should be 'whole'"),
        (rhymes(block="within.snr_db = [1, 1]"), "the level of snr_db 1 is given twice"),
        (
            rhymes(block="within.snr_db = [1, 2]", settings="snr_db = 3"),
            "the setting 'snr_db' is given twice",
        ),
        (rhymes(block="grouped_by = ['part']"), "blocks[1].grouped_by: 'part' is not known"),
        (rhymes(block="text.questoin = '?'"), "blocks[1].text: 'questoin' is not known here. Did you mean"),
        (rhymes(top="text.contine = 'Weiter'"), "Did you mean 'continue'?"),
        (rhymes(top="between.repeats = [1, 2]"), "between: 'repeats' is not known"),
        (rhymes() + rhymes(), "the name 'drt' is given twice"),
        (tracked_rhymes().replace('"snr_db"', '"part"'), "blocks[1].track: 'part' is not known"),
        (tracked_rhymes(track="per = ['featur']"), "Did you mean 'feature'?"),
        (tracked_rhymes().replace("-40", "-400"), "blocks[1].track.snr_db: Input should be greater"),
        (tracked_rhymes().replace('rule = "transformed"', ""), "blocks[1].track: it needs the key 'rule'"),
        (
            tracked_rhymes(block="within.processing = ['vocoded', 'intact']")
            .replace('"snr_db"', '"processing_channels"')
            .replace("start = 0", "start = 8")
            .replace("-40", "1"),
            "blocks[1].track.channels: there is no such key",
        ),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 600_000, "at most 500,000 characters"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_fault_is_named_by_line_or_key(toml, message):
    with pytest.raises(EarbenchError, match=re.escape(message)):
        parse_study(toml)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (rhymes(settings="noise_db_spl = 86"), "above the ceiling of 85"),
        (rhymes(block="within.snr_db = [0, 30]"), "with snr_db = 30"),
        (rhymes(top="between.snr_db = [0, 30]"), "with snr_db = 30"),
        (rhymes(block="practice_settings.snr_db = 30"), "above the ceiling"),
        (tracked_rhymes().replace("easiest = 15", "easiest = 30"), "with snr_db = 30"),
        (rhymes(top="ceiling_db_spl = 60"), "above the ceiling of 60"),
        (rhymes(top="ceiling_db_spl = 100", settings="snr_db = 30"), "would clip"),
        (rhymes(100_000, block="within.snr_db = [0, 1]"), "the limit is 100,000"),
        ("[[blocks]]\nparadigm = 'cvcv'\nsettings = {repeats = 20, gap_s = 5}", "the limit is 120 s"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_study_that_could_be_too_loud_or_too_long_is_refused_when_added(lab, toml, message):
    with pytest.raises(EarbenchError, match=message):
        lab.add(toml)


@pytest.mark.parametrize(
    ("tuning", "stated"),
    [
        ({"settings": "processing = 'vocoded'\nprocessing_channels = 4"}, "channels = 4,"),
        ({"settings": "processing = 'vocoded'", "block": "within.processing_channels = [2, 6]"}, "= 2 or 6,"),
    ],
)
def test_the_method_states_the_processors_settings_as_the_block_has_them(tuning, stated):
    assert stated in describe(parse_study(rhymes(**tuning)))["methods"]["drt"]


def test_a_file_from_windows_reads_the_same(tmp_path):
    path = tmp_path / "my study.toml"
    path.write_bytes(rhymes(top='title = "Hörtest 妈"').replace("\n", "\r\n").encode("utf-8-sig"))
    assert (load_study(str(path)).name, load_study(str(path)).title) == ("my-study", "Hörtest 妈")
    path.write_bytes(rhymes(top='title = "Hörtest"').encode("cp1252"))
    with pytest.raises(EarbenchError, match="not UTF-8"):
        load_study(str(path))


def _places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from _places(value)


_VALUES = st.recursive(
    st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.integers(-3, 12)
    | st.floats()
    | st.text("ab_ 1", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["snr_db", "kind", "x"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=400)
@given(st.sampled_from(preset_names()), st.data())
def test_a_damaged_study_is_read_or_refused_and_never_crashes(name, data):
    table = tomlkit.loads(study_source(name)[0]).unwrap()
    places = list(_places(table))
    node, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.integers(0, 5)):
        node[key] = data.draw(_VALUES)
    else:
        del node[key]
    try:
        assert parse_study(tomlkit.dumps(table)).blocks
    except EarbenchError as error:
        assert re.match(r"[\w\[\].]+", str(error))
