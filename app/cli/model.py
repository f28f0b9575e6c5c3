"""`earbench model`: Montazeri's models of how repetition sets a sound apart."""

from functools import partial
from pathlib import Path

import click

from app.cli._lstm import autoencoder, enhancer
from app.cli._options import folder_option
from app.cli._progress import with_progress
from app.cli._sounds import Batch


@click.group(commands=[autoencoder, enhancer])
def command() -> None:
    """Run the learning networks, or fit novel sounds to your recordings."""


@command.command()
@folder_option
@click.option(
    "--repeats",
    multiple=True,
    default=(3, 5, 8),
    show_default=True,
    type=click.IntRange(2, 100),
    help="Mixtures that a network learns from. Give the option once for each number.",
)
@click.option(
    "--runs", default=100, show_default=True, type=click.IntRange(2, 100_000), help="Per condition."
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
def hebbian(output: Path, repeats: tuple[int, ...], runs: int, seed: int) -> None:
    """Compare the Hebbian and anti-Hebbian networks, and write a report."""
    import numpy as np

    from analysis.networks.hebbian import compare, summarise, write_report

    rng = np.random.default_rng(seed)
    progress = partial(with_progress, description="Training")
    results = compare(rng, runs=runs, repeats=sorted(set(repeats)), progress=progress)
    click.echo(summarise(results).to_string(index=False, float_format="{:.3f}".format))
    click.echo(write_report(results, rng, output))


@command.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def statistics(files: tuple[Path, ...]) -> None:
    """Fit the two decays of novel sounds to recordings, or folders of them."""
    from auditory.novel import fit_decays

    batch = Batch()
    band_decay, window_decay = fit_decays(sound for _, sound in batch.sounds(files))
    click.echo(f"band_decay = {band_decay:.3f}\nwindow_decay = {window_decay:.3f}")
    batch.finish()
