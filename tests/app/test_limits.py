"""Past each stated limit, a command refuses at once: here within 1 GB of memory and 30 s of CPU."""

import resource
import struct
import subprocess
import sys
import zipfile

import pytest

from tests.app.studies import rhymes

GB = 1024**3


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (GB, GB))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def hollow_wav(path, size):
    """A 16-bit mono WAV at 8 kHz that takes no room on the disk."""
    with path.open("wb") as file:
        file.write(
            struct.pack(
                "<4sI8sIHHIIHH4sI",
                b"RIFF",
                36 + size,
                b"WAVEfmt ",
                16,
                1,
                1,
                8000,
                16000,
                2,
                16,
                b"data",
                size,
            )
        )
        file.truncate(44 + size)
    return path


def large_upload(folder):
    return ["recordings", "add", "set", hollow_wav(folder / "word.wav", GB + 2)]


def large_archive(folder):
    with zipfile.ZipFile(folder / "words.zip", "w") as archive:
        archive.writestr("word.wav", b"")
        archive.getinfo("word.wav").file_size = 3 * GB
    return ["recordings", "add", "set", folder / "words.zip"]


def long_recording(folder):
    return ["recordings", "add", "set", hollow_wav(folder / "word.wav", 16000 * 301)]


def long_sound(folder):
    return ["kernels", "encode", hollow_wav(folder / "long.wav", GB), "-o", folder]


def many_trials(folder):
    (folder / "long.toml").write_text(rhymes(100_000, block=f"within.snr_db = {list(range(-50, 0))}"))
    return ["study", "add", folder / "long.toml"]


def many_simulated_trials(folder):
    return ["simulate", many_trials(folder)[-1], "-o", folder / "trials.csv"]


def many_conditions(folder):
    levels = list(range(1, 51))
    (folder / "wide.toml").write_text(
        rhymes(block=f"within = {{snr_db = {levels}, noise_db_spl = {levels}}}")
    )
    return ["study", "add", folder / "wide.toml"]


def large_formula(folder):
    names = [f"x{number}" for number in range(40)]
    (folder / "table.csv").write_text(f"y,{','.join(names)}\n" + "1,0" + ",1" * 39 + "\n")
    return ["fit", folder / "table.csv", f"y ~ {' * '.join(names)}"]


@pytest.mark.parametrize(
    ("prepare", "limit"),
    [
        (large_upload, "1,024 MB"),
        (large_archive, "2,048 MB"),
        (long_recording, "300 s"),
        (long_sound, "350,000,000"),
        (many_trials, "100,000"),
        (many_simulated_trials, "100,000"),
        (many_conditions, "2000"),
        (large_formula, "255"),
    ],
)
def test_a_refusal_names_its_limit(prepare, limit, tmp_path):
    command = [sys.executable, "-m", "app.cli", *prepare(tmp_path)]
    done = subprocess.run(command, preexec_fn=capped, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert limit in done.stderr
    assert "Traceback" not in done.stderr
