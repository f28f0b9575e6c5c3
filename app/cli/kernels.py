"""`earbench kernels`: sparse coding with auditory kernels."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.cli._options import folder_option, scheduler_option
from app.cli._progress import with_progress
from app.cli._sounds import Batch, distinct_names
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from auditory.sound import Sound

_SOURCE = click.Path(exists=True, path_type=Path)
_ABOVE_ZERO = click.FloatRange(0, math.inf, min_open=True, max_open=True)
_dictionary_option = click.option(
    "--dictionary", default="learned", show_default=True, help="learned, gammatone, or a file from `learn`."
)
_seed_option = click.option("--seed", default=0, show_default=True, type=click.IntRange(0))


@click.group()
def command() -> None:
    """Code sounds with auditory kernels, and learn kernels."""


@command.command()
@click.argument("sounds", nargs=-1, required=True, type=click.Path(path_type=Path))
@folder_option
@_dictionary_option
@click.option(
    "--threshold",
    type=_ABOVE_ZERO,
    help="Stop at atoms weaker than this, for a sound at RMS 0.1.  [default: 0.1, or none with a budget]",
)
@click.option("--kernels-per-s", type=click.FloatRange(0, 16_000, min_open=True), help="Stop at this budget.")
def encode(
    sounds: tuple[Path, ...],
    output: Path,
    dictionary: str,
    threshold: float | None,
    kernels_per_s: float | None,
) -> None:
    """Code sound files, or folders of them, as atoms: one NAME.npz each."""
    from auditory.files import read_mono, sound_files
    from auditory.kernels import coding, pursuit
    from auditory.kernels.dictionary import load_dictionary

    kernels = load_dictionary(dictionary)
    least = threshold or (0 if kernels_per_s else pursuit.THRESHOLD)

    def coded(file: Path) -> tuple[coding.Spikes, pursuit.Code]:
        spikes, code = coding.encode(read_mono(file), kernels, threshold=least, kernels_per_s=kernels_per_s)
        if not len(code):
            raise EarbenchError(f"{file.name} is too short for the kernels, or the threshold is too high.")
        return spikes, code

    names, batch = distinct_names(sound_files(sounds)), Batch()
    for file, (spikes, code) in batch.load(names, coded, "Coding"):
        spikes.save(path := output / f"{names[file]}.npz")
        click.echo(
            f"{path}: {len(code):,} atoms, {spikes.kernels_per_s:.0f} a second, SRR {code.srr_db():.1f} dB"
        )
    batch.finish()


@command.command()
@click.argument("codes", nargs=-1, required=True, type=click.Path(path_type=Path))
@folder_option
def reconstruct(codes: tuple[Path, ...], output: Path) -> None:
    """Make sounds from the files of `encode`, or folders of them: one NAME.reconstructed.wav each."""
    from auditory.files import write_float_wav
    from auditory.kernels.coding import Spikes

    files = [file for path in codes for file in (sorted(path.glob("*.npz")) if path.is_dir() else [path])]
    names, batch = distinct_names(dict.fromkeys(files)), Batch()
    for file, spikes in batch.load(names, Spikes.load, "Reconstructing"):
        write_float_wav(path := output / f"{names[file]}.reconstructed.wav", spikes.sound())
        click.echo(path)
    batch.finish()


@command.command()
@click.argument("sounds", nargs=-1, type=_SOURCE)
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="File to write."
)
@click.option("--count", default=32, show_default=True, type=click.IntRange(1, 256), help="Kernels to learn.")
@click.option("--steps", default=1000, show_default=True, type=click.IntRange(1), help="Each codes 3 s.")
@_seed_option
def learn(sounds: tuple[Path, ...], output: Path, count: int, steps: int, seed: int) -> None:
    """Learn a dictionary from sound files or folders, by default from 40 bundled sentences."""
    import numpy as np

    from auditory.kernels import learning
    from auditory.kernels.dictionary import save_dictionary

    if output.exists() and output.suffix != ".npz":
        raise EarbenchError(f"{output} exists and is not a dictionary. Choose a name that ends in .npz.")
    output.parent.mkdir(parents=True, exist_ok=True)
    batch = Batch()
    if sounds:
        heard = (sound for _, sound in batch.sounds(sounds))
    else:
        heard = (utterance.sound for utterance in learning.bundled_split()[0].values())
    progress = partial(with_progress, description="Learning")
    kernels = learning.learn(heard, np.random.default_rng(seed), count=count, steps=steps, progress=progress)
    save_dictionary(kernels, output)
    click.echo(output)
    batch.finish()


@command.command()
@folder_option
@click.option(
    "--speech", multiple=True, type=_SOURCE, help="Files or folders.  [default: 20 bundled sentences]"
)
@click.option(
    "--noise", multiple=True, type=_SOURCE, help="Each file is one noise.  [default: four stand-ins]"
)
@click.option(
    "--snr",
    "snrs_db",
    multiple=True,
    default=(-5, 0, 5, 10),
    show_default=True,
    type=click.FloatRange(-20, 60),
    help="In dB. Repeat the option for each.",
)
@click.option(
    "--measure",
    "measures",
    multiple=True,
    type=click.Choice(["stoi", "pesq", "visqol"], case_sensitive=False),
    help="Repeat the option for each.  [default: stoi, and pesq if it is installed]",
)
@_dictionary_option
@_seed_option
@scheduler_option
def evaluate(
    output: Path,
    speech: tuple[Path, ...],
    noise: tuple[Path, ...],
    snrs_db: tuple[float, ...],
    measures: tuple[str, ...],
    dictionary: str,
    seed: int,
    scheduler: str | None,
) -> None:
    """Run Karslioglu's study of speech in noise, and write a report with its tables."""
    from analysis.kernels.report import write_report
    from analysis.kernels.study import Study
    from auditory.files import read_mono, sound_files
    from auditory.kernels.dictionary import RATE_HZ, load_dictionary

    batch = Batch()

    def read(file: Path) -> "Sound":
        sound = read_mono(file)
        if sound.duration_s < 0.1:
            raise EarbenchError(f"{file.name} is shorter than 0.1 s.")
        return sound.resampled(RATE_HZ)

    def named(paths: tuple[Path, ...]) -> "dict[str, Sound] | None":
        if not paths:
            return None
        sounds = dict(batch.load(sound_files(paths), read, "Reading"))
        return {name: sounds[file] for file, name in distinct_names(sounds).items()}

    kernels = load_dictionary(dictionary)
    study = Study(
        kernels, speech=named(speech), noises=named(noise), snrs_db=snrs_db, measures=measures, seed=seed
    )
    output.mkdir(parents=True, exist_ok=True)
    results = list(with_progress(study.run(scheduler=scheduler), "Coding", total=len(study.speech)))
    click.echo(write_report(study, results, output, dictionary=Path(dictionary).name, skipped=batch.skipped))
    batch.finish()
