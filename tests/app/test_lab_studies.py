import io
import multiprocessing
import os
import threading
import tomllib
from html.parser import HTMLParser

import psutil
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from werkzeug.datastructures import MultiDict

from app.lab.aside import aside
from app.lab.form.changes import reshaped, submitted
from app.lab.form.layout import StudyForm
from app.paradigms import paradigm_names
from app.studies.reading import parse_study, preset_names, study_source
from auditory.errors import EarbenchError
from auditory.sound import Sound
from tests.app.console import Console, exchange, sound_of
from tests.app.harness import Participant

STUDY = """# Why we run this.
[[blocks]]
paradigm = "drt"
trials_per_cell = 2  # enough for a pilot
settings = { noise_db_spl = 60 }

[[blocks]]
paradigm = "cvcv"  # second
trials_per_cell = 1
"""
EDIT = "studies/study/edit"


class EditorForm(HTMLParser):
    """What a browser would send from the editor if nothing were touched."""

    def __init__(self, html):
        super().__init__()
        self.sent, self.name, self.in_text = MultiDict(), None, False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "input" and (own.get("type") != "checkbox" or "checked" in own):
            self.sent.add(own["name"], own.get("value", "").replace("\n", "\r\n"))
        elif tag in ("select", "textarea"):
            self.name, self.in_text = own["name"], tag == "textarea"
        elif tag == "option" and ("selected" in own or self.name not in self.sent):
            self.sent[self.name] = own["value"]

    def handle_endtag(self, tag):
        self.in_text = False

    def handle_data(self, data):
        if self.in_text:
            self.sent[self.name] = data.replace("\n", "\r\n")


def changed(source, changes):
    return submitted(source, MultiDict(changes))


def form_of(console):
    sent = EditorForm(console.get(f"/lab/{EDIT}").text).sent
    return {name: values for name, values in sent.lists() if name != "csrf_token"}


def test_the_form_of_every_preset_changes_nothing_by_itself(lab):
    console = Console(lab)
    lab.add(STUDY)
    for preset in preset_names():
        source = study_source(preset)[0]
        page = console.post(f"{EDIT}/reshape", source=source, as_text="", based_on="", action="form")
        sent = EditorForm(page.text).sent
        assert len(sent) > 70
        assert submitted(source, sent) == source, preset


@pytest.mark.parametrize("kind", ["consent", "questions", *paradigm_names()])
def test_any_block_can_be_added_twice_and_is_valid(kind):
    source = STUDY
    for _ in range(2):
        source = reshaped(source, "add", MultiDict({"new_block": kind}))
    assert len(parse_study(source).blocks) == 4


def test_changes_keep_comments_and_types():
    changes = {
        "blocks.0.settings.snr_db": "-7.5",
        "blocks.0.trials_per_cell": "3",
        "blocks.0.settings.paced": "",
    }
    source = changed(STUDY, changes | {"text.continue": 'Weiter "妈"', "completion_code": "007"})
    study = parse_study(source)
    assert (study.tasks[0].settings["snr_db"], study.tasks[0].settings["paced"]) == (-7.5, False)
    assert (study.text["continue"], study.completion_code) == ('Weiter "妈"', "007")
    assert "trials_per_cell = 3  # enough for a pilot" in source
    assert source.startswith("# Why we run this.")
    moved = reshaped(source, "up 1", MultiDict())
    assert moved.index('"cvcv"  # second') < moved.index("# enough for a pilot")


@pytest.mark.parametrize(
    "source",
    [
        'blocks = [{ paradigm = "drt", settings = { snr_db = 1 } }]',
        'text.start = "Los"\ntitle = "T"\ntext.stop = "Halt"\n[[blocks]]\nparadigm = "drt"\nsettings.snr_db = 1',
        '[[blocks]]\nparadigm = "drt"\n[text]\nstart = "Los"\n[blocks.settings]\nsnr_db = 1',
    ],
)
def test_any_layout_of_the_file_can_be_changed(source):
    source = changed(source, {"blocks.0.settings.lead_s": "1", "text.play": "Ab", "seed": "4"})
    study = parse_study(reshaped(source, "add", MultiDict({"new_block": "questions"})))
    assert (study.seed, study.text["play"], len(study.blocks)) == (4, "Ab", 2)
    assert (study.tasks[0].settings["snr_db"], study.tasks[0].settings["lead_s"]) == (1, 1)


def test_a_setting_goes_from_fixed_to_factor_to_groups_to_staircase():
    source = changed(STUDY, {"blocks.0.mode.snr_db": "within"})
    source = changed(source, {"blocks.0.within.snr_db": "0; −5, 2.5", "blocks.0.grouped_by": "snr_db"})
    assert parse_study(source).tasks[0].within == {"snr_db": [0, -5, 2.5]}
    source = changed(source, {"blocks.0.mode.snr_db": "between"})
    assert parse_study(source).between == {"snr_db": [0, -5, 2.5]}
    source = changed(source, {"blocks.0.mode.snr_db": "track"})
    source = changed(
        source, {f"blocks.0.track.{k}": v for k, v in {"easiest": "9", "hardest": "-9", "steps": "2"}.items()}
    )
    drt, cvcv = parse_study(source).tasks
    assert (drt.track.start, drt.track.steps, cvcv.settings["snr_db"]) == (0, [2], 0)
    assert (
        parse_study(changed(source, {"blocks.0.track.rule": "quest_plus"})).tasks[0].track.rule
        == "quest_plus"
    )


@pytest.mark.parametrize(("typed", "levels"), [("0,5,10", [0, 5, 10]), ("2, 5,", [2, 5]), ("2,5", ["2,5"])])
def test_a_decimal_comma_never_becomes_two_levels(typed, levels):
    source = changed(changed(STUDY, {"blocks.0.mode.snr_db": "within"}), {"blocks.0.within.snr_db": typed})
    assert tomllib.loads(source)["blocks"][0]["within"]["snr_db"] == levels


def test_a_processor_is_added_and_its_settings_can_vary():
    source = reshaped(STUDY, "process", MultiDict({"new_processor": "coarse"}))
    source = changed(source, {"processors.coarse.channels": "4", "blocks.0.settings.processing": "coarse"})
    source = changed(source, {"blocks.0.mode.processing_channels": "within"})
    assert parse_study(source).tasks[0].within == {"processing_channels": [4]}
    study = parse_study(changed(source, {"processors.coarse.kind": "binary_mask"}))
    assert (study.processors["coarse"].kind, study.tasks[0].within) == ("binary_mask", {})


@given(st.sampled_from(preset_names()), st.data())
def test_whatever_is_typed_the_draft_can_be_shown_again(preset, data):
    source = study_source(preset)[0]
    for _ in range(3):
        form = StudyForm(tomllib.loads(source))
        settings = [setting for block in form.blocks for setting in block.settings]
        setting, control = data.draw(st.sampled_from(settings)), data.draw(st.sampled_from(form.controls))
        typed = data.draw(
            st.sampled_from(["", "3", "-2.5", "1, 2", "nan", "x", '"', "a\nb", *control.options])
        )
        source = changed(
            source, {control.name: typed, setting.mode_name: data.draw(st.sampled_from(setting.modes))}
        )
    assert all(isinstance(control.shown, list) for control in StudyForm(tomllib.loads(source)).controls)
    try:
        parse_study(source)
    except EarbenchError as error:
        assert "TOML" not in str(error)


def test_saving_makes_a_version_only_once_a_listener_has_started(lab):
    console, listener = Console(lab), lab.start(STUDY)
    try_out = console.do("studies/study/try").rpartition("/")[2]
    Participant(lab, try_out, "").finish()
    console.do(EDIT, **form_of(console) | {"blocks.0.settings.snr_db": "1"})
    assert lab.export() == []
    listener.answer()
    stale = form_of(console)
    console.do(EDIT, **stale | {"blocks.0.settings.snr_db": "2"})
    assert "Saved as version 2" in console.text("studies/study")
    assert "snr_db = 1" in console.text("studies/study/version/1.toml")
    assert "Someone has saved" in console.refused(EDIT, **stale)
    assert "cannot be deleted" in console.refused("studies/study/delete")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blocks.1.settings.repeats": "99"}, "Block 2, Repeats: Input should be less"),
        ({"blocks.1.mode.snr_db": "within", "blocks.1.settings.snr_db": "2,5"}, "not '2,5'"),
        ({"blocks.0.settings.noise_db_spl": "90"}, "above the ceiling"),
        ({"blocks.0.mode.snr_db": "track"}, "Block 1, Staircase, Easiest: please fill this in"),
        ({"blocks.0.mode.snr_db": "within", "blocks.0.settings.snr_db": "40"}, "with “SNR” = 40"),
        ({"blocks.0.settings.noise_db_spl": "70"}, "comfort limit of P001"),
        ({"as_text": "", "source": f'name = "other"\n{STUDY}'}, "make a copy"),
        ({"as_text": "", "source": "[[blocks]"}, "line 1"),
    ],
)
def test_a_faulty_study_is_not_saved(lab, change, cause):
    console = Console(lab)
    lab.start(STUDY, comfort_limit_db_spl=75)
    assert cause in console.refused(EDIT, **form_of(console) | change)
    assert console.get("/lab/studies/study/version/1.toml").text == STUDY


def test_heavy_work_leaves_the_server_threads_for_the_booths(lab):
    console = Console(lab)
    lab.add(STUDY)
    pipes = [multiprocessing.Pipe() for _ in range(2)]
    waiting = [threading.Thread(target=aside, args=[exchange, far]) for _, far in pipes]
    for thread, (near, _) in zip(waiting, pipes, strict=True):
        thread.start()
        assert near.recv() != os.getpid()
    assert "busy" in console.post(EDIT, **form_of(console)).json["error"]
    for thread, (near, _) in zip(waiting, pipes, strict=True):
        near.send(None)
        thread.join()
    with pytest.raises(EarbenchError, match="cut short"):
        aside(os._exit, 1)
    console.do(EDIT, **form_of(console))


def test_more_files_than_may_be_open_are_uploaded_and_leave_nothing_behind(lab, tmp_path, monkeypatch):
    resource, console = pytest.importorskip("resource"), Console(lab)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    soundfile.write(
        wav := io.BytesIO(), Sound.tone(500, 1.4, 192_000, level_db_spl=60).samples, 192_000, format="WAV"
    )
    sounds = [(io.BytesIO(wav.getvalue()), f"{number}.wav") for number in range(40)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    aside(os.getpid)  # so that its process starts under the usual limit
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 20, limits[1]))
    try:
        console.do("recordings", name="many", sounds=sounds)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert "40 recordings stored" in console.text("recordings/many")
    assert not list(scratch.iterdir())


def test_a_new_study_never_replaces_another(lab):
    console = Console(lab)
    lab.add(STUDY)
    assert "already" in console.refused("new-study", name="Study", preset="drt")
    file = (io.BytesIO(f'\ufeffname = "study"\r\n{STUDY}'.encode()), "from-a-colleague.toml")
    assert console.do("new-study", name="their study", file=file) == "/lab/studies/their-study/edit"
    console.do("new-study", name="copy", copy="their-study")
    console.do("studies/their-study/delete")
    assert 'name = "copy"' in console.text("studies/copy/version/1.toml")
    assert console.get("/lab/studies/study/version/1.toml").text == STUDY
    assert console.get("/lab/studies/their-study").status_code == 404


def test_a_preview_keeps_to_the_studys_own_levels(lab):
    console = Console(lab)
    lab.add(study_source("drt-adaptive")[0])

    def level(snr_db):
        return sound_of(console.get(f"/lab/studies/study/hear/sound?level.snr_db={snr_db}")).fast_max_db_spl

    assert level(-30) < level(16) == level(60) < 85


def test_every_paradigm_can_be_heard_and_seen(lab):
    console = Console(lab)
    lab.add("\n".join(f'[[blocks]]\nparadigm = "{name}"' for name in paradigm_names()))
    for name in paradigm_names():
        assert f"<option selected>{name}" in console.text(f"studies/study/hear?block={name}")
        assert sound_of(console.get(f"/lab/studies/study/hear/sound?block={name}")).duration_s > 0.3
        picture = console.get(f"/lab/studies/study/hear/spectrogram?block={name}")
        assert Image.open(io.BytesIO(picture.data)).size == (1200, 320)
