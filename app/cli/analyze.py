"""`earbench analyze`: from trial tables to a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from app.cli._options import report_option
from app.cli._progress import with_progress

if TYPE_CHECKING:
    from auditory.corpus import Corpus


def _recordings(name: str) -> "Corpus":
    from app.paradigms._speech import material

    return material(name)


@click.command()
@click.argument(
    "tables", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@report_option("report")
@click.option(
    "--correction",
    type=click.Choice(["max", "fdr"]),
    default="max",
    show_default=True,
    help="For importance maps: the largest correlation by chance, or the false discovery rate.",
)
@click.option("--permutations", type=click.IntRange(100, 100_000), default=1000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the permutations.")
def command(
    tables: tuple[Path, ...],
    folder: Path,
    correction: Literal["max", "fdr"],
    permutations: int,
    seed: int,
) -> None:
    """Write a report on one or more trial tables.

    People and simulated listeners are never pooled.
    """
    from analysis.combine import combine_tables
    from analysis.report import write_report
    from analysis.tables import read_table

    report = write_report(
        combine_tables({str(path): read_table(path) for path in tables}),
        folder,
        find_corpus=_recordings,
        permutations=permutations,
        correction=correction,
        seed=seed,
        progress=lambda steps: with_progress(steps, "Analysing"),
    )
    click.echo(report)
