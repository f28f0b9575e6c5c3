"""`earbench model autoencoder` and `earbench model enhancer`: the LSTM networks."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli._options import folder_option
from app.cli._progress import with_progress
from app.cli._sounds import Batch, distinct_names

if TYPE_CHECKING:
    from auditory.networks.experiments import Result, Variant
    from auditory.sound import Sound


def _training_options(function: Callable[..., None]) -> Callable[..., None]:
    options = [
        folder_option,
        click.option(
            "--iterations", default=600, show_default=True, type=click.IntRange(1, 1_000_000), help="A stage."
        ),
        click.option(
            "--seeds", default=3, show_default=True, type=click.IntRange(1, 100), help="Runs of each."
        ),
        click.option(
            "--speech",
            multiple=True,
            help="Sound files or folders, or rhyme, cvcv or sentences.  [default: the thesis's 1,225 words]",
        ),
        click.option(
            "--noise",
            default="talker",
            show_default=True,
            type=click.Choice(["talker", "babble", "speech-shaped"]),
            help="What the speech is mixed with.",
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@click.command()
@_training_options
def autoencoder(output: Path, iterations: int, **options: Any) -> None:
    """Run experiment 4-1: does a context of repeats help to reconstruct a mixture?

    Run the same command again to go on after an interruption.
    """
    _start_torch()
    from analysis.networks.lstm import report_autoencoder, summarise
    from auditory.networks.experiments import autoencoder_variants

    batch = Batch()
    results, design = _run(autoencoder_variants(iterations), output, batch, **options)
    click.echo(summarise(results).to_string(index=False, float_format="{:.3f}".format))
    click.echo(report_autoencoder(results, design, output))
    batch.finish()


@click.group()
def enhancer() -> None:
    """Train LSTM speech enhancers, and clean sounds with them."""


@enhancer.command()
@_training_options
@click.option(
    "--variant",
    "names",
    multiple=True,
    type=click.Choice(["no-context", "single", "multiple", "supervised", "mask", "general"]),
    help="Repeat the option for each.  [default: all]",
)
def train(output: Path, iterations: int, names: tuple[str, ...], **options: Any) -> None:
    """Run experiment 4-2, and save a network for any speech as enhancer.safetensors.

    Run the same command again to go on after an interruption.
    """
    _start_torch()
    from analysis.networks.lstm import for_use, report_enhancer, summarise
    from auditory.networks.experiments import enhancer_variants, model_path

    batch = Batch()
    variants = [variant for variant in enhancer_variants(iterations) if variant.name in names or not names]
    results, design = _run(variants, output, batch, **options)
    click.echo(summarise(results).to_string(index=False, float_format="{:.3f}".format))
    click.echo(shutil.copyfile(model_path(output, for_use(results), 1), output / "enhancer.safetensors"))
    click.echo(report_enhancer(results, design, output))
    batch.finish()


@enhancer.command()
@click.argument("model", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("sounds", nargs=-1, required=True, type=click.Path(path_type=Path))
@folder_option
def clean(model: Path, sounds: tuple[Path, ...], output: Path) -> None:
    """Clean sound files, or folders of them, with MODEL: one NAME.enhanced.wav each."""
    from auditory.files import read_mono, sound_files, write_float_wav
    from auditory.networks.enhancer import enhance, load_enhancer

    _start_torch()
    load_enhancer(model)
    names, batch = distinct_names(sound_files(sounds)), Batch()
    for file, sound in batch.load(names, lambda file: enhance(read_mono(file), model), "Cleaning"):
        write_float_wav(path := output / f"{names[file]}.enhanced.wav", sound)
        click.echo(path)
    batch.finish()


def _start_torch() -> None:
    from auditory.networks.enhancer import require_networks

    require_networks()
    import torch

    # Threads gain little on so small a network, and would change its sums. Tiny gradients would slow it.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # That is a mode of the processor, which would change the arithmetic of whatever runs next in this process.
    click.get_current_context().call_on_close(lambda: torch.set_flush_denormal(False))


def _run(
    variants: "list[Variant]", output: Path, batch: Batch, *, seeds: int, speech: tuple[str, ...], noise: str
) -> "tuple[list[Result], str]":
    """The results, and a sentence on how they were got."""
    from auditory.networks.experiments import run
    from auditory.networks.mixtures import to_clips

    targets = to_clips(_speech(speech, batch) if speech else _thesis_words())
    total = seeds * sum(variant.iterations for variant in variants)
    ticks = iter(with_progress(range(total), "Training"))
    results = run(variants, targets, output, noise=noise, seeds=seeds, tick=lambda: next(ticks))
    next(ticks, None)  # ends the progress bar
    return results, (
        f"{len(targets):,} half-second clips of speech, mixed at 0 dB (noise: {noise}). "
        f"{variants[0].stages[0].iterations:,} iterations a stage. Seeds: {seeds}."
    )


def _speech(sources: tuple[str, ...], batch: Batch) -> "list[Sound]":
    from auditory.corpus import bundled

    names = [source for source in sources if source in ("rhyme", "cvcv", "sentences")]
    sounds = [utterance.sound for name in names for utterance in bundled(name).values()]
    if paths := [Path(source) for source in sources if source not in names]:
        sounds += [sound for _, sound in batch.sounds(paths)]
    return sounds


def _thesis_words() -> "list[Sound]":
    from platformdirs import user_cache_path

    from auditory.networks.words import thesis_words

    return thesis_words(user_cache_path("earbench"), progress=lambda words: with_progress(words, "Speaking"))
