"""Each page's commands and Python run from top to bottom, on the files that its reader would have."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from analysis.mixed import installation
from app.rehearsal.power import sizes
from app.studies import reading
from auditory.corpus import bundled
from tests.app.harness import earbench
from tests.app.manual import PAGES, ROOT, blocks, commands, fenced
from tests.app.studies import rhymes

#: Options that cut minutes of work to seconds. They come last, so they overrule the page's.
SHORTENED = {
    "mimic": "--search none --runs 1 --study drt-excised",
    "kernels learn": "--steps 3 --count 4",
    "kernels evaluate": "--speech recordings --snr 0",
    "model autoencoder": "--iterations 1 --seeds 1 --speech cvcv",
    "model enhancer train": "--iterations 1 --seeds 1 --speech cvcv --variant general",
    "simulate": "--workers 1",
}
SHORT_PRESETS = {
    "bubbles": ("average_last = 60\nmax_trials = 400", "average_last = 2\nmax_trials = 2"),
    "drt": ("practice = 6", "trials_per_cell = 4"),
    "drt-excised": ("practice = 6", "trials_per_cell = 24"),
}
#: An example with one of these needs a service or a large download, and is tried where that is at hand.
ELSEWHERE = {
    "serve": "test_proxy.py and test_commands.py",
    "move": "test_backup.py",
    "--scheduler": "test_power.py",
    "install": ".ci/run",
    "wav2vec.py:listen": "test_machine_listeners.py, with a listener that needs no download",
    "transformers": "the same",
    "Paradigm):": "test_docs.py",
}
NEEDS = {"networks.md": "torch", "findings.md": "torch", "voice.md": "onnxruntime"}
RESULTS = {
    "README.md": "report/report.html",
    "commands.md": "report/report.html",
    "data-out.md": "my-study.zip",
    "hebbian.md": "hebbian/report.html",
    "server.md": "lab.zip",
}


def simulated(path, study, listeners=2):
    earbench("simulate", study, "-o", path, "--listeners", listeners)


def write_sound(path, sound):
    Path(path).parent.mkdir(exist_ok=True)
    soundfile.write(path, sound.samples, sound.rate_hz)


def finished_study(lab, name):
    lab.add(rhymes(8), name)
    lab.enrol(name, "AB12").finish()


def heard_study(lab):
    lab.add(rhymes(8), "pilot")
    listener = lab.enrol("pilot", "AB12")
    while "audio" in (step := listener.to_trial()):
        listener.client.get(step["audio"])
        listener.answer()


def analysts_tables(lab):
    finished_study(lab, "my-study")
    for study, listeners in {"drt": 1, "bubbles": 1, "repetition": 3}.items():
        simulated(f"{study}.csv", study, listeners)
    simulated("people.csv", "rise-fall")
    simulated("recogniser.csv", "repetition")
    rng = np.random.default_rng(0)
    columns = {"subject": "abc", "group": "AB", "stimulus": ["old", "new"], "confidence": range(1, 7)}
    pd.DataFrame({name: rng.choice(list(kinds), 200) for name, kinds in columns.items()}).to_csv("other.csv")


def word_trials(_):
    simulated("trials.csv", "cvcv", 8)
    simulated("few.csv", "rise-fall", 2)
    earbench("analyze", "few.csv", "-o", "report")


def pilot(_):
    Path("my-study.toml").write_text(earbench("study", "show", "cvcv"), encoding="utf-8")
    simulated("pilot.csv", "cvcv", 12)


def recorded_pairs(_):
    for word in ("veal", "feel"):
        write_sound(f"takes/{word}.wav", bundled("rhyme")[word].sound)
    shutil.make_archive("takes", "zip", "takes")
    pd.DataFrame({"feature": ["voicing"], "present": ["veal"], "absent": ["feel"]}).to_excel(
        "pairs.xlsx", index=False
    )


def sounds(_):
    for path in ("noisy.wav", "speech-in-noise.wav", "recordings/talk.wav"):
        write_sound(path, bundled("sentences")["sentence-001"].sound)
    shutil.copytree(ROOT / "auditory/speech/sentences", "auditory/speech/sentences")


def rhyme_listeners(lab):
    sounds(lab)
    simulated("people.csv", "drt-excised", 3)


READER_HAS = {
    "README.md": lambda lab: finished_study(lab, "tour"),
    "analysis.md": analysts_tables,
    "commands.md": heard_study,
    "data-out.md": lambda lab: finished_study(lab, "my-study"),
    "findings.md": sounds,
    "kernels.md": sounds,
    "machine-listeners.md": rhyme_listeners,
    "mixed-models.md": word_trials,
    "networks.md": sounds,
    "recordings.md": recorded_pairs,
    "rehearsal.md": pilot,
    "server.md": lambda lab: finished_study(lab, "my-study"),
    "sounds.md": sounds,
    "voice.md": lambda _: Path("words.csv").write_text(blocks(ROOT / "docs/voice.md", "csv")[0]),
}


def examples(path):
    """Python as text, and commands as lists of arguments."""
    found = [one for kind, text in fenced(path) for one in ([text] if kind == "python" else commands(text))]
    return [one for one in found if not any(mark in one for mark in ELSEWHERE)]


def shorten(monkeypatch):
    presets = Path(shutil.copytree(reading.PRESETS, "presets")).resolve()
    for name, (long, short) in SHORT_PRESETS.items():
        preset = presets / f"{name}.toml"
        preset.write_text(preset.read_text(encoding="utf-8").replace(long, short), encoding="utf-8")
    monkeypatch.setattr(reading, "PRESETS", presets)
    monkeypatch.setattr(sizes, "USUAL_REHEARSALS", 1)


def run(words):
    if "lme4" in words and not installation.is_installed() and not os.environ.get("CI"):
        return
    if ">" in words:
        Path(words[-1]).write_text(earbench(*words[:-2]), encoding="utf-8")
        return
    more = next((options for start, options in SHORTENED.items() if " ".join(words).startswith(start)), "")
    printed = earbench(*words, *more.split())
    if "-o" not in words:
        assert printed
    elif (written := Path(words[words.index("-o") + 1])).is_dir():
        assert any(written.iterdir())
    else:
        assert written.stat().st_size


@pytest.mark.parametrize("path", list(filter(examples, PAGES)), ids=lambda path: path.name)
def test_the_examples_run(lab, path, tmp_path, monkeypatch):
    if path.name in NEEDS:
        pytest.importorskip(NEEDS[path.name])
    monkeypatch.chdir(tmp_path)
    if path.name in READER_HAS:
        READER_HAS[path.name](lab)
    shorten(monkeypatch)
    names = {}
    for example in examples(path):
        if isinstance(example, str):
            exec(example, names)
        else:
            run(example)
    if path.name in RESULTS:
        assert Path(RESULTS[path.name]).stat().st_size > 1000
